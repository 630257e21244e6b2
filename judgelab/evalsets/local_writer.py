"""A writer that needs no key: one small model asks about a sentence, and a reader finds the reference in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from judgelab.evalsets.languages import ENGLISH_GRAMMAR
from judgelab.evalsets.lexical_writer import LexicalWriter, reworded, title_of, with_title
from judgelab.evalsets.tasks import SINGLE_FACT_KINDS, Draft, Rejection, WritingTask
from judgelab.models import asker, reader
from judgelab.rag.extractive import sentences_by_coverage
from judgelab.rag.generation import Prompt
from judgelab.text.language import is_english
from judgelab.text.words import sentences

SENTENCES_READ = 6  # in the round trip, so that a long document costs no more than a short one
_RULES = LexicalWriter()


@dataclass(frozen=True)
class LocalWriter:
    """The models know only English and single facts. The lexical writer's rules make and check the other questions."""

    name = "local"
    by_title: bool = False  # more sentences then give a question, but the set favours chunks that carry titles

    def write(self, tasks: Sequence[WritingTask], seed: int) -> list[Draft | Rejection | None]:
        own = [task for task in tasks if task.kind in SINGLE_FACT_KINDS and is_english(task.before + task.passage.body)]
        drafts = dict(zip(own, _drafts(own, self.by_title), strict=True))
        return [drafts[task] if task in drafts else _RULES.write([task], seed)[0] for task in tasks]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Rejection]:
        own = [prompt for prompt in prompts if len(prompt.passages) == 1 and is_english(prompt.passages[0].body)]
        answers = dict(zip(own, _read([(prompt.question, _likeliest(prompt)) for prompt in own]), strict=True))
        return [answers[prompt] if prompt in answers else _RULES.answer([prompt], seed)[0] for prompt in prompts]


def _drafts(tasks: list[WritingTask], by_title: bool) -> list[Draft | None]:
    # A sentence with no word that has a synonym is not worth the model's time.
    usable = [task for task in tasks if task.kind != "paraphrased" or reworded(task.passage.body) != task.passage.body]
    shown = [_shown(task, by_title) for task in usable]
    asked = {
        task: new
        for task, old in zip(usable, asker.questions_about(shown), strict=True)
        if (new := _of_kind(old, task))
    }
    references = _read([(question, task.passage.body) for task, question in asked.items()])
    drafts = {task: Draft(asked[task], found) for task, found in zip(asked, references, strict=True) if found}
    return [drafts.get(task) for task in tasks]


def _shown(task: WritingTask, by_title: bool) -> str:
    """People's questions draw on the text around the answer, so the model is shown the sentence before."""
    title = title_of(task.passage)
    lead = [f"{title}:"] * bool(title) if by_title else sentences(task.before)[-1:]
    return " ".join([*lead, task.passage.body])


def _of_kind(question: str, task: WritingTask) -> str:
    question = " ".join(question.split())
    if task.kind == "paraphrased":
        return new if (new := reworded(question)) != question else ""
    return with_title(question, title_of(task.passage), ENGLISH_GRAMMAR) if task.kind == "confusable" else question


def _read(pairs: list[tuple[str, str]]) -> list[str]:
    return [span if margin > 0 else "" for margin, span in reader.read(reader.ENGLISH, pairs)]


def _likeliest(prompt: Prompt) -> str:
    """The document's sentences that share most with the question, in their own order."""
    scored = sentences_by_coverage(prompt)
    best = sorted(scored, key=lambda sentence: -sentence[0])[:SENTENCES_READ]
    return " ".join([prompt.passages[0].header or "", *(sentence[1] for sentence in scored if sentence in best)])
