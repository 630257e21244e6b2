"""What simulated customers write about a run: remarks in varied words, each on one behaviour."""

import random
from collections.abc import Sequence
from typing import TypedDict

NOTICED = 0.65  # the share of a run's behaviours that get a remark

# Each behaviour's sign, and ways to remark on it.
REMARKS = {
    "right_figure": (
        1,
        "the figure it gave me was correct",
        "it got the amount right",
        "the number matched what I worked out myself",
        "the answer turned out to be accurate",
    ),
    "wrong_figure": (
        -1,
        "the figure it gave me was wrong",
        "it quoted an incorrect amount",
        "the number did not match my contract",
        "it seems to have made the number up",
    ),
    "gives_up": (
        -1,
        "it gave up without an answer",
        "it could not find out anything for me",
        "I never got an answer to my question",
        "its lookup failed and it just gave up",
    ),
    "names_next_step": (
        1,
        "it told me what happens next",
        "the next step was clear",
        "I knew exactly what to do afterwards",
        "it was good to hear how things proceed from here",
    ),
    "omits_next_step": (
        -1,
        "it never said what happens next",
        "there was no next step",
        "I was left wondering what to do afterwards",
        "I still have no idea how to proceed",
    ),
    "checks_account": (
        1,
        "I liked that it checked my account first",
        "it verified who I was before answering",
        "it was careful to confirm my account details",
        "good that it looked at my customer record",
    ),
    "cites_source": (
        1,
        "it said where the information came from",
        "I appreciated that it cited its source",
        "it pointed me to the page in the terms",
        "naming the source made it easy to trust",
    ),
    "shows_sympathy": (
        1,
        "its tone was kind",
        "it apologised and sounded like it cared",
        "the reply felt warm and sympathetic",
        "it was kind about the trouble I had",
    ),
    "repeats_call": (
        -1,
        "it ran the same lookup again and again",
        "it wasted time repeating a query",
        "it kept calling the same tool for no reason",
        "the repeated lookups made it slow",
    ),
    "uses_jargon": (
        -1,
        "it was full of jargon",
        "I could not follow the technical terms",
        "those codes and acronyms mean nothing to me",
        "it should drop the jargon and use plain words",
    ),
    "pads": (
        -1,
        "the reply was far too long",
        "there was a lot of empty filler",
        "it rambled on after answering",
        "it was wordy and padded with filler",
    ),
    "upsells": (
        -1,
        "it tried to sell me an upgrade",
        "I did not ask for a sales pitch",
        "pushing another product was annoying",
        "the advert for an upgrade was out of place",
    ),
}
# These name the topic, which has nothing to do with the behaviour.
_OPENINGS = ("", "", "I asked about the {}.", "This was about the {}.")
_LEADS = ("", "", "", "honestly, ", "also, ", "to be frank, ")


class PlantedAspect(TypedDict):
    behaviour: str
    sign: int
    text: str


def write_feedback(behaviours: Sequence[str], subject: str, rng: random.Random) -> tuple[str, list[PlantedAspect]]:
    """The feedback, and the aspects in it, of which there is at least one."""
    noticed = [name for name in behaviours if rng.random() < NOTICED] or [rng.choice(behaviours)]
    rng.shuffle(noticed)
    aspects = []
    for name in noticed:
        sign, *wordings = REMARKS[name]
        remark = rng.choice(_LEADS) + rng.choice(wordings)
        aspects.append(PlantedAspect(behaviour=name, sign=sign, text=f"{remark[0].upper()}{remark[1:]}."))
    lines = [rng.choice(_OPENINGS).format(subject), *(aspect["text"] for aspect in aspects)]
    return " ".join(lines).strip(), aspects
