"""The result of a comparison, as tables, text and Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from judgelab.printing import LONGEST, Block, Grid, Theirs, as_markdown, as_text, literal, one_line
from judgelab.wording import counted, interval, percent, points

_PAIR = {"a": pl.String(), "b": pl.String()}
_CHANGE = {"n": pl.Int64(), **dict.fromkeys(["mean_a", "mean_b", "difference", "lo", "hi", "p"], pl.Float64())}
DIFFERENCES = pl.Schema(
    {**_PAIR, "metric": pl.String(), "split": pl.String(), **_CHANGE, "unscored": pl.Int64(), "verdict": pl.String()}
)
SLICES = pl.Schema({**_PAIR, "by": pl.String(), "slice": pl.String(), **_CHANGE})
FLIPS = pl.Schema({**_PAIR, **dict.fromkeys(["now", "question_id", "question", "answer_a", "answer_b"], pl.String())})
FLIPS_SHOWN = 10  # of each kind
TERMINAL_CELL = 44


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every difference is b minus a."""

    differences: pl.DataFrame
    slices: pl.DataFrame  # those that moved
    flips: pl.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        return as_text(self._blocks(TERMINAL_CELL))

    def markdown(self) -> str:
        return as_markdown(self._blocks(LONGEST))

    def to_dicts(self) -> list[dict[str, Any]]:
        """One object for each pair of systems, with its slices and flips inside."""
        parts = {"slices": self.slices, "flips": self.flips}
        return [
            row
            | {name: part.filter(a=row["a"], b=row["b"]).drop(*_PAIR).to_dicts() for name, part in parts.items()}
            | {"notes": self.notes}
            for row in self.differences.iter_rows(named=True)
        ]

    def _blocks(self, longest: int) -> Iterator[Block]:
        rows = self.differences.to_dicts()
        split = {"all": "all questions", "dev": "the dev split", "held_out": "the held-out split"}[rows[0]["split"]]
        together = f" The {len(rows)} intervals hold together." * (len(rows) > 1)
        yield f"B against A on {literal(rows[0]['metric'])}, over {split}.{together}"
        cells = [(Theirs(row["a"]), Theirs(row["b"]), *_change(row), row["verdict"]) for row in rows]
        yield Grid(("A", "B", *_CHANGE_HEADER, "B is"), cells)
        whose = ["b"] * (len(rows) > 1)
        if len(self.slices):
            yield "Slices that moved, allowing for their number:"
            columns = [*whose, "by", "slice"]
            cells = [(*(Theirs(row[name]) for name in columns), *_change(row)) for row in self.slices.to_dicts()]
            yield Grid((*map(_title, columns), *_CHANGE_HEADER), cells)
        for (now,), flips in self.flips.sort("now", maintain_order=True).group_by("now", maintain_order=True):
            shown = flips.select(*whose, "question", "answer_a", "answer_b").head(FLIPS_SHOWN)
            some = f" (the first {FLIPS_SHOWN}; --json gives them all)" * (len(flips) > FLIPS_SHOWN)
            yield f"{counted(len(flips), 'question')} now {now}{some}:"
            cells = [tuple(Theirs(one_line(cell or "", longest)) for cell in row) for row in shown.rows()]
            yield Grid(list(map(_title, shown.columns)), cells)
        yield from self.notes


_CHANGE_HEADER = ("questions", "score A", "score B", "points", "95% interval")


def _change(row: dict[str, Any]) -> tuple[str, ...]:
    scores = f"{row['n']:,}", percent(row["mean_a"]), percent(row["mean_b"])
    if row["difference"] is None:
        return *scores, "–", "–"
    return *scores, points(row["difference"], signed=True), interval(row["lo"], row["hi"])


def _title(column: str) -> str:
    return {"b": "B", "answer_a": "answer A", "answer_b": "answer B"}.get(column, column)
