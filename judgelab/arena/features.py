"""The style of an answer: its length in characters, and its counts of Markdown headers, list items and bold spans."""

import polars as pl

from judgelab.errors import InputError
from judgelab.stats.arrays import Floats
from judgelab.tables import cells

_MARKDOWN = {
    "headers": r"(?m)^ {0,3}#{1,6}[ \t]",
    "lists": r"(?m)^[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t]",
    "bold": r"\*\*[^*\n]+\*\*|__[^_\n]+__",
}
FEATURES = ("length", *_MARKDOWN)
_CODE_BLOCK = r"(?s)```.*?```"


def style_of(answers: pl.Series) -> pl.DataFrame:
    """One column a feature. Marks inside a block of code are not Markdown."""
    text = answers.fill_null("")
    prose = text.str.replace_all(_CODE_BLOCK, "")
    counts = {name: prose.str.count_matches(pattern) for name, pattern in _MARKDOWN.items()}
    return pl.DataFrame({"length": text.str.len_chars(), **counts}).cast(pl.Int64)


def style_counts(battles: pl.DataFrame, source: str) -> dict[str, tuple[Floats, Floats]]:
    """Each feature of the two sides, from columns such as length_a and length_b, or else from the answers."""
    counts = {}
    if {"answer_a", "answer_b"} <= set(battles.columns):
        first, second = (style_of(cells.texts(battles[f"answer_{side}"])).cast(pl.Float64) for side in "ab")
        counts = {name: (first[name].to_numpy(), second[name].to_numpy()) for name in FEATURES}
    for name in FEATURES:
        if {f"{name}_a", f"{name}_b"} <= set(battles.columns):
            counts[name] = (_counts(battles, f"{name}_a", source), _counts(battles, f"{name}_b", source))
    if not counts:
        raise InputError(f"{source}: style control needs the columns answer_a and answer_b, or length_a and length_b.")
    return counts


def _counts(battles: pl.DataFrame, name: str, source: str) -> Floats:
    values = cells.numbers(battles[name])
    bad = ~values.is_between(0, float("inf"), closed="left").fill_null(False)
    if bad.any():
        row = battles.filter(bad).row(0, named=True)
        found = "blank" if row[name] is None else repr(row[name])
        raise InputError(f"{source}, {row['model_a']} against {row['model_b']}: {name} is {found}, not a count.")
    return values.to_numpy()
