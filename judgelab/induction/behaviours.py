"""Finding, with no model, what the runs that draw a remark have in common.

A behaviour is a set of cues, of which a run shows at least one. It explains a group of remarks by as much as it
raises their log-likelihood, and it must earn the cost of its cues: twice the log of the number to choose from.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judgelab.graders.base import Record
from judgelab.graders.code.cues import MEASURES, TRAITS, has_trait, tools_called
from judgelab.induction.remarks import topic_terms
from judgelab.stats.arrays import Flags, Floats
from judgelab.text.words import STOP_WORDS, sentences, terms, words

LONGEST_PHRASE = 4
MOST_PHRASES = 1000
FEWEST_ANSWERS = 4  # different ones, that hold a phrase
MOST_BEHAVIOURS = 20
SIGNIFICANT = 4.0  # a G statistic, at about the 5% level
MOST_CUES = 8
ROUNDS = 3

Behaviour = tuple[int, ...]  # places of its cues


class Cue(NamedTuple):
    kind: str  # a key of a rubric's `cues`
    value: str | int

    @property
    def subject(self) -> str | int:
        """Two thresholds on one measure have the same."""
        return self.kind if self.kind in MEASURES else self.value


class Behaviours:
    def __init__(self, records: Sequence[Record]) -> None:
        found = _cues(records)
        self.cues = list(found)
        self.shown = np.array(list(found.values()), np.float32).reshape(len(found), len(records))
        kinds = Counter(cue.kind for cue in self.cues)
        self.costs = np.array([beyond_luck(kinds[cue.kind]) for cue in self.cues])

    def runs(self, behaviour: Behaviour) -> Flags:
        return np.asarray(self.shown[list(behaviour)].any(0))

    def discover(self, remarked: Flags) -> list[Behaviour]:
        """The behaviours that explain the groups of remarks (groups, runs), the most useful first."""
        nowhere = np.zeros(remarked.shape[1], bool)
        # A broad cue, once taken, can hide the several phrases that would fit better.
        kinds = (self.costs, np.where([cue.kind == "says" for cue in self.cues], self.costs, np.inf))
        pool = {self._fit(runs, nowhere, self.costs) for runs in remarked}
        pool |= {self._fit(nowhere, runs, self.costs) for runs in remarked}
        for _ in range(ROUNDS):
            for side in self.sides(self._choose(pool, remarked), remarked):
                present, absent = remarked[side > 0].any(0), remarked[side < 0].any(0)
                targets = ((present, absent), (present, nowhere), (nowhere, absent))
                pool |= {self._fit(first, second, costs) for first, second in targets for costs in kinds}
        return self._choose(pool, remarked)

    def best_cue(self, subjects: Sequence[str], when_present: Flags, when_absent: Flags) -> Behaviour:
        """Of the cues on these subjects, the one that best tells the two sets of runs apart, if any does at all."""
        options: list[Behaviour] = [(place,) for place, cue in enumerate(self.cues) if cue.subject in subjects]
        strength = self._strength(options, np.array([when_present, when_absent])) @ [1, -1]
        return options[strength.argmax()] if strength.max(initial=0) > 0 else ()

    def subjects(self, behaviour: Behaviour) -> set[str | int]:
        return {self.cues[place].subject for place in behaviour}

    def sides(self, behaviours: Sequence[Behaviour], remarked: Flags) -> Floats:
        """(behaviours, groups). Each group's association with its best behaviour, and 0 with the others."""
        strength = self._strength(behaviours, remarked)
        is_best = np.abs(strength) == np.abs(strength).max(0, initial=SIGNIFICANT)
        return np.asarray(strength * (is_best & (is_best.cumsum(0) == 1)))

    def _strength(self, behaviours: Sequence[Behaviour], remarked: Flags) -> Floats:
        runs = np.array([self.runs(each) for each in behaviours], float).reshape(-1, remarked.shape[1])
        return association(runs @ remarked.T, runs.sum(1)[:, None], remarked.sum(1), remarked.shape[1])

    def _choose(self, pool: set[Behaviour], remarked: Flags) -> list[Behaviour]:
        options, chosen = sorted(pool - {()}), list[Behaviour]()
        strength = np.abs(self._strength(options, remarked))
        costs = np.array([self.costs[list(option)].sum() for option in options])
        explained = np.full(len(remarked), 2 * np.log(len(remarked)))  # what the luckiest group gets by chance
        while options and len(chosen) < MOST_BEHAVIOURS:
            gains = (strength - explained).clip(min=0).sum(1) - costs
            if gains.max() <= 0:
                break
            chosen.append(options[gains.argmax()])
            costs[[bool(self.subjects(option) & self.subjects(chosen[-1])) for option in options]] = np.inf
            explained = np.maximum(explained, strength[gains.argmax()])
        return chosen

    def _fit(self, when_present: Flags, when_absent: Flags, costs: Floats) -> Behaviour:
        """Add cues so that the first runs show the behaviour and the second do not, and keep the best stage.

        It goes on past a cue that does not pay: the wordings of one behaviour may pay only together.
        """
        behaviour: Behaviour = ()
        worth, count = {behaviour: 0.0}, len(when_present)
        sets = np.array([np.ones(count), when_present, when_absent], np.float32)
        for _ in range(min(MOST_CUES, len(self.cues))):
            runs = self.runs(behaviour)
            size, present, absent = ((sets * ~runs) @ self.shown.T + (sets @ runs)[:, None]).astype(float)
            strength = association(present, size, when_present.sum(), count).clip(min=0)
            strength -= association(absent, size, when_absent.sum(), count).clip(max=0)
            best = int(np.where(size > runs.sum(), strength - costs, -np.inf).argmax())
            behaviour = tuple(sorted({*behaviour, best}))
            worth.setdefault(behaviour, strength[best] - costs[list(behaviour)].sum())
        return max(worth, key=worth.__getitem__)


