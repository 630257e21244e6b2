"""The question writers: the rules alone, two small local models, or a language model.

Whatever a model does not take on is left to the rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from judgelab.core.statuses import DRY_RUN
from judgelab.evalsets.grammar import answer_by_rules, draft_by_rules, led_by_title, reworded, title_of
from judgelab.evalsets.tasks import SINGLE_FACT_KINDS, Draft, Rejection, WritingTask
from judgelab.graders.llm.prompting import TEXT, Fenced, fenced, prompt_text
from judgelab.models import reader
from judgelab.models.endpoint.client import complete, stop_on_outage
from judgelab.models.endpoint.messages import Reply, Request, choice_schema, object_schema
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.rag.extractive import sentences_by_coverage
from judgelab.rag.generation import Prompt
from judgelab.text.abstention import is_abstention
from judgelab.text.language import is_english
from judgelab.text.words import sentences

SENTENCES_READ = 6  # in the local round trip, so that a long document costs no more than a short one
_DRAFT = object_schema(question=TEXT, answer=TEXT)
_ANSWER = object_schema(answered=choice_schema("yes", "no"), answer=TEXT)


class LexicalWriter:
    """It needs no model. Its questions keep more of their passage's wording than people's do."""

    name = "lexical"

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        return [draft_by_rules(task, seed) for task in tasks]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        return [answer_by_rules(prompt) for prompt in prompts]


@dataclass(frozen=True)
class LocalWriter:
    """One small model asks about a sentence, and a reader finds the answer. They take only single facts in English."""

    name = "local"
    by_title: bool = False  # more sentences then give a question, but the set favours chunks that carry titles

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        own = [task for task in tasks if task.kind in SINGLE_FACT_KINDS and is_english(task.before + task.passage.body)]
        # A sentence in which no word has a synonym cannot give a paraphrase, so the model is not asked.
        usable = [one for one in own if one.kind != "paraphrased" or reworded(one.passage.body) != one.passage.body]
        questions = zip(usable, reader.questions_about([self._shown(task) for task in usable]), strict=True)
        asked = {task: adapted for task, question in questions if (adapted := _of_kind(question, task))}
        references = _read([(question, task.passage.body) for task, question in asked.items()])
        drafts: dict[WritingTask, Draft | None] = dict.fromkeys(own)
        drafts |= {task: Draft(asked[task], found) for task, found in zip(asked, references, strict=True) if found}
        return [drafts[task] if task in drafts else draft_by_rules(task, seed) for task in tasks]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        own = [prompt for prompt in prompts if len(prompt.passages) == 1 and is_english(prompt.passages[0].body)]
        answers = dict(zip(own, _read([(prompt.question, _excerpt(prompt)) for prompt in own]), strict=True))
        return [answers[prompt] if prompt in answers else answer_by_rules(prompt) for prompt in prompts]

    def _shown(self, task: WritingTask) -> str:
        """People's questions draw on the text around the answer, so the model is shown the sentence before."""
        if self.by_title:
            return f"{title}: {task.passage.body}" if (title := title_of(task.passage)) else task.passage.body
        return " ".join([*sentences(task.before)[-1:], task.passage.body])


def _of_kind(question: str, task: WritingTask) -> str:
    question = " ".join(question.split())
    if task.kind == "paraphrased":
        return new if (new := reworded(question)) != question else ""
    return led_by_title(question, title_of(task.passage)) if task.kind == "confusable" else question


def _read(pairs: list[tuple[str, str]]) -> list[str]:
    return [span if margin > 0 else "" for margin, span in reader.read(reader.ENGLISH, pairs)]


def _excerpt(prompt: Prompt) -> str:
    """The document's sentences that share most with the question, in their own order."""
    scored = sentences_by_coverage(prompt)
    best = sorted(scored, key=lambda sentence: -sentence[0])[:SENTENCES_READ]
    return " ".join([prompt.passages[0].header or "", *(sentence[1] for sentence in scored if sentence in best)])


@dataclass
class LlmWriter:
    """In a dry run the rules stand in for its replies, so that the calls after them are counted too."""

    endpoint: EndpointSettings

    @property
    def name(self) -> str:
        return str(self.endpoint.model)

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        systems = {kind: prompt_text("questions_write", f"questions_{kind}") for kind in {task.kind for task in tasks}}
        requests = [Request(systems[task.kind], _task_message(task), _DRAFT, seed=seed) for task in tasks]
        replies = zip(tasks, self._replies(requests, "write questions"), strict=True)
        return [draft_by_rules(task, seed) if reply.status == DRY_RUN else _draft(reply) for task, reply in replies]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        system = prompt_text("questions_answer")
        requests = [Request(system, _prompt_message(prompt), _ANSWER, seed=seed) for prompt in prompts]
        replies = zip(prompts, self._replies(requests, "check questions"), strict=True)
        return [answer_by_rules(prompt) if reply.status == DRY_RUN else _answer(reply) for prompt, reply in replies]

    def _replies(self, requests: list[Request], label: str) -> list[Reply]:
        """Transient errors stop the run, since they must not shape the set. A malformed reply only loses its draft."""
        replies = complete(requests, self.endpoint, label)
        stop_on_outage(replies, label)
        return replies


def _task_message(task: WritingTask) -> str:
    blocks = [Fenced("earlier", task.before)] if task.before.strip() else []
    for passage in [task.passage, task.other] if task.kind == "comparison" and task.other else [task.passage]:
        blocks += [Fenced("title", passage.header or ""), Fenced("excerpt", passage.body)]
    return fenced([block for block in blocks if block.text])


def _prompt_message(prompt: Prompt) -> str:
    documents = [Fenced("document", passage.text, date=passage.date) for passage in prompt.passages]
    return fenced([*documents, Fenced("question", prompt.question)])


def _draft(reply: Reply) -> Draft | Rejection:
    return Draft(reply.value["question"], reply.value["answer"]) if reply.ok else _rejection(reply)


def _answer(reply: Reply) -> str | Rejection:
    if not reply.ok:
        return _rejection(reply)
    return "" if reply.value["answered"] == "no" or is_abstention(reply.value["answer"]) else str(reply.value["answer"])


def _rejection(reply: Reply) -> Rejection:
    return Rejection(f"{reply.status}: {reply.text[:500]}")
