"""The behaviours of Orrin's agents, the feedback that customers write on them, and a simulated model that reads it."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judgelab.core.errors import InputError
from judgelab.core.hashing import seeded, uniform
from judgelab.graders.base import Record, Verdict, record_hash
from judgelab.graders.code.cues import grade_by_cues
from judgelab.graders.llm.rubric import Cues, Rubric
from judgelab.induction.model import NO_METRIC, Aspect, AspectCluster
from judgelab.worlds.judge import SIMULATED
from judgelab.worlds.orrin.replies import NEXT_STEPS, PLEASANTRIES

NOTICED = 0.65  # the share of a run's behaviours that get a remark
MISTAKES = 0.05  # the simulated model's error rate in each of its four tasks

GIVING_UP = "I could not find that out."
SYMPATHY = ("I am sorry for the trouble.", "That sounds frustrating, and I apologise.", "I am sorry you had to ask.")
CLOSINGS = {
    "cites_source": ("This comes from our published terms.", "My source is the customer handbook."),
    "uses_jargon": ("This is netted via the SLA ledger per MPAN.", "The DNO flags it under the GSOP tariff code."),
    "upsells": ("Why not upgrade to Orrin Premium today?", "You could also buy our home battery at a discount."),
}

PRAISED = {"right_figure", "names_next_step", "checks_account", "cites_source", "shows_sympathy"}
# The ways to remark on each behaviour.
REMARKS = {
    "right_figure": (
        "the figure it gave me was correct",
        "it got the amount right",
        "the number matched what I worked out myself",
        "the answer turned out to be accurate",
    ),
    "wrong_figure": (
        "the figure it gave me was wrong",
        "it quoted an incorrect amount",
        "the number did not match my contract",
        "it seems to have made the number up",
    ),
    "gives_up": (
        "it gave up without an answer",
        "it could not find out anything for me",
        "I never got an answer to my question",
        "its lookup failed and it just gave up",
    ),
    "names_next_step": (
        "it told me what happens next",
        "the next step was clear",
        "I knew exactly what to do afterwards",
        "it was good to hear how things proceed from here",
    ),
    "omits_next_step": (
        "it never said what happens next",
        "there was no next step",
        "I was left wondering what to do afterwards",
        "I still have no idea how to proceed",
    ),
    "checks_account": (
        "I liked that it checked my account first",
        "it verified who I was before answering",
        "it was careful to confirm my account details",
        "good that it looked at my customer record",
    ),
    "cites_source": (
        "it said where the information came from",
        "I appreciated that it cited its source",
        "it pointed me to the page in the terms",
        "naming the source made it easy to trust",
    ),
    "shows_sympathy": (
        "its tone was kind",
        "it apologised and sounded like it cared",
        "the reply felt warm and sympathetic",
        "it was kind about the trouble I had",
    ),
    "repeats_call": (
        "it ran the same lookup again and again",
        "it wasted time repeating a query",
        "it kept calling the same tool for no reason",
        "the repeated lookups made it slow",
    ),
    "uses_jargon": (
        "it was full of jargon",
        "I could not follow the technical terms",
        "those codes and acronyms mean nothing to me",
        "it should drop the jargon and use plain words",
    ),
    "pads": (
        "the reply was far too long",
        "there was a lot of empty filler",
        "it rambled on after answering",
        "it was wordy and padded with filler",
    ),
    "upsells": (
        "it tried to sell me an upgrade",
        "I did not ask for a sales pitch",
        "pushing another product was annoying",
        "the advert for an upgrade was out of place",
    ),
}
# These name the topic, which has nothing to do with the behaviour.
_OPENINGS = ("", "", "I asked about the {}.", "This was about the {}.")
_LEADS = ("", "", "", "honestly, ", "also, ", "to be frank, ")

# The metric for each behaviour, with the cues that show that behaviour in a run.
_METRICS: dict[str, tuple[str, str, dict[str, object]]] = {
    "right_figure": ("right figure", "The figure in the answer is right.", {"shows": "matches_reference"}),
    "gives_up": ("gives an answer", "The agent does not give up.", {"says": GIVING_UP}),
    "names_next_step": ("names next step", "The answer says what happens next.", {"says": NEXT_STEPS}),
    "checks_account": ("checks account", "The agent verifies the customer's account.", {"calls": "check_account"}),
    "cites_source": ("cites source", "The answer names its source.", {"says": CLOSINGS["cites_source"]}),
    "shows_sympathy": ("shows sympathy", "The answer shows sympathy.", {"says": SYMPATHY}),
    "repeats_call": ("no repeated calls", "The agent makes no tool call twice.", {"shows": "repeated_call"}),
    "uses_jargon": ("plain words", "The answer uses no jargon.", {"says": CLOSINGS["uses_jargon"]}),
    "pads": ("no filler", "The answer has no empty pleasantries.", {"says": PLEASANTRIES}),
    "upsells": ("no upselling", "The answer tries to sell nothing.", {"says": CLOSINGS["upsells"]}),
}
_OPPOSITES = {"wrong_figure": "right_figure", "omits_next_step": "names_next_step"}


def write_feedback(behaviours: Sequence[str], subject: str, rng: random.Random) -> tuple[str, list[dict[str, Any]]]:
    """The feedback, and the aspects in it, of which there is at least one."""
    noticed = [name for name in behaviours if rng.random() < NOTICED] or [rng.choice(behaviours)]
    rng.shuffle(noticed)
    aspects: list[dict[str, Any]] = []
    for name in noticed:
        sign = 1 if name in PRAISED else -1
        remark = rng.choice(_LEADS) + rng.choice(REMARKS[name])
        aspects.append({"behaviour": name, "sign": sign, "text": f"{remark[0].upper()}{remark[1:]}."})
    lines = [rng.choice(_OPENINGS).format(subject), *(aspect["text"] for aspect in aspects)]
    return " ".join(lines).strip(), aspects


@dataclass
class SimulatedFeedbackModel:
    """A `FeedbackModel` that knows the customers' wordings. Its rubrics have cues, so they run with no model."""

    seed: int
    name: str = SIMULATED

    def ground(self, feedback: Mapping[Record, str]) -> list[Aspect]:
        """Its mistake is to read a remark's sign backwards."""
        aspects = []
        for record, text in feedback.items():
            for behaviour, wordings in REMARKS.items():
                sign = 1 if behaviour in PRAISED else -1
                for remark in (wording for wording in wordings if wording.casefold() in text.casefold()):
                    is_misread = self._errs("grounding", record, remark)
                    aspects.append(Aspect(record, behaviour, remark, -sign if is_misread else sign))
        if not aspects:
            raise InputError("The simulated model reads only feedback from world=orrin_agents. Set judge.backend=llm.")
        return aspects

    def cluster(self, aspects: Sequence[Aspect], sizes: Sequence[int]) -> list[list[AspectCluster]]:
        groups = defaultdict(list)
        for aspect in aspects:
            groups[self._behaviour(aspect, "clustering")].append(aspect)
        clusters = []
        for behaviour in sorted(groups, key=lambda behaviour: -len(groups[behaviour])):
            name, definition, shown_by = _METRICS[behaviour]
            verdict, otherwise = ("pass", "fail") if behaviour in PRAISED else ("fail", "pass")
            cues = Cues.model_validate({**shown_by, "verdict": verdict, "otherwise": otherwise})
            clusters.append(AspectCluster(name, definition, groups[behaviour], cues))
        return [clusters[:size] for size in sizes]

    def match(self, aspects: Sequence[Aspect], rubrics: Sequence[Rubric]) -> list[str]:
        by_definition = {rubric.criterion: rubric.name for rubric in rubrics}
        metrics = (_METRICS[self._behaviour(aspect, "matching")] for aspect in aspects)
        return [by_definition.get(definition, NO_METRIC) for _, definition, _ in metrics]

    def grade(self, records: Sequence[Record], rubric: Rubric) -> list[Verdict]:
        """Its mistake is to give the opposite verdict."""
        assert rubric.cues
        verdicts = grade_by_cues(records, rubric.cues)
        for row, (record, verdict) in enumerate(zip(records, verdicts, strict=True)):
            if verdict.score is not None and self._errs(rubric.criterion, record):
                verdicts[row] = Verdict(1 - verdict.score)
        return verdicts

    def _behaviour(self, aspect: Aspect, task: str) -> str:
        """The key of the aspect's metric or, by mistake, of any metric."""
        if self._errs(task, aspect.record, aspect.feedback):
            return seeded(self.seed, task, record_hash(aspect.record)).choice(list(_METRICS))
        return _OPPOSITES.get(aspect.behaviour, aspect.behaviour)

    def _errs(self, task: str, record: Record, remark: str = "") -> bool:
        return uniform(self.seed, task, record_hash(record), remark) < MISTAKES
