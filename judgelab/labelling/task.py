"""A labelling task: the records or questions of a run or of a user's table, in the order in which people get them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import polars as pl

from judgelab.analysis.run import Run
from judgelab.core.errors import InputError
from judgelab.core.hashing import digest, uniform
from judgelab.graders.base import Record
from judgelab.labelling.criteria import Criterion
from judgelab.labelling.store import Label
from judgelab.tables.cells import name_key
from judgelab.tables.schemas import SCORES

Item = tuple[str, ...]  # the hash of one record, or those of a pair's sides A and B
Shown = dict[str, str | list[str]]

ITEM_ID = "^i[0-9a-f]{15}$"
NO_ANSWER = "This question has no answer in the documents."


@dataclass(frozen=True)
class Task:
    criterion: Criterion
    path: Path
    run: Run  # it has no tables where `path` is a user's own file
    table: pl.DataFrame  # in our columns, with `record_hash`
    records: dict[str, Record]  # by hash; what has no answer is left out
    chosen: set[str]  # the hashes to ask about
    sample: Path | None = None  # the sampling plan that chose among a run's records

    @cached_property
    def scores(self) -> pl.DataFrame:
        """The judges' scores on the criterion's metric, which annotators never see."""
        scores = self.run.scan("scores") if "scores" in self.run else pl.LazyFrame(schema=SCORES)
        return scores.filter(metric=self.criterion.metric).collect()

    @cached_property
    def items(self) -> dict[str, Item]:
        """All that can be labelled, by id. An id holds for one content, metric and scale, and tells nothing of them."""
        if self.criterion.is_pairwise and "answer" not in self.criterion.show:
            raise InputError(f"{self.criterion.metric} is not about answers. Name another --metric for --pairs.")
        items = self._pairs() if self.criterion.is_pairwise else ((key,) for key in self.records)
        asked = digest(self.criterion.metric, [choice.name for choice in self.criterion.choices])
        # The letter stops a spreadsheet from taking an id for a number.
        return {f"i{digest(asked, item)[:15]}": item for item in items}

    def queue(self) -> list[str]:
        """Ids are digests, so their order is a shuffle: whoever stops early has labelled a random sample."""
        queue = sorted(key for key, item in self.items.items() if len(item) == 2 or item[0] in self.chosen)
        if not queue:
            pairs = "question with differing answers from two systems"
            wanted = pairs if self.criterion.is_pairwise else "chosen answer"
            raise InputError(f"There is nothing to label: {self.path} has no {wanted}.")
        return queue

    def shown(self, item: Item) -> Shown:
        """All that an annotator sees. No verdict and no system's name can be among it."""
        records, show = [self.records[key] for key in item], self.criterion.show
        first = records[0]
        shown: Shown = {"history": list(first.history), "question": first.question}
        if first.answerable is False and self.criterion.tells_unanswerable:
            shown["note"] = NO_ANSWER
        if "references" in show:
            shown["references"] = list(first.references)
        # With no reference to go by, the contexts are the only evidence.
        with_contexts = "contexts" in show or ("references" in show and not first.references)
        for side, record in zip(("_a", "_b") if len(records) == 2 else ("",), records, strict=True):
            if "answer" in show:
                shown[f"answer{side}"] = record.answer
            if with_contexts:
                shown[f"contexts{side}"] = list(record.contexts)
        return shown

    def label(self, item: Item, value: float | None, reason: str, annotator: str) -> Label:
        first, *other = (self.records[key] for key in item)
        return Label(
            record_hash=item[0],
            other_hash=item[1] if other else None,
            metric=self.criterion.metric,
            value=value,
            scale=self.criterion.scale,
            reason=reason.strip(),
            annotator=name_key(annotator),  # one person stays one annotator, however they type their name
            question=first.question,
            answer=first.answer or "\n".join(first.references),
            other_answer=other[0].answer if other else None,
        )

    def _pairs(self) -> Iterator[Item]:
        """A question's answers are shuffled into a ring, and neighbours meet: k systems give k pairs, not k²/2."""
        groups = self.table.group_by("question_id", "question", "history", "trial").agg("record_hash")
        for hashes in groups["record_hash"].to_list():
            shuffled = sorted(self.records.keys() & hashes, key=digest)
            ring = list({self.records[key].answer: key for key in shuffled}.values())
            for pair in map(sorted, pairwise([*ring, ring[0]] if len(ring) > 2 else ring)):
                yield tuple(pair if uniform(pair) < 0.5 else reversed(pair))
