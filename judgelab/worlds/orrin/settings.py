"""The knobs of Orrin's simulated assistants and judge. docs/worlds.md explains each key."""

from typing import Any, Literal

from judgelab.section import Probability, Section


class DeskKnobs(Section):
    accuracy: Probability = 0.66
    next_step: Probability = 0.8
    wordiness: Probability = 0.1
    spells_numbers: Probability = 0.0
    rewords: Probability = 0.0
    family: Literal["plain", "eager"] = "plain"


# A system's true pass rate is accuracy x next_step.
SYSTEMS: dict[str, dict[str, Any]] = {
    "alder": {},
    "birch": {"accuracy": 0.73, "next_step": 0.85, "wordiness": 0.3, "spells_numbers": 0.3, "rewords": 0.1},
    "cedar": {"accuracy": 0.5, "next_step": 0.9, "wordiness": 0.8, "rewords": 0.2, "family": "eager"},
    "dune": {"accuracy": 0.85, "next_step": 0.9, "wordiness": 0.2, "spells_numbers": 0.2, "rewords": 0.5},
}


class DeskProtocol(Section):
    """How the judge is asked whether a reply succeeds."""

    reference: bool = False
    checks_sums: Probability = 0.0
    criteria: Literal["each", "overall"] = "each"
    scale: Literal["binary", "ten_points"] = "binary"
