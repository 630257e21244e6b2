"""The docs' examples run, their commands exist, and their links lead somewhere."""

import pkgutil
import re
import shutil

import pytest
import typer.main

from judgelab.cli.main import app, examples_of
from judgelab.core.settings import known_keys
from judgelab.pipeline.composing import GROUPS
from judgelab.pipeline.config import parse_config
from judgelab.pipeline.overrides import flattened
from tests.studies import ROOT, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = ["guide-documents.md", "guide-logs.md", "guide-judge.md", "extending.md", "python.md"]
COMMANDS = typer.main.get_command(app).commands
DEFAULTS = parse_config({}, "defaults")
KEYS = {*known_keys(type(DEFAULTS)), *dict(flattened(DEFAULTS.model_dump())), *GROUPS}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if not languages or language in languages]


@pytest.mark.parametrize("name", GUIDES)
def test_a_guides_examples_run(here, name):
    if name in ("guide-documents.md", "guide-logs.md"):
        pytest.importorskip("torch")
    shutil.copytree(ROOT / "examples", "examples")
    steps = blocks(ROOT / "docs" / name, "bash", "python")
    assert steps
    script = [code if language == "bash" else f"python - <<'PYTHON'\n{code}PYTHON\n" for language, code in steps]
    (here / "guide.sh").write_text("".join(script))
    shell("bash -e guide.sh")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_options_and_keys_exist(page):
    text = page.read_text()
    lines = [line for _, code in blocks(page) for line in code.replace("\\\n", " ").splitlines()]
    check_commands([*lines, *re.findall(r"`(judgelab [^`]+)`", text)])


def check_commands(lines):
    for line in lines:
        if found := re.match(r"[\s$]*(?:- run: )?judgelab ([a-z]+)([^|>;&]*)", line):
            options = {option for param in COMMANDS[found[1]].params for option in param.opts}
            words = [word.strip("'\"") for word in found[2].partition(" #")[0].split()]
            for before, word in zip(["", *words], words, strict=False):
                if re.fullmatch(r"--?[a-z][a-z-]*", word):
                    assert word in {*options, "--help"}, line
                elif (key := re.match(r"([a-z_]+\.[a-z_.]+)=", word)) and not before.startswith("--"):
                    is_open = re.match(r"hydra|variants|.*\.(columns|headers_env|length_slopes)\.", key[1])
                    assert key[1] in KEYS or is_open, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:)([^)#]+)", re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_explains_itself(name):
    assert COMMANDS[name].help
    check_commands(examples_of(name).splitlines())
    assert [param.name for param in COMMANDS[name].params if not param.help and param.param_type_name == "option"] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_names_exist(page):
    text = page.read_text()
    imports = re.findall(r"^from (judgelab[\w.]*) import (.+)", text, re.MULTILINE)
    imported = [f"{module}.{name}" for module, names in imports for name in names.split(", ")]
    for name in [*imported, *re.findall(r"(?<![\w/.])judgelab(?!\.format)(?:\.\w+)+", text)]:
        assert pkgutil.resolve_name(name)
