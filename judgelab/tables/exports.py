"""The nested JSON that other tools export, as one flat object a row."""

from collections.abc import Callable, Iterator
from typing import Any

from judgelab.tables.lists import content_text, item_text
from judgelab.tables.objects import Object

Unpack = Callable[[list[Any]], Iterator[Object]]

INSPECT_VALUES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
WRAPPERS = ("data", "records", "rows", "items", "results", "examples", "samples", "questions", "goldens", "spans")


def dig(value: Any, *keys: str) -> Any:
    """value[a][b]..., or None where that leads nowhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def recognise(items: list[Any]) -> tuple[str, Unpack] | None:
    """The tool that wrote these top-level objects, and the function that makes rows of them."""
    first = items[0] if items else None
    if isinstance(dig(first, "testRunData", "testCases") or dig(first, "testCases"), list):
        return "DeepEval", _deepeval
    if isinstance(dig(first, "results", "results"), list) or (dig(first, "vars") and dig(first, "provider")):
        return "promptfoo", _promptfoo
    samples = dig(first, "samples")
    if isinstance(samples, list) and any(dig(sample, "epoch") for sample in samples):
        return "Inspect", _inspect
    if isinstance(dig(first, "annotations"), list) and ("data" in items[0] or "predictions" in items[0]):
        return "Label Studio", _label_studio
    return None


def unwrapped(document: Any) -> list[Any] | None:
    """The rows of a JSON document: a list, an object around a list, or an object of columns as pandas writes it."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    if not document.keys().isdisjoint(("messages", "trace", "trajectory")):
        return None  # one run of an agent
    columns = list(document.values())
    for key, rows in document.items():
        if (key in WRAPPERS or len(columns) == 1) and isinstance(rows, list) and all(isinstance(r, dict) for r in rows):
            return rows
    if all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in columns):
        columns = [list(column.values()) for column in columns]
    if all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _recorded(scores: Object) -> Object:
    return {f"recorded_{name}": score for name, score in scores.items()}


def _deepeval(runs: list[Any]) -> Iterator[Object]:
    for run in runs:
        for case in run.get("testRunData", run)["testCases"]:
            yield {
                "question": case["input"],
                "answer": case.get("actualOutput"),
                "reference": case.get("expectedOutput"),
                **_present(contexts=case.get("retrievalContext"), ideal_contexts=case.get("context")),
                **_present(name=case.get("name"), metadata=case.get("additionalMetadata") or case.get("metadata")),
                **_recorded({metric["name"]: metric.get("score") for metric in case.get("metricsData") or []}),
            }


def _present(**fields: Any) -> Object:
    return {name: value for name, value in fields.items() if value is not None}


def _promptfoo(items: list[Any]) -> Iterator[Object]:
    results = [result for item in items for result in (item["results"]["results"] if "results" in item else [item])]
    prompts = list(dict.fromkeys(dig(result, "prompt", "label") for result in results))
    for result in results:
        system = dig(result, "provider", "label") or dig(result, "provider", "id")
        if len(prompts) > 1:
            system = f"{system}, prompt {prompts.index(dig(result, 'prompt', 'label')) + 1}"
        grading = result.get("gradingResult") or {}
        assertions = {_assertion_name(part): part.get("score") for part in grading.get("componentResults") or []}
        yield {
            **(result.get("vars") or dig(result, "testCase", "vars") or {}),
            "system": system,
            "answer": dig(result, "response", "output"),
            **_recorded({**assertions, **(grading.get("namedScores") or {})}),
            **_recorded({"score": grading.get("score"), "pass": grading.get("pass")}),
        }


def _assertion_name(result: Object) -> str:
    return str(dig(result, "assertion", "metric") or dig(result, "assertion", "type") or "assertion")


def _inspect(logs: list[Any]) -> Iterator[Object]:
    for log in logs:
        for sample in log["samples"]:
            asked = sample["input"]
            *history, last = asked if isinstance(asked, list) else [{"content": asked}]
            yield {
                "system": dig(log, "eval", "model"),
                "question_id": sample["id"],
                "trial": sample.get("epoch", 1) - 1,
                "question": content_text(last["content"]),
                "history": [item_text(message) for message in history],
                "answer": _completion(sample.get("output")),
                "references": target if isinstance(target := sample.get("target"), list) else [target],
                "metadata": sample.get("metadata"),
                **_recorded(dict(_inspect_scores(sample.get("scores") or {}))),
            }


def _completion(output: Any) -> str | None:
    if not isinstance(output, dict):
        return content_text(output)
    choices = output.get("choices") or [None]
    return content_text(output.get("completion") or dig(choices[0], "message", "content"))


def _inspect_scores(scores: Object) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        value = score["value"] if isinstance(score, dict) else score
        parts = {f"{scorer}_{key}": part for key, part in value.items()} if isinstance(value, dict) else {scorer: value}
        for name, part in parts.items():
            yield name, INSPECT_VALUES.get(part, part) if isinstance(part, str) else part


def _label_studio(tasks: list[Any]) -> Iterator[Object]:
    """One row a person's annotation, with a column for each control. Predictions are a model's, and are left out."""
    for task in tasks:
        for annotation in task.get("annotations") or []:
            if annotation.get("was_cancelled"):
                continue
            person = annotation.get("completed_by")
            if isinstance(person, dict):
                person = person.get("email") or person.get("id")
            given: dict[str, list[Any]] = {}
            for result in annotation["result"]:
                if "value" in result:  # a relation between two regions has none
                    given.setdefault(result.get("from_name", "label"), []).extend(_choices(result))
            data = {f"data_{key}" if key in given else key: value for key, value in task.get("data", {}).items()}
            labels = {name: values[0] if len(values) == 1 else values or None for name, values in given.items()}
            yield {**data, "task_id": task.get("id"), "annotator": person and str(person), **labels}


def _choices(result: Object) -> list[Any]:
    value = result["value"]
    chosen = value.get(result.get("type"), next(iter(value.values())) if len(value) == 1 else value)
    return chosen if isinstance(chosen, list) else [chosen]
