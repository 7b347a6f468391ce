"""Seeds that a killed crawl had accepted and not yet taken in."""

from seedcrawl.cli.main import main
from seedcrawl.storage.control import Order, leave_order, waiting_seeds


def test_merge_keeps_them_and_forget_drops_them(copy, tmp_path):
    kept, unwanted = "http://later.test/", "http://unwanted.test/a"
    leave_order(copy.directory, Order(seeds=[kept, unwanted]))
    (log := copy.directory / "crawl.log").write_text("waiting 5 s for unwanted.test")
    copy.run("forget", "--site", "unwanted.test", "--block")
    assert not log.exists()
    assert main(["merge", str(tmp_path / "merged"), str(copy.directory)]) == 0
    assert waiting_seeds(tmp_path / "merged") == [kept]
