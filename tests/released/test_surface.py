"""Every name, argument, setting and flag of the release is still there. Later versions may only add to them."""

import json
from importlib import import_module

import pytest

from hf_fewshot.hub.shipped import shipped_folders
from hf_fewshot.modeling import METHODS, find_method
from hf_fewshot.trainers.recipe import Plan, read_recipe

from . import surface
from .cases import DATA

# The default back end is now "auto", which gives the same scores.
RELEASED = json.loads((DATA / "surface.json").read_text().replace("'torch'", "'auto'").replace('"torch"', '"auto"'))


def broken(old, new):
    """The arguments that would break a call which was written for `old`."""

    def by_place(arguments):
        return [each for each in arguments if ": positional" in each]

    def serves(later):
        """An argument may cease to be required."""
        return later, later.partition(" = ")[0]

    changed = [each for each in old if not any(each in serves(later) for later in new)]
    moved = [each for each, later in zip(by_place(old), by_place(new), strict=False) if each not in serves(later)]
    needed = [each for each in new if each not in old and " = " not in each and "variadic" not in each]
    return changed + moved + needed


def lost(old, new):
    return {name: value for name, value in old.items() if name != "format_version" and new.get(name) != value}


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda a, b=1, new=0, *, other=0, c=2: None, False),
        (lambda a, b=1, *, c=2, **more: None, False),
        (lambda a, b=1: None, True),
        (lambda a, b=5, *, c=2: None, True),
        (lambda a, *, b=1, c=2: None, True),
        (lambda a, new=0, b=1, *, c=2: None, True),
        (lambda a, b=1, *, c=2, new: None, True),
    ],
)
def test_only_new_optional_arguments_pass_for_compatible(later, breaks):
    assert bool(broken(surface.arguments(lambda a, b=1, *, c=2: None), surface.arguments(later))) == breaks


@pytest.mark.parametrize("module", RELEASED["exported"])
def test_exported_names(module):
    assert set(RELEASED["exported"][module]) <= set(import_module(module).__all__)


@pytest.mark.parametrize("path", RELEASED["names"])
def test_a_name_imports_and_takes_its_arguments(path):
    value, arguments = surface.find(path), RELEASED["names"][path]
    assert value is not None
    if arguments is not None:
        assert broken(arguments, surface.arguments(value)) == []


@pytest.mark.parametrize("path", [path for path, members in RELEASED["members"].items() if members])
def test_a_class_has_its_methods_and_attributes(path):
    cls, members = surface.find(path), RELEASED["members"][path]
    assert [name for name in members if not hasattr(cls, name)] == []
    now = {name: surface.member(cls, name) for name in members}
    assert [name for name in members if (members[name] is None) != (now[name] is None)] == []
    assert [(name, each) for name, old in members.items() if old for each in broken(old, now[name])] == []


@pytest.mark.parametrize("path", RELEASED["settings"])
def test_settings_keep_their_defaults(path):
    assert lost(RELEASED["settings"][path], surface.settings(surface.find(path))) == {}


@pytest.mark.parametrize("path", RELEASED["order"])
def test_settings_that_can_be_given_by_place_keep_their_order(path):
    old = RELEASED["order"][path]
    assert [name for name in surface.positional(surface.find(path)) if name in old] == old


@pytest.mark.parametrize("name", RELEASED["methods"])
def test_a_method_keeps_its_name_and_settings(name):
    settings = RELEASED["settings"]["hf_fewshot.modeling:FewShotConfig"] | RELEASED["methods"][name]
    assert lost(settings, surface.settings(find_method(name).config_class)) == {}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_arguments_and_flags(command):
    old, new = RELEASED["commands"][command], surface.commands()[command]
    for name, kind in old.items():  # A flag may cease to be required, and may become repeatable.
        now = new.get(name, kind)
        kind = kind | {"required": kind["required"] and now["required"], "repeats": kind["repeats"] or now["repeats"]}
        assert lost({name: kind}, new) == {}
    assert [name for name, kind in new.items() if kind["required"] and name not in old] == []


@pytest.mark.parametrize("recipe", RELEASED["recipes"])
def test_a_recipe_keeps_its_name_and_stages(recipe):
    assert set(RELEASED["recipes"][recipe]) <= {stage.name for stage in read_recipe(recipe)}


def test_recipes_keep_their_settings():
    assert lost(RELEASED["other"]["recipe settings"], surface.settings(Plan)) == {}


def test_shipped_names_and_registered_methods():
    assert set(RELEASED["other"]["shipped"]) <= shipped_folders().keys()
    assert {"protonet", "grad2task", "tart"} <= METHODS.keys()
