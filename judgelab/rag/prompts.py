"""Prompt files, whose {placeholders} are filled in one pass so that users' text is never read as a template."""

import re
from pathlib import Path

from judgelab.errors import InputError
from judgelab.study import conf_file
from judgelab.tables.files import read_text


def prompt_file(prompt: str) -> Path:
    """A prompt is the NAME of conf/prompts/NAME.md, or the path of a file."""
    return Path(prompt) if Path(prompt).is_file() else conf_file(f"prompts/{prompt.removesuffix('.md')}.md")


def read_prompt(prompt: str, needs: str = "question") -> str:
    path = prompt_file(prompt)
    template = read_text(path)
    if f"{{{needs}}}" not in template:
        raise InputError(f"{path} has no {{{needs}}} placeholder, so the model would never see the {needs}.")
    return template


def fill(template: str, **values: str) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)
