"""The tools for assistants, through the SDK's own client and a real process."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from seedcrawl.cli.main import main
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id
from tests.support.project import ROOT
from tests.support.stored import page_at, store

LONG, TRAIN, NOAI = "http://long.test/", "http://train.test/", "http://noai.test/"
HOP, COPY, SPAM = "http://hop.test/", "http://copy.test/", "http://spam.test/"
SECTIONS = [f"## Day {n}\n\n{f'The otter swam {n} miles. ' * 99}".strip() for n in range(9)]


def collection(directory):
    markdown, secret = "\n\n".join(SECTIONS), "An otter hides a secret in the reeds."
    return store(
        directory,
        page_at(LONG, markdown.replace("## ", ""), markdown=markdown, title="Diary"),
        page_at(TRAIN, "The otter is not for training.", signals=("header:ai-train",)),
        page_at(NOAI, secret, signals=("meta:ai-train", "meta:ai-input")),
        page_at(COPY, secret, status=Status.DUPLICATE, duplicate_of=url_id(NOAI)),
        page_at(HOP, status=Status.REFUSED, redirects_to=NOAI),
        page_at(SPAM, "Buy an otter.", status=Status.SPAM),
    )


def talk(directory, flags, conversation):
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "seedcrawl", "mcp", str(directory), *flags],
        env=dict(os.environ),
        cwd=ROOT,
    )
    unreadable = []

    async def note(message):
        unreadable.extend([message] * isinstance(message, Exception))

    async def run():
        async with Client(server, message_handler=note) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await conversation(client, call)

    asyncio.run(run())
    assert not unreadable


def test_the_client_lists_and_calls_every_tool(tmp_path):
    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["search", "read_page", "describe_collection"]
        assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)

        found = await call("search", query="otter", site="")
        assert (found["total"], [hit["url"] for hit in found["hits"]]) == (1, [LONG])
        assert "otter swam" in found["hits"][0]["snippet"]
        assert "Use article, forum" in await call("search", query="otter", genre="poem")

        parts = [await call("read_page", url=LONG, part=n) for n in (1, 2, 3)]
        assert {(part["url"], part["title"], part["parts"]) for part in parts} == {
            (LONG, "Diary", 3)
        }
        assert "\n\n".join(part["text"] for part in parts) == "\n\n".join(SECTIONS)
        assert max(len(part["text"]) for part in parts) <= 10_000
        assert parts[1]["headings"] == ["Day 4"]
        assert "from 1 to 3" in await call("read_page", url=LONG, part=4)
        for url in (TRAIN, NOAI, f"{NOAI.upper()}#top", HOP, COPY):
            assert "opted out of ai-train" in await call("read_page", url=url)
        for url in (SPAM, "http://unknown.test/", "otter"):
            assert "Give a hit's URL" in await call("read_page", url=url)

        about = await call("describe_collection")
        assert (about["pages"], about["left_out"]) == (1, 2)
        assert about["pages_by_site"] == {"long.test": 1}

    talk(collection(tmp_path), [], conversation)


def test_a_stated_purpose_serves_the_pages_that_refuse_only_training(tmp_path):
    async def conversation(_, call):
        assert {hit["url"] for hit in (await call("search", query="otter"))["hits"]} == {
            LONG,
            TRAIN,
        }
        assert "not for training" in (await call("read_page", url=TRAIN))["text"]
        assert "opted out of ai-input" in await call("read_page", url=NOAI)

    talk(collection(tmp_path), ["--purpose", "ai-input"], conversation)


def test_a_mistake_is_named_on_standard_error(tmp_path, monkeypatch, capsys):
    assert main(["mcp", str(tmp_path)]) == 1
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    monkeypatch.delitem(sys.modules, "seedcrawl.web.mcp_server")
    assert main(["mcp", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert not printed.out
    assert "There is no collection" in printed.err
    assert 'pip install "mcp' in printed.err
