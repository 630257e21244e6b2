"""Reading feedback with no model: its remarks, their signs, and which of them are worded alike."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import regex

from judgelab.graders.base import Record
from judgelab.induction.aspects import Aspect
from judgelab.stats.arrays import Floats, Ints
from judgelab.text.words import sentences, terms, words

ALIKE = 0.4  # the cosine from which two remarks count as one wording
FEWEST_ALIKE = 2
RAREST = 0.004  # rarer words of the remarks are mostly about the case at hand

_CLAUSE_END = regex.compile(r"[;；，]|,? (?:but|however|although|though),? ", regex.IGNORECASE)
_NEGATIONS = frozenset("no not never nothing none without cannot t doesnt didnt isnt dont hardly 不 没 未 无".split())  # noqa: SIM905
_PRAISE = frozenset(
    terms("""accurate appreciate appropriate best clear complete comprehensive concise correct detailed direct easy
    excellent fast friendly glad good great happy helpful kind liked love nice perfect polite precise quick
    relevant right satisfied thanks thorough useful well 好 对 准 清 谢 快""")
)
_COMPLAINTS = frozenset(
    terms("""annoying bad boring broken confusing disappointing error fail false filler frustrating hallucinated hard
    ignore inaccurate incomplete incorrect instead invented irrelevant jargon lack misleading missing mistake off
    outdated poor rambling repeat rude slow terrible too unclear unhelpful unnecessary unrelated useless vague
    verbose waste wordy worse wrong 错 太 差 慢 乱 啰""")
)

_WISHES = frozenset(("could", "needs", "should", "would"))


def ground(feedback: Mapping[Record, str]) -> list[Aspect]:
    """Each clause is an aspect, unless it only repeats the question's subject."""
    aspects = []
    for record, text in feedback.items():
        asked = set(terms(record.question))
        for clause in _clauses(text):
            sign, said = sign_of(clause), terms(clause)
            if sign or 2 * sum(term in asked for term in said) < len(said):
                aspects.append(Aspect(record, clause, sign))
    return aspects


def sign_of(remark: str) -> int:
    """A negation complains, unless it is of a fault: "no mistakes". Blame outweighs praise: "clearly wrong"."""
    said = words(remark)
    for place, word in enumerate(said):
        if word in _NEGATIONS:
            return -1 if _COMPLAINTS.isdisjoint(terms(" ".join(said[place + 1 : place + 3]))) else 1
    if _WISHES.intersection(said) or _COMPLAINTS.intersection(terms(remark)):
        return -1
    return int(not _PRAISE.isdisjoint(terms(remark)))


def topic_terms(texts: Iterable[tuple[str, str]]) -> set[str]:
    """Of pairs of a source and a text: the terms that a text often has because its source does."""
    seen: Counter[str] = Counter()
    echoed: Counter[str] = Counter()
    for source, text in texts:
        seen.update(set(terms(text)))
        echoed.update(set(terms(text)) & set(terms(source)))
    return {term for term, times in echoed.items() if 3 * times >= seen[term]}


class Wordings:
    """Groups of remarks that have one sign and, topic aside, much the same words."""

    def __init__(self, aspects: Sequence[Aspect]) -> None:
        from scipy.cluster.hierarchy import fcluster, linkage

        topic = topic_terms((f"{each.record.question} {each.record.answer}", each.feedback) for each in aspects)
        counts = Counter(term for aspect in aspects for term in sorted(set(terms(aspect.feedback)) - topic))
        self.weights = {t: np.log(1 + len(aspects) / n) for t, n in counts.items() if n > max(1, RAREST * len(aspects))}
        vectors, signs = self._vectors(aspects), np.array([aspect.sign for aspect in aspects])
        members = []
        for sign in (-1, 0, 1):
            rows = np.flatnonzero((signs == sign) & vectors.any(1))
            if len(rows) >= FEWEST_ALIKE:
                distances = (1 - vectors[rows] @ vectors[rows].T)[np.triu_indices(len(rows), 1)].clip(min=0)
                group = fcluster(linkage(distances, "average"), 1 - ALIKE, "distance")
                members += [rows[group == number] for number in np.flatnonzero(np.bincount(group) >= FEWEST_ALIKE)]
        self.signs = np.array([signs[rows[0]] for rows in members])
        centres = np.array([vectors[rows].mean(0) for rows in members])
        self.centres = _unit(centres.reshape(len(members), len(self.weights)))

    def of(self, aspects: Sequence[Aspect]) -> tuple[Ints, Floats]:
        """Each aspect's nearest group, or -1 if none is near, and how like that group it is."""
        same_sign = np.array([aspect.sign for aspect in aspects])[:, None] == self.signs
        likeness = np.column_stack([np.full(len(aspects), ALIKE), self._vectors(aspects) @ self.centres.T * same_sign])
        return likeness.argmax(1) - 1, likeness.max(1)

    def typical(self, aspects: Sequence[Aspect]) -> list[Aspect]:
        """The most typical aspect of each wording, from the commonest wording down."""
        groups, likeness = self.of(aspects)
        return [aspects[(likeness * (groups == group)).argmax()] for group, _ in Counter(groups).most_common()]

    def _vectors(self, aspects: Sequence[Aspect]) -> Floats:
        places = {term: place for place, term in enumerate(self.weights)}
        vectors = np.zeros((len(aspects), len(places)))
        for row, aspect in enumerate(aspects):
            for term in places.keys() & terms(aspect.feedback):
                vectors[row, places[term]] = self.weights[term]
        return _unit(vectors)


def _clauses(text: str) -> list[str]:
    lines = (sentence for line in text.splitlines() for sentence in sentences(line))
    return [clause.strip() for line in lines for clause in _CLAUSE_END.split(line) if words(clause)]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9))
