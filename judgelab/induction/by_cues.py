"""Clustering and matching with no model: remarks belong together when the same behaviour of the runs draws them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from judgelab.graders.base import Record
from judgelab.graders.code.cues import MEASURES, TRAITS, grade_by_cues
from judgelab.graders.llm.rubric import Cues, Rubric
from judgelab.induction.aspects import Aspect, Proposal, rubric_of
from judgelab.induction.behaviours import SIGNIFICANT, Behaviour, Behaviours, association
from judgelab.induction.common import fields_of, free_name
from judgelab.induction.qualities import Quality, quality_of
from judgelab.induction.remarks import Wordings
from judgelab.stats.arrays import Flags
from judgelab.text.words import terms, words

MOST_RUNS = (2000, 1000, 2000)  # to learn from, to choose a set on, and to test it on
FEWEST_REMARKS = 3  # on a quality
QUOTED = 4
# Of a metric that is a threshold alone: when more is good, and when it is bad.
_NAMES = {"longer_than": ("detailed", "concise"), "takes_up": ("relevant", "avoids echoing")}


class _Metric(NamedTuple):
    behaviour: Behaviour
    worth: int  # 1 if the behaviour is good, -1 if it is bad
    wordings: dict[int, int]  # that it explains, each with its sign
    quality: Quality | None = None


def propose(aspects: list[Aspect], others: list[Aspect]) -> list[Proposal]:
    """One set of each size, from the most useful metric alone up to all of them.

    A phrase or a threshold may only mark a subject, so it must also hold for the `others`, from other questions.
    """
    finder = _Finder(aspects)
    metrics = [metric for metric in finder.by_behaviour() if finder.holds(metric, others)]
    metrics = finder.with_qualities(metrics)
    rubrics: dict[str, Rubric] = {}
    for metric in metrics:
        rubric = finder.rubric(metric, metrics, rubrics)
        rubrics[rubric.name] = rubric
    named = list(zip(rubrics, metrics, strict=True))
    return [
        Proposal(list(rubrics.values())[:size], partial(finder.match, dict(named[:size])))
        for size in range(1, len(named) + 1)
    ]


class _Finder:
    def __init__(self, aspects: list[Aspect]) -> None:
        self.rows = {record: row for row, record in enumerate(dict.fromkeys(aspect.record for aspect in aspects))}
        self.aspects, self.wordings, self.behaviours = aspects, Wordings(aspects), Behaviours(list(self.rows))
        self.term_counts = Counter(term for aspect in aspects for term in terms(aspect.feedback))

    def by_behaviour(self) -> Iterator[_Metric]:
        """Remarks with a sign vote on whether a behaviour is good. The others take their sign from it."""
        if not len(known := self.wordings.signs):
            return
        groups = self.wordings.of(self.aspects)[0]
        remarked = np.array([self._runs(compress(self.aspects, groups == group)) for group in range(len(known))])
        found = self.behaviours.discover(remarked)
        for behaviour, sides in zip(found, self.behaviours.sides(found, remarked), strict=True):
            if worth := int(np.sign(sides @ known)):
                signs = np.sign(sides) * worth
                own = np.flatnonzero((signs != 0) & (signs != -known))
                yield _Metric(behaviour, worth, {int(group): int(signs[group]) for group in own})

    def holds(self, metric: _Metric, others: list[Aspect]) -> bool:
        cues = self._cues(metric)
        if not cues.says and self.behaviours.subjects(metric.behaviour).isdisjoint(MEASURES):
            return True
        signs = np.array([metric.wordings.get(group, 0) for group in self.wordings.of(others)[0]])
        passed = np.array([verdict.score == 1 for verdict in grade_by_cues([each.record for each in others], cues)])
        praised, faulted = (
            association((passed & said).sum(), passed.sum(), said.sum(), len(said)) for said in (signs > 0, signs < 0)
        )
        return bool(praised - faulted > SIGNIFICANT)

    def with_qualities(self, found: list[_Metric]) -> list[_Metric]:
        """A quality joins the metric that already has its cue. The others follow, the most remarked on first."""
        left = [each for each in self._matched(found) if each.metric is None]
        metrics = list(found)
        for quality, count in Counter(filter(None, map(quality_of, left))).most_common():
            own = [aspect for aspect in left if quality_of(aspect) == quality]
            sides = (self._runs(each for each in own if each.sign == sign * quality.worth) for sign in (1, -1))
            same = (
                place
                for place, metric in enumerate(found)
                if metric.worth == quality.worth and self.behaviours.subjects(metric.behaviour) <= set(quality.cues)
            )
            if (place := next(same, None)) is not None:
                metrics[place] = found[place]._replace(quality=quality)
            elif count >= FEWEST_REMARKS and (behaviour := self.behaviours.best_cue(quality.cues, *sides)):
                metrics.append(_Metric(behaviour, quality.worth, {}, quality))
        return metrics

    def match(self, metrics: Mapping[str, _Metric], aspects: list[Aspect]) -> list[Aspect]:
        """By the remark's words alone: the run has no say in it."""
        by_wording = {group: (name, sign) for name, m in metrics.items() for group, sign in m.wordings.items()}
        by_quality = {metric.quality: name for name, metric in metrics.items() if metric.quality}
        matched = []
        for aspect, group in zip(aspects, self.wordings.of(aspects)[0], strict=True):
            quality = quality_of(aspect)
            name, sign = by_wording.get(group, (quality and by_quality.get(quality), aspect.sign))
            matched.append(aspect._replace(metric=name, sign=sign))
        return matched

    def rubric(self, metric: _Metric, metrics: list[_Metric], taken: Collection[str]) -> Rubric:
        cues, records = self._cues(metric), list(self.rows)
        verdicts = np.where(self.behaviours.runs(metric.behaviour), metric.worth, -metric.worth)
        matched = (aspect for aspect in self._matched(metrics) if aspect.metric == str(metrics.index(metric)))
        own = [aspect for aspect in matched if aspect.sign == verdicts[self.rows[aspect.record]]]
        typical = self.wordings.typical(own)
        # People seldom remark on both sides of a behaviour, so the other side's examples come from the cues.
        unremarked = [
            Aspect(record, "It does so." if verdict == metric.worth else "It does not do so.", int(verdict))
            for record, verdict in zip(records, verdicts, strict=True)
        ]
        if metric.quality:
            name, definition = metric.quality.name, metric.quality.definition
        else:
            name, definition = self._name(cues, [a for a in own if a.sign == metric.worth] or own), _described(cues)
        criterion, examples = _criterion(definition, typical), [*typical, *own, *unremarked]
        return rubric_of(free_name(name, taken), criterion, _shown(cues, records), examples, cues=cues)

    def _matched(self, metrics: list[_Metric]) -> list[Aspect]:
        """Before they have names, metrics go by their places."""
        return self.match({str(place): metric for place, metric in enumerate(metrics)}, self.aspects)

    def _runs(self, aspects: Iterable[Aspect]) -> Flags:
        return np.isin(np.arange(len(self.rows)), [self.rows[aspect.record] for aspect in aspects])

    def _cues(self, metric: _Metric) -> Cues:
        cues = [self.behaviours.cues[place] for place in metric.behaviour]
        lists = {cue.kind: [other.value for other in cues if other.kind == cue.kind] for cue in cues}
        values = {kind: min(found) if kind in MEASURES else found for kind, found in lists.items()}
        verdict, otherwise = ("pass", "fail") if metric.worth > 0 else ("fail", "pass")
        return Cues.model_validate({**values, "verdict": verdict, "otherwise": otherwise})

    def _name(self, cues: Cues, aspects: list[Aspect]) -> str:
        """For its cue; or, where it has phrases, for the word that most sets its remarks apart."""
        is_bad = cues.verdict == "fail"
        if cues.says:
            said = Counter(word for aspect in aspects for word in words(aspect.feedback) if terms(word))
            word = max(said, key=lambda word: said[word] ** 2 / max(self.term_counts[terms(word)[0]], 1), default="")
            return f"{'avoids' if is_bad else 'shows'} {word}"
        if subjects := [*cues.shows, *(f"calling {tool}" for tool in cues.calls)]:
            return f"avoids {subjects[0]}" if is_bad else subjects[0]
        return next(names[is_bad] for kind, names in _NAMES.items() if getattr(cues, kind) is not None)


def _shown(cues: Cues, records: Sequence[Record]) -> list[str]:
    needed = {"question", "steps", "answer", *(TRAITS[trait][1] for trait in cues.shows)}
    return [field for field in fields_of(records) if field in needed]


def _described(cues: Cues) -> str:
    does = [*(TRAITS[trait][0] for trait in cues.shows), *(f"calls {tool}" for tool in cues.calls)]
    if cues.says:
        does.append(f"says something like {_quoted(cues.says, ' or ')}")
    cuts = cues.model_dump(include=set(MEASURES), exclude_none=True)
    does += [MEASURES[kind][0].format(cut) for kind, cut in cuts.items()]
    return f"The answer {'passes' if cues.verdict == 'pass' else 'fails'} if it {', or '.join(does)}."


def _criterion(definition: str, typical: list[Aspect]) -> str:
    lines = [definition]
    for sign, lead in ((1, "People praised"), (-1, "People complained")):
        if remarks := [aspect.feedback for aspect in typical if aspect.sign == sign][:QUOTED]:
            lines.append(f"{lead}: {_quoted(remarks, ' ')}")
    return " ".join(lines)


def _quoted(texts: Sequence[str], joint: str) -> str:
    return joint.join(f'"{text}"' for text in texts)
