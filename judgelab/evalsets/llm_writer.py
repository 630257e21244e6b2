"""A language model that writes questions, and in a separate call answers them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from judgelab.core.statuses import DRY_RUN
from judgelab.evalsets.lexical_writer import LexicalWriter
from judgelab.evalsets.tasks import Draft, Rejection, WritingTask
from judgelab.graders.llm.prompting import TEXT, Fenced, fenced, prompt_text
from judgelab.models.endpoint.client import complete, stop_on_outage
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.rag.generation import Passage, Prompt
from judgelab.text.abstention import is_abstention

_DRAFT = object_schema(question=TEXT, answer=TEXT)
_ANSWER = object_schema(answered=choice_schema("yes", "no"), answer=TEXT)
_STAND_IN = LexicalWriter()


@dataclass
class LlmWriter:
    """In a dry run the lexical writer stands in for the replies, so that the calls after them are counted too."""

    endpoint: EndpointSettings

    @property
    def name(self) -> str:
        return str(self.endpoint.model)

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        systems = {kind: prompt_text("questions_write", f"questions_{kind}") for kind in {task.kind for task in tasks}}
        requests = [Request(systems[task.kind], _shown(task), _DRAFT, seed=seed) for task in tasks]
        return [
            Draft(reply.value["question"], reply.value["answer"])
            if reply.ok
            else _failed(reply) or _STAND_IN.write([task], seed)[0]
            for task, reply in zip(tasks, self._replies(requests, "write questions"), strict=True)
        ]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        system = prompt_text("questions_answer")
        requests = [
            Request(system, fenced([*map(_block, p.passages), Fenced("question", p.question)]), _ANSWER, seed=seed)
            for p in prompts
        ]
        return [
            _said(reply.value) if reply.ok else _failed(reply) or _STAND_IN.answer([prompt], seed)[0]
            for prompt, reply in zip(prompts, self._replies(requests, "check questions"), strict=True)
        ]

    def _replies(self, requests: list[Request], label: str) -> list[Reply]:
        """Passing faults must not shape the set. A model that cannot keep to the format is no passing fault."""
        replies = complete(requests, self.endpoint, label)
        stop_on_outage(replies, label)
        return replies


def _shown(task: WritingTask) -> str:
    lead = [Fenced("earlier", task.before)] if task.before.strip() else []
    passages = [task.passage, task.other] if task.kind == "comparison" and task.other else [task.passage]
    titled = [block for p in passages for block in (Fenced("title", p.header or ""), Fenced("excerpt", p.body))]
    return fenced([block for block in (*lead, *titled) if block.text])


def _block(passage: Passage) -> Fenced:
    return Fenced("document", passage.text, date=passage.date)


def _said(value: dict[str, Any]) -> str:
    return "" if value["answered"] == "no" or is_abstention(value["answer"]) else str(value["answer"])


def _failed(reply: Reply) -> Rejection | None:
    return None if reply.status == DRY_RUN else Rejection(f"{reply.status}: {reply.text[:500]}")
