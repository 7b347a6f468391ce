"""One real crawl. Tests that only read share its server, and the others serve a copy."""

import shutil

import pytest

from tests.support.project import Project
from tests.support.web import Web
from tests.web.browser import chromium, tabs
from tests.web.sample import TOPIC, build_web
from tests.web.served import Served


@pytest.fixture(scope="session")
def dived(tmp_path_factory):
    with Web() as web:
        project = Project(tmp_path_factory.mktemp("dived"), proxy=web.url)
        project.seed(*build_web(web))
        topic = project.write("topic.toml", TOPIC)
        project.crawl(SEEDCRAWL_TOPIC=topic, SEEDCRAWL_MAX_DEPTH=2, RETRY_TIMES=0)
        yield project
        project.stop_all()


@pytest.fixture(scope="session")
def served(dived):
    served = Served(dived)
    yield served
    served.stop()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    with tabs(browser) as tab:
        yield tab


@pytest.fixture
def copy(dived, project):
    project.directory.mkdir()
    for file in dived.directory.glob("collection.sqlite3*"):
        shutil.copy(file, project.directory)
    return project
