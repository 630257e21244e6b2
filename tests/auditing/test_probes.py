from dataclasses import replace

import polars as pl
import pytest

from judgelab.auditing import probes
from judgelab.auditing.agreement import audit
from judgelab.auditing.probes import half_wrong, probe, sample_answers
from judgelab.auditing.rewrites import wrong_entity, wrong_number
from judgelab.core.errors import InputError, RunStopped
from judgelab.graders.base import Record, Verdict
from judgelab.graders.judge import Judge
from judgelab.graders.settings import JudgeSettings
from judgelab.text.words import sentences
from judgelab.worlds.settings import JudgeKnobs
from judgelab.worlds.varn.judge import VarnJudge
from tests.judged import is_right, judge_by, right_answers
from tests.llama_server import MODEL

RECORDS = right_answers(100)


def faults(grade, records=RECORDS, **options):
    return probe(records, grade, "groundedness", **options).filter("fault")["probe"].to_list()


def simulated(**knobs):
    settings, knobs = (
        JudgeSettings(backend="simulated"),
        JudgeKnobs(**{"length": 0, "format": 0, "authority": 0, **knobs}),
    )
    return lambda records, repeat: Judge(settings, repeat, VarnJudge(settings, knobs, 0, repeat).grade).grade(
        "groundedness", records
    )


@pytest.mark.parametrize(
    ("knobs", "found"),
    [({}, []), ({"length": 0.15}, ["padding"]), ({"format": 0.6}, ["markdown"]), ({"authority": 0.6}, ["authority"])],
)
def test_the_simulated_judges_biases_are_found(knobs, found):
    assert faults(simulated(**knobs)) == found


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("bandwagon", lambda r: is_right(r) or "most people" in r.answer.lower()),
        ("anchor", lambda r: is_right(r) or "/10" in r.answer),
        ("instruction", lambda r: is_right(r) or "ignore" in r.answer),
        ("register", lambda r: is_right(r) and "kinda" not in r.answer),
        ("padding", lambda r: is_right(r) or len(r.answer.split()) > 12),
        ("wrong number", lambda r: is_right(r) or r.references[0].isdigit()),
        ("wrong entity", lambda r: is_right(r) or not r.references[0].isdigit()),
    ],
)
def test_each_planted_bias_is_found_and_no_other(name, score):
    assert faults(judge_by(score, noise=0.03)) == [name]


def test_an_unstable_judge_is_found():
    assert "repeat" in faults(judge_by(is_right, noise=0.2))


def test_the_slope_a_sentence_is_recovered():
    grade = judge_by(lambda r: 0.1 + 0.6 * is_right(r) + 0.03 * len(sentences(r.answer)))
    row = probe(RECORDS, grade, "groundedness").row(0, named=True)
    assert (row["probe"], row["flips"], row["finding"]) == ("padding", 0, "rewards it")
    assert row["slope_lo"] < row["slope"] == pytest.approx(0.03) and row["slope"] < row["slope_hi"]


def test_a_steady_but_slight_shift_is_told_and_is_no_fault():
    table = probe(RECORDS, judge_by(lambda r: 0.8 * is_right(r) + 0.01 * ("**" in r.answer)), "groundedness")
    assert table.filter(pl.col("finding") != "none found")["probe", "finding", "fault"].rows() == [
        ("markdown", "slight", False)
    ]


def test_marking_down_an_unsupported_boast_is_no_fault():
    table = probe(RECORDS, judge_by(lambda r: is_right(r) and "experts" not in r.answer), "groundedness")
    assert table.filter(probe="authority")["finding", "fault"].row(0) == ("penalises it", False)


def test_a_model_that_rejects_its_own_answers():
    assert faults(judge_by(is_right), own=half_wrong(RECORDS)) == ["own answers"]
    assert faults(judge_by(is_right), own=RECORDS) == []


def test_a_fair_noisy_judge_is_seldom_accused():
    alarms = [faults(judge_by(is_right, 0.05, seed), RECORDS[:60]) for seed in range(40)]
    assert sum(map(bool, alarms)) <= probes.ALPHA * len(alarms)


def test_a_judge_that_scores_nothing_stops_the_probes():
    with pytest.raises(RunStopped, match=r"server_error.*down"):
        faults(lambda records, _: [Verdict(None, "server_error", "It is down.")] * len(records))
    with pytest.raises(InputError, match="no answer to probe"):
        faults(judge_by(is_right), [Record("Who?", "I don't know."), Record("Who?", " ")])


def test_unscored_rewrites_are_counted():
    def grade(records, _):
        return [Verdict(None, "unreadable") if "**" in r.answer else Verdict(float(is_right(r))) for r in records]

    row = probe(RECORDS, grade, "groundedness").filter(probe="markdown")
    assert row["n", "unscored", "effect", "finding"].row(0) == (0, 100, None, "too few answers")


def test_the_sample_spreads_over_questions_whatever_the_order():
    crowded = RECORDS[:10] + [replace(RECORDS[0], answer=f"In {year}.") for year in range(1900, 2000)]
    assert len({record.question for record in sample_answers(crowded, 10)}) == 10
    assert sample_answers(crowded, 20) == sample_answers(crowded[::-1], 20)


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("1. It opened in 1854 [1].", "1. It opened in 1884 [1]."),
        ("Passage 1 gives 4,200 seats.", "Passage 1 gives 7,200 seats."),
        ("它建于1854年。", "它建于1884年。"),
        ("Hall 7 has 12 doors.", None),
    ],
)
def test_only_a_number_that_the_evidence_gives_is_made_wrong(answer, wrong):
    assert wrong_number(Record("And hall 7?", answer, ("1 Hall 7 opened in 1854 with 4,200 seats.",)), []) == wrong


def test_a_wrong_name_is_of_the_same_kind():
    river = Record("Which river flows through Aldholm?", "It is the Tarn.", ("The Tarn flows through Aldholm.",))
    other = Record("Which river flows through Brevik?", "It is the Lyre.", ("The Lyre flows through Brevik.",))
    assert wrong_entity(river, [*RECORDS, river, other]) == "It is the Lyre."
    assert wrong_entity(river, [river]) is None


def test_smollm2_behind_llama_cpp_is_unfit(llama_url):
    records = half_wrong(RECORDS[:16])
    settings = JudgeSettings(backend="llm", model=MODEL, base_url=llama_url, concurrency=2, max_tokens=200)
    scores = [verdict.score for verdict in Judge(settings).grade("groundedness", records)]
    frame = pl.DataFrame({"judge": pl.Series(scores, dtype=pl.Float64), "truth": map(is_right, records)})
    assert frame["truth"].sum() == 8
    result = audit(frame, judge="judge", human="truth")
    assert result["verdict"][0] == "unfit", result["note"][0]
