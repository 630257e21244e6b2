"""The knobs of Orrin's simulated assistants and judge. docs/worlds.md explains each key."""

from typing import Any, Literal

from pydantic import Field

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


class AgentKnobs(Section):
    faults: Probability = 0.3  # of a planted tool fault, of any class
    next_step: Probability = 0.85
    habits: dict[str, Probability] = Field(default_factory=dict)  # the chance of each; docs/agents.md lists them
    api: Literal["openai", "anthropic"] = "openai"  # the shape of its messages


# Two versions that succeed equally often, and behave differently.
AGENTS: dict[str, dict[str, Any]] = {
    "brisk": {
        "habits": {
            "checks_account": 0.2,
            "cites_source": 0.6,
            "shows_sympathy": 0.1,
            "repeats_call": 0.45,
            "uses_jargon": 0.45,
            "pads": 0.05,
            "upsells": 0.15,
        }
    },
    "warm": {
        "habits": {
            "checks_account": 0.6,
            "cites_source": 0.2,
            "shows_sympathy": 0.6,
            "repeats_call": 0.05,
            "uses_jargon": 0.05,
            "pads": 0.45,
            "upsells": 0.15,
        },
        "api": "anthropic",
    },
}
