import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.fleet import Fleet
from tests.support.project import Project
from tests.support.redis_server import RedisServer
from tests.support.web import Web

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and every worker has to collect the same test names."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def project(tmp_path, web):
    project = Project(tmp_path, proxy=web.url)
    yield project
    project.stop_all()


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def fleet(project, redis):
    return Fleet(project, redis)


@pytest.fixture(autouse=True)
def _no_settings_module_left_behind():
    """Scrapy sets it when a command runs in this process, and crawls would inherit it."""
    yield
    os.environ.pop("SCRAPY_SETTINGS_MODULE", None)


@pytest.fixture(params=["one process", "two workers"])
def crawl(request, project):
    """Runs a crawl to its end in either way, and returns what it said.

    The workers read their own pages, which saves a quarter of the CPU. So each case runs both with
    and without a pool, and tests/distributed has workers with one.
    """
    if request.param == "one process":
        return lambda **settings: project.crawl(**settings).stderr
    fleet = request.getfixturevalue("fleet")
    project.settings["SEEDCRAWL_PROCESSES"] = 0
    return lambda **settings: "".join(fleet.finish(fleet.start(2, **settings)))