def beyond_luck(tries: int) -> float:
    """A G statistic that the best of so many tries seldom reaches by chance."""
    return float(SIGNIFICANT + 2 * np.log(tries))


def association(both: Floats, first: Floats, second: Floats, count: int) -> Floats:
    """The G statistic of two events among `count` runs, negative if they avoid each other."""
    cells = (both, first - both, second - both, count - first - second + both)
    margins = (first, count - first, second, count - second)
    statistic = 2 * (sum(map(_x_log_x, cells)) - sum(map(_x_log_x, margins)) + count * np.log(count))
    return np.asarray(np.sign(both * count - first * second) * statistic)


def _x_log_x(counts: Floats) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


def _cues(records: Sequence[Record]) -> dict[Cue, Flags]:
    """Of cues that the same runs show, only the first is kept."""
    tools = list(map(tools_called, records))
    found = {Cue("shows", trait): np.array(has_trait(trait, records), bool) for trait in TRAITS}
    found |= {Cue("calls", tool): np.array([tool in own for own in tools]) for tool in sorted(set().union(*tools))}
    for kind, (_, measure) in MEASURES.items():
        values = np.array(list(map(measure, records)))
        found |= {Cue(kind, int(cut)): values > int(cut) for cut in np.quantile(values, np.arange(1, 10) / 10)}
    found |= {Cue("says", phrase): np.isin(np.arange(len(records)), rows) for phrase, rows in _phrases(records)}
    first = {runs.tobytes(): cue for cue, runs in reversed(found.items()) if 0 < runs.sum() < len(records)}
    return {cue: found[cue] for cue in reversed(first.values())}


def _phrases(records: Sequence[Record]) -> list[tuple[str, list[int]]]:
    """The commonest phrases of the answers, with their rows. Numbers and the questions' subjects are no behaviour."""
    topic = topic_terms((record.question, record.answer) for record in records)
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, record in enumerate(records):
        for phrase in {phrase for sentence in sentences(record.answer) for phrase in _runs_of_words(sentence, topic)}:
            rows[phrase].append(row)
    answers = {phrase: len({records[row].answer for row in own}) for phrase, own in rows.items()}
    common = [phrase for phrase, count in answers.items() if count >= FEWEST_ANSWERS]
    common.sort(key=lambda phrase: (-answers[phrase], -len(terms(phrase)), len(phrase.split()), phrase))
    return [(phrase, rows[phrase]) for phrase in common[:MOST_PHRASES]]


def _runs_of_words(sentence: str, topic: set[str]) -> list[str]:
    said = [None if word[0].isdigit() or topic.intersection(terms(word)) else word for word in words(sentence)]
    runs = (said[start : start + size] for size in range(1, LONGEST_PHRASE + 1) for start in range(len(said)))
    return [" ".join(map(str, run)) for run in runs if None not in run and not STOP_WORDS.issuperset(run)]
