"""Answer relevance: whether the answer addresses the question, true or not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from judgelab.graders.base import PASS_MARK, Part, Record, Verdict
from judgelab.graders.llm.pointwise import shipped_rubric
from judgelab.graders.llm.prompting import TEXT, Fenced, attributed, failure, fenced, history_blocks, instructions
from judgelab.graders.llm.settings import LlmJudgeSettings
from judgelab.graders.metric import REFUSED, Grader, Guideline, Metric
from judgelab.graders.metrics.reference import contains
from judgelab.graders.questions import YES_OR_NO, AnswerType, Cuts, Scored, expected_kind, readings, similarities
from judgelab.graders.settings import RelevanceSettings
from judgelab.graders.tokens import Token, Tokens, content_tokens, token_keys, tokens
from judgelab.models import embedder
from judgelab.models.endpoint.client import complete
from judgelab.models.endpoint.messages import Reply, Request, object_schema
from judgelab.stats import Vector
from judgelab.text.abstention import is_abstention
from judgelab.text.language import is_english
from judgelab.text.words import sentences, words

ANSWER_CUTS = {"words": Cuts(0.3, 0.3), "embedding": Cuts(0.5, 0.6), "cross_encoder": Cuts(-1.0, -1.0)}
# An answer that seems not to give what was asked for keeps this much of its score, so it passes only when very near.
WRONG_KIND = 0.6
# The least score of a bare answer of the expected kind. The context sentence that holds it decides the rest.
RIGHT_KIND = 0.45
# The most content words in a phrase. An unspaced script has about four tokens a word.
SHORT_WORDS = 8
HOLDING_SENTENCES = 4
_LEAD_IN = regex.compile(
    r"(?i)^\W*(?:answer:|(?:it|that|he|she|they|the answer)(?:['’]s| is| was| are| were)\b|答案是)"
)
_CLAUSE = regex.compile(r"\b(?:is|are|was|were|has|have|had|will|can|does|did)\b|^(?:I|We|You|It|He|She|They)\b|是")
_FULL_STOP = regex.compile(r"[.!。！]\W*$")
_VAGUE_TIME_OR_AMOUNT = regex.compile(
    r"\b(?:after|before|during|since|until|when|ago|century|era|age|period|spring|summer|autumn|winter|\w+day|night"
    r"|morning|evening|none|all|half|most|few|several|many|once|twice|\w+(?:ions|ands|dreds|zens))\b",
    regex.IGNORECASE,
)
_SCHEMA = object_schema(question_1=TEXT, question_2=TEXT, question_3=TEXT)


class _Form(NamedTuple):
    kind: AnswerType  # what the question expects
    fits: bool | None  # None where the words cannot tell
    phrase: str = ""  # the answer without a lead-in such as "It is", if no more than a phrase is left
    is_echo: bool = False


def _form(question: str, answer: str) -> _Form:
    kind, asked = expected_kind(question), token_keys(tokens(question))
    if YES_OR_NO.match(answer) and (kind == "yes or no" or len(words(answer)) == 1):
        return _Form(kind, None if kind == "anything" else kind == "yes or no", answer)
    phrase = _LEAD_IN.sub("", answer).strip()
    said = content_tokens(tokens(phrase))
    new = tuple(token for token in said if token.key not in asked)
    repeated = [token for token in said if token.key in asked]
    if not new and said and asked & {"or", "还"}:
        return _Form(kind, True, phrase)  # one of the options
    if not new and (kind != "yes or no" or not said):
        return _Form(kind, False, is_echo=True)
    is_short = len(said) <= SHORT_WORDS * (4 if any(token.is_unspaced for token in said) else 1)
    is_bare = is_short and not _is_sentence(phrase, new, repeated)
    # "Eskholm lies on the Tarn" shares with a question on Eskholm's mayor nothing but the name.
    shares_only_names = is_short and not is_bare and 0 < len(repeated) == len(_name_tokens(repeated))
    fits = _fits(kind, phrase, new, is_bare)
    return _Form(kind, False if fits is None and shares_only_names else fits, phrase if is_bare else "")


def _is_sentence(text: str, new: Tokens, repeated: list[Token]) -> bool:
    """It has a verb that we know, or repeats the question's subject, or is written as a sentence is."""
    plain_words = [token for token in new if not token.is_name and token.value is None and not token.is_month]
    if _CLAUSE.search(text) or (plain_words and _name_tokens(repeated) and len(new) > 1):
        return True
    return bool(_FULL_STOP.search(text)) and len(plain_words) >= (7 if new[:1] and new[0].is_unspaced else 2)


