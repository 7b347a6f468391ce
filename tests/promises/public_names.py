"""Every public name, one a line. To promise those that are new:

python -m tests.promises.public_names
"""

import argparse
import dataclasses
import inspect
import pkgutil
from importlib import import_module

from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader
from scrapy.utils.misc import load_object

import seedcrawl
from seedcrawl.cli.main import build_parser
from seedcrawl.core.config.catalogue import SETTINGS
from seedcrawl.storage.pages import PageRecord
from seedcrawl.web.app import routes
from seedcrawl.web.screens import OPERATIONS
from tests.promises.stored import HERE

LIST = HERE / "public_names.txt"

# Users make these. The other dataclasses are results, which may gain any field.
_MADE_BY_USERS = ("Collection", "Post", "Topic")
_WITH_METHODS = ("Collection", "Source")


def promised_names():
    return set(LIST.read_text().splitlines())


def current_names():
    return {*_python(), *_scrapy(), *_commands(build_parser()), *_exports(), *_web()}


def calls_of(name, function):
    """A new parameter adds a line. One that is required, or moves another, also removes one."""
    found = inspect.signature(function).parameters.values()
    parameters = [p for p in found if p.name != "self" and p.kind is not p.VAR_KEYWORD]
    required = ", ".join(p.name for p in parameters if p.default is p.empty)
    yield f"python {name} requires ({required})"
    for place, parameter in enumerate(parameters, 1):
        yield f"python {name}({parameter.name}=)"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"python {name}({parameter.name}) at {place}"


def _python():
    for name in seedcrawl.__all__:
        found = getattr(seedcrawl, name)
        yield f"python {name}"
        if inspect.isfunction(found) or name in _MADE_BY_USERS:
            yield from calls_of(name, found)
        if dataclasses.is_dataclass(found):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(found))
    for name in _WITH_METHODS:
        for member, found in vars(getattr(seedcrawl, name)).items():
            if not member.startswith("_") or member in ("__enter__", "__exit__"):
                yield f"python {name}.{member}"
            if not member.startswith("_") and inspect.isfunction(found):
                yield from calls_of(f"{name}.{member}", found)


def _scrapy():
    settings = Settings()
    settings.setmodule("seedcrawl.settings")
    for path in settings["ADDONS"]:
        assert hasattr(load_object(path), "update_settings")
        yield f"add-on {path}"
    yield from (f"spider {name}" for name in SpiderLoader(settings).list())
    for each in pkgutil.iter_modules(import_module("seedcrawl.pipelines").__path__):
        module = import_module(f"seedcrawl.pipelines.{each.name}")
        for name, found in vars(module).items():
            if hasattr(found, "process_item") and found.__module__ == module.__name__:
                yield f"pipeline {module.__name__}.{name}"
    yield from (f"setting {name}" for name in SETTINGS if name.startswith("SEEDCRAWL_"))


def _commands(parser):
    yield f"command {parser.prog}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _commands(command)
        elif not isinstance(action, argparse._HelpAction):
            for flag in action.option_strings:
                yield f"command {parser.prog} {flag}"
                yield from (f"command {parser.prog} {flag} {each}" for each in action.choices or ())


def _exports():
    return (f"export field {name}" for name in PageRecord.__annotations__)


def _web():
    for route in routes():
        if not route.path.startswith("/static/"):
            yield from (f"web {method} {route.path}" for method in route.methods - {"HEAD"})
    for it in OPERATIONS:
        yield from (f"web {it.method} {it.path} {parameter.name}" for parameter in it.parameters)


if __name__ == "__main__":
    LIST.write_text("".join(f"{name}\n" for name in sorted(promised_names() | current_names())))
