import json
from dataclasses import replace

import pytest

from judgelab.auditing.drift import check_drift
from judgelab.core.errors import InputError, RunStopped
from judgelab.graders.base import Verdict
from tests.judged import is_right, judge_by, right_answers

RECORDS = right_answers(80)
IDENTITY = {"model": "one", "judge_rubric.md": "0a1b"}


@pytest.fixture
def check(tmp_path):
    def run(grade, identity=IDENTITY, name="sentinels.json"):
        return check_drift(tmp_path / "data" / name, grade, identity, lambda: RECORDS).row(0, named=True)

    return run


def test_a_noisy_judge_is_seldom_said_to_drift(check):
    statuses = []
    for seed in range(40):
        assert check(judge_by(is_right, 0.1, seed), name=str(seed))["status"] == "recorded"
        statuses.append(check(judge_by(is_right, 0.1, seed), name=str(seed))["status"])
    assert statuses.count("steady") >= 38


@pytest.mark.parametrize(
    "changed",
    [
        judge_by(lambda record: is_right(record) or "mayor" in record.answer),
        judge_by(is_right, noise=0.3),
        lambda records, _: [Verdict(None, "refused") if "mayor" in r.answer else Verdict(is_right(r)) for r in records],
    ],
    ids=["lenient", "noisy", "refusing"],
)
def test_drift_is_found_and_the_record_is_kept(check, tmp_path, changed):
    check(judge_by(is_right, 0.02))
    saved = (tmp_path / "data/sentinels.json").read_bytes()
    row = check(changed)
    assert row["status"] == "drifted"
    assert "calibration is void" in row["note"]
    assert (tmp_path / "data/sentinels.json").read_bytes() == saved


def test_a_new_model_prompt_or_served_version_voids_the_calibration(check):
    def served(name, *notes):
        return lambda *asked: [replace(verdict, method=name, notes=notes) for verdict in judge_by(is_right)(*asked)]

    check(served("llm one-2026", "rubric a"))
    assert check(served("llm one-2026", "rubric a", "no temperature"))["status"] == "steady"
    for grade, identity, words in [
        (served("llm one-2026"), IDENTITY | {"model": "two"}, "model was one and is two"),
        (served("llm one-2026"), IDENTITY | {"judge_rubric.md": "ffff"}, "judge_rubric.md was 0a1b"),
        (served("llm one-2027"), IDENTITY, "served version was llm one-2026 and is llm one-2027"),
    ]:
        row = check(grade, identity)
        assert row["status"] == "void"
        assert words in row["note"]


def test_an_outage_is_not_drift(check):
    check(judge_by(is_right))
    with pytest.raises(RunStopped, match="drift cannot be told"):
        check(lambda records, _: [Verdict(1.0), *[Verdict(None, "timeout")] * (len(records) - 1)])


@pytest.mark.parametrize("spoil", [lambda text: text[:200], lambda text: json.dumps(json.loads(text) | {"format": 2})])
def test_a_damaged_or_newer_file_is_refused(check, tmp_path, spoil):
    check(judge_by(is_right))
    path = tmp_path / "data/sentinels.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=r"sentinels\.json.*newer judgelab"):
        check(judge_by(is_right))
