"""The nested JSON that DeepEval, promptfoo, Inspect and Label Studio export, as flat rows."""

from collections.abc import Iterator
from typing import Any

from judgelab.tables.lists import content_text, item_text
from judgelab.tables.objects import Object, dig
from judgelab.tables.registry import ExportFormat

INSPECT_VALUES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}


def _recorded(scores: Object) -> Object:
    return {f"recorded_{name}": score for name, score in scores.items()}


def _is_deepeval(runs: list[Any]) -> bool:
    return isinstance(dig(runs[0], "testRunData", "testCases") or dig(runs[0], "testCases"), list)


def _deepeval(runs: list[Any]) -> Iterator[Object]:
    for run in runs:
        for case in run.get("testRunData", run)["testCases"]:
            optional = {
                "contexts": case.get("retrievalContext"),
                "ideal_contexts": case.get("context"),
                "name": case.get("name"),
                "metadata": case.get("additionalMetadata") or case.get("metadata"),
            }
            yield {
                "question": case["input"],
                "answer": case.get("actualOutput"),
                "reference": case.get("expectedOutput"),
                **{name: value for name, value in optional.items() if value is not None},
                **_recorded({metric["name"]: metric.get("score") for metric in case.get("metricsData") or []}),
            }


def _is_promptfoo(items: list[Any]) -> bool:
    is_one_result = dig(items[0], "vars") and dig(items[0], "provider")
    return bool(is_one_result) or isinstance(dig(items[0], "results", "results"), list)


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


def _is_inspect(logs: list[Any]) -> bool:
    samples = dig(logs[0], "samples")
    return isinstance(samples, list) and any(dig(sample, "epoch") for sample in samples)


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


def _is_label_studio(tasks: list[Any]) -> bool:
    return isinstance(dig(tasks[0], "annotations"), list) and ("data" in tasks[0] or "predictions" in tasks[0])


def _label_studio(tasks: list[Any]) -> Iterator[Object]:
    """One row for each human annotation, with a column for each control. A model's predictions are left out."""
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


FORMATS = [
    ExportFormat("DeepEval", _is_deepeval, _deepeval),
    ExportFormat("promptfoo", _is_promptfoo, _promptfoo),
    ExportFormat("Inspect", _is_inspect, _inspect),
    ExportFormat("Label Studio", _is_label_studio, _label_studio),
]
