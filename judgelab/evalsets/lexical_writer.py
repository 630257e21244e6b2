"""A writer that needs no model. Its questions keep more of their passage's wording than people's do."""

import random
from collections.abc import Sequence

import regex

from judgelab.evalsets.drafts import Draft, Failure, Task
from judgelab.evalsets.gaps import gaps
from judgelab.evalsets.languages import ENGLISH, FUNCTION_WORD, NUMBER, YEAR, Language, language_of
from judgelab.evalsets.synonyms import reworded
from judgelab.hashing import seeded
from judgelab.rag.answers import ABSTENTION, Passage, Prompt
from judgelab.rag.extractive import best_sentences
from judgelab.text import fold, sentences, terms, words

LABEL_WORDS = 2

_NAMES_SOMETHING = regex.compile(r"\s\p{Lu}|^\p{Lu}\S* \p{Lu}|\p{Han}.{15}")  # unspaced text: by its length
_OPENS_WITH_PRONOUN = regex.compile(r"^(?:\S+ ){0,3}its?\b|^[它该其]")
_PHRASE = regex.compile(
    rf"(?:\b(?!(?i:{FUNCTION_WORD}))[\p{{Latin}}-]{{3,}}\b(?<!ed|ly) ?){{2,3}}(?=[.,;]|(?<= ){FUNCTION_WORD})"
)
_TOPIC = regex.compile("^" + ENGLISH.topic.format(title="[^,]*", question=""))
_LABEL = regex.compile(rf"((?:\p{{Ll}}+ ){{1,{LABEL_WORDS}}}|\p{{Han}}{{2,3}} ?)({NUMBER})")


class LexicalWriter:
    name = "lexical"

    def write(self, tasks: Sequence[Task], seed: int) -> list[Draft | Failure | None]:
        return [_write(task, seeded(seed, task.kind, task.passage.text)) for task in tasks]

    def answer(self, prompts: Sequence[Prompt], seed: int) -> list[str | Failure]:
        return [_answer(prompt) for prompt in prompts]


def _write(task: Task, rng: random.Random) -> Draft | None:
    language = language_of(task.before + task.passage.body)
    if task.kind == "comparison":
        return _comparison(task, language)
    if task.kind == "unanswerable":
        return _moved(task, language) or _misdated(task, language, rng)
    title = title_of(task.passage)
    options = [gap for gap in gaps(task.passage.body, language) if not set(terms(gap.answer)) <= set(terms(title))]
    if task.kind == "paraphrased":
        options = [gap._replace(question=new) for gap in options if (new := reworded(gap.question)) != gap.question]
    if not options:
        return None
    question, answer = rng.choice(options)
    return Draft(_asked(question, _topic(task, question, answer, language), language), answer)


def _topic(task: Task, question: str, answer: str, language: Language) -> str:
    """The title where the question needs it, and otherwise a phrase of the sentence before.

    People's questions draw on the text around the answer. Without that, a set favours the smallest chunks.
    """
    title, nameless = title_of(task.passage), not _NAMES_SOMETHING.search(question)
    is_subject = bool(title) and fold(title) in fold(task.before)
    if task.kind == "confusable" or _OPENS_WITH_PRONOUN.search(question) or (nameless and is_subject):
        return title
    said = set(terms(f"{question} {answer}"))
    phrases = _PHRASE.findall("".join(sentences(task.before)[-1:])) if language is ENGLISH else []
    fresh = (reworded(phrase.strip()) for phrase in phrases if not said & set(terms(phrase)))
    return next(fresh, title if nameless or is_subject else "")


def _moved(task: Task, language: Language) -> Draft | None:
    """What another document says of its subject, asked of this one's."""
    title, discussed = title_of(task.passage), set(terms(task.before + task.passage.body))
    if task.other and title and (other_title := title_of(task.other)):
        for gap in gaps(task.other.body, language):
            if regex.search(rf"(?<!\p{{Latin}}){regex.escape(other_title)}(?!\p{{Latin}})", gap.question):
                return Draft(_asked(gap.question.replace(other_title, title), "", language))
            # A question that is plainly about something else would be answered there, whatever its opening words.
            asked = set(terms(gap.question))
            if not regex.search(r"\p{Lu}", gap.question) and 3 * len(asked & discussed) >= len(asked):
                return Draft(_asked(gap.question, title, language))
    return None


def _misdated(task: Task, language: Language, rng: random.Random) -> Draft | None:
    """A question about a year of which the document does not speak."""
    for gap in gaps(task.passage.body, language):
        years = regex.findall(YEAR, gap.question)
        if len(years) == 1 and regex.search(rf"\b[Ii]n {YEAR}|{YEAR} ?年(?!代)", gap.question):
            question = gap.question.replace(years[0], str(int(years[0]) - rng.randint(2, 9)))
            return Draft(_asked(question, title_of(task.passage), language))
    return None


def _comparison(task: Task, language: Language) -> Draft | None:
    """Only where two documents give a figure in the very same words: otherwise they may not measure one thing."""
    if task.other and _frame(task.passage) == _frame(task.other) and title_of(task.passage) and title_of(task.other):
        pair = [task.passage, task.other]
        for label, number in _LABEL.findall(task.passage.body):
            if terms(label) and (winner := _winner(label.strip(), pair)):
                wording = language.comparison[bool(regex.fullmatch(YEAR, number))]
                return Draft(
                    wording.format(label=label.strip(), first=title_of(pair[0]), second=title_of(pair[1])), winner
                )
    return None


def _frame(sentence: Passage) -> str:
    return str(regex.sub(NUMBER, "#", sentence.body.replace(title_of(sentence), "")))


def _winner(label: str, passages: Sequence[Passage]) -> str:
    """The title with the earlier year or the larger figure; none unless each passage has one, and they differ."""
    found = [regex.findall(rf"{regex.escape(label)} ?({NUMBER})", passage.body) for passage in passages]
    if any(len(set(numbers)) != 1 for numbers in found) or found[0][0] == found[1][0]:
        return ""
    values = [float(numbers[0].replace(",", "")) for numbers in found]
    pick = min if regex.fullmatch(YEAR, found[0][0]) else max
    return title_of(passages[values.index(pick(values))])


def _answer(prompt: Prompt) -> str:
    titles = [title_of(passage) for passage in prompt.passages]
    label = regex.search("“(.+)”", prompt.question)
    if label and len(set(titles)) == len(titles) == 2 and all(title and title in prompt.question for title in titles):
        return _winner(label[1], prompt.passages)
    needed = set(words(" ".join([titles[0], *regex.findall(YEAR, prompt.question)])))
    on_subject = tuple(passage for passage in prompt.passages if needed <= set(words(passage.text)))
    (answer,) = best_sentences([Prompt(_TOPIC.sub("", prompt.question), on_subject, prompt.trial)], strict=False)
    return "" if answer.text == ABSTENTION else str(answer.text)


def title_of(passage: Passage) -> str:
    return (passage.header or "").replace("_", " ").strip()


def _asked(question: str, title: str, language: Language) -> str:
    question = naming(question, title, language)
    return question[0].upper() + question[1:] + language.mark


def naming(question: str, title: str, language: Language) -> str:
    """The question, led by the title unless it holds it already."""
    return question if fold(title) in fold(question) else language.topic.format(title=title, question=question)
