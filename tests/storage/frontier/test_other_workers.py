"""What one worker is told of the work that waits behind another's own jobs."""

from contextlib import closing

from seedcrawl.core.jobs import Kind, Link, Reach
from seedcrawl.storage.redis import calls, crawl_record
from tests.storage.frontier.bench import FOREVER, RedisBench


def test_pages_behind_another_worker_s_subrequest_are_not_the_end(tmp_path, redis_client):
    with closing(RedisBench(tmp_path, redis_client)) as bench:
        second = bench.worker("second")
        crawl_record.join(second, bench.settings(), seconds=FOREVER)
        bench.scripts.run(calls.add([Link("http://site.test/page")]))
        bench.scripts.run(calls.add_owned(Kind.SUBREQUEST, ["http://site.test/rules"]))
        batch = second.run(calls.lease(second.name, 1, reach=Reach.ALL))
    assert (batch.jobs, batch.leased) == ([], 0)
    assert batch.due is not None
