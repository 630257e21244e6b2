"""What the reader must know to read a report's numbers rightly."""

import re
from collections.abc import Iterator

import polars as pl

from judgelab.analysis.summary import overall
from judgelab.core.printing import counted, listed, percent
from judgelab.graders.registry import expand, get_metric, missing_columns
from judgelab.report.results import Results
from judgelab.text.language import mostly_english

RECORDS_LOOKED_AT = 1000
LONG_REFERENCE_WORDS = 25


def notes_on(results: Results) -> Iterator[str]:
    study = results.study
    if study.simulated:
        yield f"{study.source} is simulated: these figures show how the methods behave, not any real model."
    if study.limit:
        yield f"Only a random sample was scored: {counted(results.question_count + results.left_out, 'question')}."
    if results.left_out and study.split == "held_out":
        yield "Only the held-out split is counted."
    elif results.left_out:
        held_out = counted(results.left_out, "held-out question")
        yield f"Only the dev split is counted. Confirm the winner once on the {held_out}: judgelab compare --held-out"
    if line := _skipped_line(results.records, expand(study.asked_for)):
        yield line
    unscored = overall(results.summary).filter(pl.col("unscored") > 0)
    for row in unscored.top_k(1, by=[pl.col("metric") == results.primary, "unscored"]).iter_rows(named=True):
        yield (
            f"Some rows went unscored: {row['unscored']:,} of {row['rows']:,} rows of {row['system']}. "
            f"On {get_metric(row['metric']).label} it lies "
            f"between {percent(row['floor'])} and {percent(row['ceiling'])}."
        )
    if any(key.startswith("judge.") for changes in study.changes.values() for key in changes):
        yield "The variants were not all judged alike, so a gap may come from the judge and not from the answers."
    yield from _on_preferences(results)
    yield from _on_written_questions(results)
    yield from _on_judging(results)
    for system, judge in _own_judges(results):
        yield f"{judge} judged {system}, which runs a model of its own family. Judges tend to favour their own."
    if leaked := results.contamination.filter(verdict="leak")["system"].to_list():
        yield f"The questions have leaked to {listed(leaked)}, which therefore scores too high."


def _own_judges(results: Results) -> Iterator[tuple[str, str]]:
    """A family is the first word of a model's name, after any publisher. In logs, a system's name stands for it."""

    def family(model: str) -> list[str]:
        return re.findall(r"[a-z]+", model.rpartition("/")[2].lower())[:1]

    variants = results.study.models_of
    for system in results.systems:
        models = variants.get(system) or {**next(iter(variants.values())), "generators": [system]}
        families = list(map(family, models["generators"]))
        yield from ((system, judge) for judge in models["judges"] if family(judge) in families)


def _on_preferences(results: Results) -> Iterator[str]:
    for preference in results.preferences:
        label = get_metric(preference.metric).label
        said = f"People compared answers on {label} ({counted(preference.labels, 'label')})."
        if leaders := [row for row in preference.ratings if row["rank_lo"] == 1]:
            names = listed([row["system"] for row in leaders])
            said += f" They prefer {names}." if len(leaders) == 1 else f" Their labels cannot tell {names} apart."
        yield said


def _on_written_questions(results: Results) -> Iterator[str]:
    if set(results.question_checks.filter(check="writer")["group"]) & {"lexical", "local"}:
        yield "judgelab wrote the questions with no key. Scores on them run higher than on people's questions."
        if any("retrieve.method" in changes for changes in results.study.changes.values()):
            yield "They keep the documents' own words, which favours BM25: if it leads, confirm that on people's."


def _on_judging(results: Results) -> Iterator[str]:
    """Where the records are unlike those that the judges with no key were made for."""
    if not set(results.judging["judge"]) & {"local", "lexical"}:
        return
    some = (
        results.records.select("question", "references")
        .gather_every(results.record_count // RECORDS_LOOKED_AT + 1)
        .collect()
    )
    if not mostly_english(some["question"].to_list()):
        yield "Not all of this is English, on which the judge was fitted and tested. Check it with some labels."
    references = some["references"].explode().drop_nulls()
    if "correctness" not in results.metrics or references.is_empty():
        return
    if 2 * (references.str.count_matches(r"\S+") > LONG_REFERENCE_WORDS).sum() > len(references):
        yield "On references this long, correctness measures little more than shared words. Try judge.backend=llm."
    elif 5 * references.str.contains(";").sum() > len(references):
        yield 'A reference such as "a; b" was read as one answer. If either is right, write a list: ["a", "b"].'


def _skipped_line(records: pl.LazyFrame, metrics: list[str]) -> str | None:
    by_need: dict[str, list[str]] = {}
    for metric, columns in missing_columns(records, metrics).items():
        by_need.setdefault(" and ".join(sorted(columns)), []).append(metric)
    clauses = [f"{', '.join(names)} (add {need})" for need, names in by_need.items()]
    return f"Skipped: {'; '.join(clauses)}." if clauses else None
