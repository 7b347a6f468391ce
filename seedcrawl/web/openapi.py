"""Makes the API's OpenAPI description from the operations and the types of their replies."""

import datetime
import inspect
from collections.abc import Iterable
from dataclasses import is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from seedcrawl import __version__
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import Error

Schema = dict[str, Any]

_SIMPLE: dict[Any, Schema] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    datetime.date: {"type": "string", "format": "date"},
    datetime.datetime: {"type": "string", "format": "date-time"},
}
_ABOUT = "Steer, search and curate one collection. Later releases may add fields to any reply."


def describe(operations: Iterable[Operation], *, needs_token: bool, prefix: str) -> Schema:
    """Returns the document that /openapi.json serves."""
    schemas: dict[str, Schema] = {}
    paths: dict[str, Schema] = {}
    for each in sorted(operations, key=lambda it: it.method):
        methods = paths.setdefault(each.path, {})
        # Ids must be unique, and two methods may share a path.
        name = f"{each.method.lower()}_{each.name}" if methods else each.name
        methods[each.method.lower()] = {"operationId": name} | _operation(each, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "seedcrawl", "version": __version__, "description": _ABOUT},
        "servers": [{"url": prefix or "/"}],
        "security": [{"token": []}] if needs_token else [],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation, schemas: dict[str, Schema]) -> Schema:
    def reply(about: str, kind: Any) -> Schema:
        return {"description": about, "content": _as_json(_schema(kind, schemas))}

    described: Schema = {
        "summary": operation.summary,
        "responses": {
            "200": reply("Done", operation.reply_type),
            "4XX": reply("The request is wrong, is not allowed, or names an unknown URL", Error),
            "503": reply("The collection or its index can't be used now", Error),
        },
    }
    given = operation.parameters
    if operation.method == "GET":
        described["parameters"] = [
            {"name": it.name, "in": "query", "description": it.about}
            | {"required": it.is_required, "schema": it.schema}
            for it in given
        ]
        return described
    body = {
        "type": "object",
        "properties": {it.name: it.schema | {"description": it.about} for it in given},
        "required": [it.name for it in given if it.is_required],
        "additionalProperties": False,
    }
    return described | {"requestBody": {"required": True, "content": _as_json(body)}}


def _as_json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def _schema(kind: Any, schemas: dict[str, Schema]) -> Schema:
    if kind in _SIMPLE:
        return _SIMPLE[kind]
    origin = get_origin(kind)
    if origin is Literal:
        return {"enum": list(get_args(kind))}
    parts = [_schema(part, schemas) for part in get_args(kind) if part is not ...]
    if origin in (UnionType, Union):
        return {"anyOf": parts}
    if origin in (list, tuple):
        return {"type": "array", "items": parts[0]}
    if origin is dict:
        return {"type": "object", "additionalProperties": parts[1]}
    if issubclass(kind, Enum):
        return {"type": "string", "enum": [member.value for member in kind]}
    assert is_dataclass(kind), kind
    fields = {name: _schema(hint, schemas) for name, hint in get_type_hints(kind).items()}
    name = kind.__name__  # type: ignore[union-attr]
    schemas[name] = {"type": "object", "properties": fields, "required": list(fields)}
    # A dataclass without a docstring is given its signature as one.
    if not (about := inspect.getdoc(kind) or "").startswith(f"{name}("):
        schemas[name]["description"] = about.replace("``", "`")
    return {"$ref": f"#/components/schemas/{name}"}
