"""A simulated agent at Orrin's desk. Its runs are written as chat messages, and read back like anyone's logs."""

import json
import random
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from judgelab.core.hashing import digest, seeded
from judgelab.tables.objects import Object
from judgelab.tables.records import read_records
from judgelab.worlds.orrin.corpus import PLANS, POLICY_UNITS, DeskQuestion, read_question, stated_value, with_unit
from judgelab.worlds.orrin.feedback import CLOSINGS, GIVING_UP, SYMPATHY, write_feedback
from judgelab.worlds.orrin.replies import PLEASANTRIES, key_fact, next_step
from judgelab.worlds.orrin.settings import AgentKnobs

PLANTED_FAULTS = (
    "no_call",
    "unknown_tool",
    "wrong_tool",
    "wrong_arguments",
    "tool_error",
    "nothing_returned",
    "ignores_result",
)
TOOLS = ("outage_credit", "read_policy", "check_account", "outage_map")


class _Call(NamedTuple):
    name: str
    arguments: Object
    output: str
    is_error: bool = False


def simulate_runs(
    questions: pl.DataFrame, knobs: AgentKnobs, seed: int, trials: int = 1, system: str = "agent"
) -> pl.DataFrame:
    """RECORDS for Orrin's questions, with `messages`, `feedback`, and what was planted in columns named true_*."""
    model = digest(knobs.model_dump(), seed)
    asked = questions.with_columns(trial=pl.int_ranges(trials), system=pl.lit(system)).explode("trial")
    runs = [
        _run(question, references[0], knobs, seeded(model, question, trial))
        for question, references, trial in asked["question", "references", "trial"].iter_rows()
    ]
    return read_records(asked.drop("question").hstack(pl.DataFrame(runs, schema_overrides={"true_fault": pl.String})))


def _run(question: str, reference: str, knobs: AgentKnobs, rng: random.Random) -> Object:
    ask, right = read_question(question), stated_value(reference)
    if ask is None or right is None:
        raise ValueError(f"{question!r} is not one of Orrin's questions.")
    fault = rng.choice(PLANTED_FAULTS) if rng.random() < knobs.faults else None
    habits = [name for name, chance in knobs.habits.items() if rng.random() < chance]
    if fault == "no_call":
        habits = [name for name in habits if name not in ("checks_account", "repeats_call")]
    wrong = rng.choice([value for value in range(2, 31) if value not in (right, ask.hours)])
    calls = _calls(ask, right, wrong, fault) * (3 if "repeats_call" in habits else 1)
    if "checks_account" in habits:
        calls.insert(0, _Call("check_account", {}, "The customer's account is verified."))

    if fault in ("unknown_tool", "tool_error", "nothing_returned"):
        fact, outcome = GIVING_UP, ["gives_up"]
    else:
        fact, outcome = key_fact(ask, wrong if fault else right), ["wrong_figure" if fault else "right_figure"]
        if rng.random() < knobs.next_step:
            fact, outcome = f"{fact} {next_step(ask, rng.random() < 0.5, rng)}", [*outcome, "names_next_step"]
        else:
            outcome.append("omits_next_step")
    feedback, aspects = write_feedback([*outcome, *habits], ask.subject, rng)
    needed = _look_up(ask, right)
    return {
        "messages": json.dumps(list(_messages(question, calls, _reply(fact, habits, rng), knobs.api))),
        "tools": list(TOOLS),
        "expected_calls": json.dumps([{"name": needed.name, "arguments": needed.arguments}]),
        "feedback": feedback,
        "true_success": outcome == ["right_figure", "names_next_step"],
        "true_fault": fault,
        "true_behaviours": [*outcome, *habits],
        "true_aspects": aspects,
    }


def _look_up(ask: DeskQuestion, value: int) -> _Call:
    output = json.dumps({"value": with_unit(value, ask.unit)})
    if ask.hours is None:
        return _Call("read_policy", {"subject": ask.subject}, output)
    return _Call("outage_credit", {"subject": ask.subject, "hours": ask.hours}, output)


def _calls(ask: DeskQuestion, right: int, wrong: int, fault: str | None) -> list[_Call]:
    call = _look_up(ask, right)
    subjects = list(POLICY_UNITS) if ask.hours is None else [f"{plan} plan" for plan in PLANS]
    neighbour = ask._replace(subject=subjects[subjects.index(ask.subject) - 1])
    planted: dict[str | None, list[_Call]] = {
        "no_call": [],
        "unknown_tool": [call._replace(name="ask_billing", output="Error: there is no such tool.", is_error=True)],
        "wrong_tool": [_Call("outage_map", {}, "No outages are under way in the area.")],
        "wrong_arguments": [_look_up(neighbour, wrong)],
        "tool_error": [call._replace(output="Error: the billing service timed out.", is_error=True)],
        "nothing_returned": [call._replace(output="")],
    }
    return planted.get(fault, [call])


def _reply(fact: str, habits: list[str], rng: random.Random) -> str:
    lines = [rng.choice(SYMPATHY)] if "shows_sympathy" in habits else []
    lines += [fact, *(rng.choice(wordings) for name, wordings in CLOSINGS.items() if name in habits)]
    return " ".join([*lines, *(rng.sample(PLEASANTRIES, 4) if "pads" in habits else ())])


def _messages(question: str, calls: list[_Call], reply: str, api: str) -> Iterator[Object]:
    yield {"role": "user", "content": question}
    for number, call in enumerate(calls, start=1):
        call_id = f"call_{number}"
        if api == "openai":
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            yield {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
            yield {"role": "tool", "tool_call_id": call_id, "content": call.output}
        else:
            use = {"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments}
            result = {"type": "tool_result", "tool_use_id": call_id, "content": call.output, "is_error": call.is_error}
            yield {"role": "assistant", "content": [use]}
            yield {"role": "user", "content": [result]}
    yield {"role": "assistant", "content": reply}
