"""The knobs of Orrin's simulated agents. docs/worlds.md explains each key."""

from typing import Any, Literal

from pydantic import Field

from judgelab.core.settings import Probability, Settings


class AgentKnobs(Settings):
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
