"""Notes for the first screen on where a judge is known to be weak or biased."""

import re
from collections.abc import Iterator

from judgelab.report.section import Report, Section
from judgelab.text.language import mostly_english

RECORDS_LOOKED_AT = 1000
LONG_REFERENCE_WORDS = 25


def _notes(report: Report) -> Iterator[str]:
    if set(report["judging"]["judge"]) & {"local", "lexical"}:
        yield from _out_of_domain(report)
    judges, generators = report.info.judges, report.info.generators
    for system in report.ranked:
        # A system of a log is no variant: its name stands for its model, and it has the study's judges.
        generator = generators.get(system) if system in judges else system
        for judge in judges.get(system, next(iter(judges.values()))):
            if generator and _family(judge) == _family(generator):
                yield f"{judge} judged {system}, which runs a model of its own family. Judges tend to favour their own."


def _family(model: str) -> list[str]:
    """The first word of a model's name, after any publisher."""
    return re.findall(r"[a-z]+", model.rpartition("/")[2].lower())[:1]


def _out_of_domain(report: Report) -> Iterator[str]:
    """Where the records are unlike those that the local and lexical judges were made for."""
    step = sum(report.record_counts.values()) // RECORDS_LOOKED_AT + 1
    some = report.records.select("question", "references").gather_every(step).collect()
    if not mostly_english(some["question"].to_list()):
        yield "Not all of this is English, on which the judge was fitted and tested. Check it with some labels."
    references = some["references"].explode().drop_nulls()
    if "correctness" not in report.metrics or references.is_empty():
        return
    if 2 * (references.str.count_matches(r"\S+") > LONG_REFERENCE_WORDS).sum() > len(references):
        yield "On references this long, correctness measures little more than shared words. Try judge.backend=llm."
    elif 5 * references.str.contains(";").sum() > len(references):
        yield 'A reference such as "a; b" was read as one answer. If either is right, write a list: ["a", "b"].'


SECTION = Section(85, first_screen=_notes)
