"""Describe the public interface as plain data, so that two versions can be compared."""

import dataclasses
import inspect
import json
from importlib import import_module

import typer

from hf_fewshot.cli import app


def plain(value):
    return json.loads(json.dumps(value, default=str))


def find(path):
    """The object at `module:name`."""
    module, name = path.split(":")
    return getattr(import_module(module), name)


def arguments(function):
    """Each argument as `name: kind`, or `name: kind = default`."""
    return [
        f"{each.name}: {each.kind.description}" + ("" if each.default is each.empty else f" = {each.default!r}")
        for each in inspect.signature(function).parameters.values()
    ]


def positional(cls):
    return [each.name for each in inspect.signature(cls).parameters.values() if each.kind == each.POSITIONAL_OR_KEYWORD]


def member(cls, name):
    """A method's arguments, or `None` for an attribute."""
    value = getattr(cls, name)
    return arguments(value) if inspect.isroutine(value) else None


def settings(cls):
    """The fields of a config or of training arguments, with their defaults."""

    def default(field):
        value = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        return "required" if value is dataclasses.MISSING else repr(value)

    return {field.name: default(field) for field in dataclasses.fields(cls)}


def commands():
    """For each command, its positional arguments by their place, and its options by each spelling."""
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        found[name], place = {}, 0
        for each in command.params:
            kind = {"required": each.required, "default": each.default, "repeats": each.multiple or each.nargs == -1}
            if each.param_type_name == "argument":
                found[name][f"argument {(place := place + 1)}"] = kind
            else:
                found[name] |= dict.fromkeys(each.opts + each.secondary_opts, kind | {"takes_value": not each.is_flag})
    return plain(found)
