"""The package as users get it: installed outside the checkout, and as its docs show it."""

import ast
import csv
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import tomli
import typer
from markdown.extensions.toc import slugify

import hf_fewshot.modeling
from hf_fewshot.cli import app
from hf_fewshot.trainers.recipe import RECIPES

from .documented import run_example
from .test_real_encoder import ANSWERS

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("model_cards/*.md"))]
PAGES = [page for page in MANUAL if "```python" in page.read_text()]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_importing_the_package_loads_nothing_heavy():
    loaded = run(sys.executable, "-c", "import sys, hf_fewshot; print(*sys.modules)").split()
    assert not {"torch", "transformers", "sklearn", "numpy"} & set(loaded)


def test_each_lower_bound_is_the_version_that_the_tests_run_on():
    def versions(lines, operator):
        found = (re.match(rf"([\w-]+){operator}([\d.]+)", line) for line in lines)
        return {match[1].lower().replace("_", "-"): match[2] for match in found if match}

    dependencies = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds, pins = (
        versions(dependencies, ">="),
        versions((ROOT / "constraints-lowest.txt").read_text().splitlines(), "=="),
    )
    assert len(bounds) == len(dependencies)
    assert bounds.items() <= pins.items()


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "benchmarks/RESULTS.md"], ids=lambda page: page.name)
def test_a_page_links_to_files_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [slugify(heading, "-") for heading in headings], path


@pytest.mark.download
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_runs_classify(source, tmp_path):
    pip, repository, target = (sys.executable, "-m", "pip", "--quiet"), tmp_path / "repository", tmp_path / "installed"
    shutil.copytree(ROOT, repository, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "site"))
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *step, cwd=repository)
        requirement = f"git+{repository.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", target, requirement)
    assert {path.name for path in target.iterdir() if path.suffix != ".dist-info"} == {"bin", "hf_fewshot"}

    outside = {"cwd": repository / "examples", "env": os.environ | {"PYTHONPATH": str(target)}}
    assert str(target) in run(sys.executable, "-c", "import hf_fewshot; print(hf_fewshot.__file__)", **outside)
    output = run(target / "bin/hf-fewshot", "classify", "inbox.csv", "--examples", "examples.csv", **outside)
    assert [row["prediction"] for row in csv.DictReader(output.splitlines())] == ANSWERS


@pytest.mark.download
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_python_examples_in_the_docs_print_what_they_say(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    printed, promised = run_example(code)
    assert printed == promised


def test_every_command_and_flag_that_the_docs_show_exists():
    commands = typer.main.get_command(app).commands
    flags = {
        name: {"--help", *(flag for option in command.params for flag in option.opts + option.secondary_opts)}
        for name, command in commands.items()
    }
    code = re.findall(
        r"```sh\n(.*?)```|`(hf-fewshot [^`]*)`", "".join(page.read_text("utf-8") for page in MANUAL), re.S
    )
    shown = re.findall(r"^hf-fewshot ([a-z]+)([^#|\n]*)", "\n".join(map("".join, code)), re.M)
    assert {name for name, _ in shown} == commands.keys()
    for name, arguments in shown:
        assert set(re.findall(r" (--?[a-z][\w-]*)", arguments)) <= flags[name], f"hf-fewshot {name}{arguments}"


def test_the_docs_list_the_recipes_that_exist():
    table = (ROOT / "docs/training.md").read_text("utf-8").partition("## Shipped recipes")[2].partition("## ")[0]
    listed = set(re.findall(r"`((?:tart|grad2task|protonet)-[\w-]+)`", table))
    listed |= {name.replace("-cpu", "-paper") for name in listed if "-rows-" in name}
    assert listed == {file.stem for file in RECIPES.glob("*.yaml")}


def test_every_exported_name_imports():
    for module in (hf_fewshot, hf_fewshot.modeling):
        assert [name for name in module.__all__ if not hasattr(module, name)] == []


def test_no_package_uses_the_underscore_names_of_another():
    defined, used = defaultdict(set), []
    for file in ROOT.glob("hf_fewshot/*/**/*.py"):
        package = file.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            name = getattr(node, "name", None) or getattr(node, "attr", None) or getattr(node, "id", "")
            if re.match("_[^_]", name):
                is_use = isinstance(node, ast.alias) or isinstance(getattr(node, "ctx", None), ast.Load)
                used.append((package, name)) if is_use else defined[name].add(package)
    for name in ("_fields", "_modules", "_version"):  # They are a named tuple's and PyTorch's.
        defined.pop(name, None)
    assert [(package, name) for package, name in used if defined[name] and package not in defined[name]] == []