def _fits(kind: AnswerType, answer: str, new: Tokens, is_bare: bool) -> bool | None:
    numbers = [token for token in new if token.value is not None]
    dates = [token for token in new if token.year or token.is_month]
    if kind in ("date", "number"):
        if (is_bare and numbers) or (dates if kind == "date" else len(numbers) > len(dates)):
            return True
        return None if numbers or _VAGUE_TIME_OR_AMOUNT.search(answer) else False
    if kind == "yes or no":
        return False if is_bare else None
    if kind == "name" and 2 * len(_name_tokens(new)) > sum(not token.is_generic for token in new):
        return True
    is_figure = bool(numbers) and all(token in numbers or token in dates or token.key == "年" for token in new)
    return False if kind == "name" and is_figure else None


def _name_tokens(found: Sequence[Token]) -> list[Token]:
    return [token for token in found if token.is_name]


def grade_answers(
    method: str, records: Sequence[Record], settings: RelevanceSettings, cuts: Cuts | None = None
) -> list[Verdict]:
    forms = [_form(record.question, record.answer) for record in records]
    asked = [(record, _passages(record, form)) for record, form in zip(records, forms, strict=True)]
    return list(map(_verdict, forms, similarities(method, asked, settings, cuts or ANSWER_CUTS[method])))


def _passages(record: Record, form: _Form) -> list[str]:
    """A bare answer says too little to compare with its question, so the context sentences that hold it stand in."""
    if form.is_echo:
        return []
    phrase, holding = form.phrase or record.answer, []
    if not YES_OR_NO.match(phrase) and len(sentences(phrase)) <= 1:
        contexts = (context for context in record.contexts if contains(context, [phrase]))
        holding = [sentence for context in contexts for sentence in sentences(context) if contains(sentence, [phrase])]
    return holding[:HOLDING_SENTENCES] if form.phrase else [record.answer, *holding[:HOLDING_SENTENCES]]


def _verdict(form: _Form, scored: Scored) -> Verdict:
    if form.is_echo:
        return Verdict(0.0, reason="adds nothing to the question", method="words")
    score, method = scored
    if not method:  # there was no passage to score
        if form.fits is None:
            return Verdict(PASS_MARK, reason="too short to tell, and in no context", method="answer kind")
        reason = f"{'is' if form.fits else 'is not'} the kind of answer asked for ({form.kind})"
        return Verdict(0.9 if form.fits else 0.1, reason=reason, method="answer kind")
    subject = "the sentence that holds it" if form.phrase else "the answer"
    reason = f"{subject} is {'near' if score >= PASS_MARK else 'far from'} the question"
    if form.fits is False:
        score, reason = WRONG_KIND * score, f"{reason}, and seems not to give what was asked for"
    elif form.fits and form.phrase:
        score, reason = RIGHT_KIND + (1 - RIGHT_KIND) * score, f"{reason}; it is the kind asked for ({form.kind})"
    return Verdict(round(score, 4), reason=reason, method=method)


def by_questions(records: Sequence[Record], settings: LlmJudgeSettings, repeat: int = 0) -> list[Verdict]:
    """The mean cosine of the real question with three written by a model that has not seen it."""
    system = instructions("questions")
    prompts = [fenced([*history_blocks(record), Fenced("answer", record.answer)]) for record in records]
    replies = complete([Request(system, user, _SCHEMA, repeat) for user in prompts], settings, "answer_relevance")
    questions = {row: readings(records[row])[-1] for row, reply in enumerate(replies) if reply.ok}
    vectors: dict[int, Vector] = {}
    for model, english in ((embedder.ENGLISH, True), (embedder.MULTILINGUAL, False)):
        if rows := [row for row in questions if is_english(questions[row]) == english]:
            texts = [text for row in rows for text in (questions[row], *replies[row].value.values())]
            vectors.update(zip(rows, np.split(embedder.embed(model, texts), len(rows)), strict=True))
    return [failure([reply], settings) or _cosines(reply, vectors[row], settings) for row, reply in enumerate(replies)]


def _cosines(reply: Reply, vectors: Vector, settings: LlmJudgeSettings) -> Verdict:
    cosines, written = np.clip(vectors[1:] @ vectors[0], 0, 1), reply.value.values()
    parts = tuple(map(Part, written, cosines.tolist()))
    reason = f"The answer reads as a reply to: {' '.join(written)}"
    return attributed(Verdict(float(cosines.mean()), reason=reason, parts=parts), [reply], settings, "questions")


def _without_llm(method: str) -> Grader:
    return lambda records, judge: grade_answers(method, records, judge.settings.relevance)


METRICS = [
    Metric(
        "answer_relevance",
        pass_or_fail=True,
        in_auto=True,
        guideline=Guideline(
            "The answer addresses what was asked, whether or not it is true. It fails if it evades or declines.",
            ("question", "answer"),
            tells_unanswerable=False,
        ),
        settled=lambda record: Verdict(0.0, reason=REFUSED) if is_abstention(record.answer) else None,
        methods={
            **{method: _without_llm(method) for method in ANSWER_CUTS},
            "llm": shipped_rubric("answer_relevance"),
            "questions": lambda records, judge: by_questions(records, judge.settings, judge.repeat),
        },
        default_methods={"lexical": "words", "local": "cross_encoder"},
    )
]
