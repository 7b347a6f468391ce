"""What holds for every command."""

import io
import shlex
import subprocess
import sys
import threading
from collections import defaultdict

import pytest

from seedcrawl.cli import output
from seedcrawl.cli.main import build_parser, commands_of, main, parse

COMMANDS = commands_of(build_parser())
READERS = [
    name
    for name, parser in COMMANDS.items()
    if name != "init" and any(action.dest == "directory" for action in parser._actions)
]


def examples_of(command):
    return [shlex.split(line)[1:] for line in COMMANDS[command].epilog.splitlines()[1:]]


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out) == (2, "")
    return printed.err


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_parse(command):
    for example in examples_of(command):
        assert example[0] == command
        assert callable(parse(example).run)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unknown_flag_exits_with_2_and_shows_that_commands_example(command, capsys):
    said = refusal(capsys, *examples_of(command)[0], "--nonsense")
    assert f"seedcrawl {command}: error: unrecognized arguments: --nonsense" in said
    assert COMMANDS[command].epilog in said


@pytest.mark.parametrize("command", READERS)
def test_a_missing_collection_exits_with_1_and_is_not_made(command, project):
    (project.folder / "scrapy.cfg").unlink()
    _, directory, *_ = example = examples_of(command)[0]
    if command == "load":
        example[-1] = f"unix://{project.folder}/redis.sock"
    done = project.seedcrawl(*example, expect=1)
    assert f"Error: There is no collection in {directory}" in done.stderr
    assert (done.stdout, list(project.folder.iterdir())) == ("", [])


def test_a_flag_has_one_long_name_and_one_shape_in_all_commands():
    long_names, takes_value = defaultdict(list), defaultdict(set)
    for parser in COMMANDS.values():
        for action in parser._actions:
            for flag in action.option_strings:
                assert action.help, flag
                # Some switches may be followed by the URLs that they are about.
                takes_value[flag].add(action.nargs not in (0, "*"))
                long_names[flag].append({n for n in action.option_strings if n.startswith("--")})
    assert [flag for flag, names in long_names.items() if not set.intersection(*names)] == []
    assert [flag for flag, shapes in takes_value.items() if len(shapes) > 1] == []


def test_every_command_that_prints_records_takes_json():
    without = {name for name, parser in COMMANDS.items() if "--json" not in parser.format_help()}
    steering = {"pause", "resume", "stop"}
    assert without == {"demo", "crawl", "init", "topic", "serve", "mcp", "report", *steering}
    assert parse(["export", "pages", "--json"]).format == "jsonl"


def test_no_commands_help_loads_a_library():
    code = f"""
import contextlib, io, sys
before = set(sys.modules)
from seedcrawl.cli.main import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        main([command, "--help"])
print(*{{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(loaded) - {"backports"} == {"seedcrawl"}


def test_no_command_lists_them_and_a_misspelt_one_is_guessed(capsys):
    assert "search a collection's kept pages" in refusal(capsys)
    assert "Did you mean search?" in refusal(capsys, "serach", "crawls/tourism")
    assert "'reclassify'" in refusal(capsys, "zzz")


@pytest.mark.parametrize("command", [[], ["export"]])
def test_help_is_also_a_word(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["help", *command])
    assert capsys.readouterr().out.startswith(" ".join(["usage: seedcrawl", *command, "[-h]"]))


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.written.set()


def test_work_with_nothing_to_count_shows_its_time_and_clears_the_line(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(output, "_SECONDS_PER_TICK", 0.01)
    with output.working("Exporting"):
        assert terminal.written.wait(60)
    assert "Exporting: " in terminal.getvalue()
    assert terminal.getvalue().endswith(" s so far\r\x1b[K")


def test_the_time_spent_takes_the_place_of_a_step_that_is_done(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(output, "_SECONDS_PER_TICK", 0.01)
    monkeypatch.setattr(output, "_SECONDS_PER_UPDATE", 0)
    with output.working("Merging") as progress:
        progress("Copying", 1, 2)
        progress("Copying", 2, 2)
        while "so far" not in terminal.getvalue().partition("(100%)")[2]:
            terminal.written.clear()
            assert terminal.written.wait(60)
    assert "Copying: 1 of 2 (50%)" in terminal.getvalue()


def test_a_long_file_of_posts_is_counted_on_standard_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(output, "_SECONDS_PER_LOG_LINE", 0)
    (posts := tmp_path / "posts.csv").write_text("text,url\n" + "hello,http://a.test/\n" * 150)
    assert main(["posts", str(posts)]) == 0
    printed = capsys.readouterr()
    assert printed.err == "Reading posts: 100 so far\nRead 150 posts.\n"
    assert len(printed.out.splitlines()) == 150
