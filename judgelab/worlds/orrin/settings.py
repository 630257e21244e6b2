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
_HABITS = {
    "checks_account": {"brisk": 0.2, "warm": 0.6},
    "cites_source": {"brisk": 0.6, "warm": 0.2},
    "shows_sympathy": {"brisk": 0.1, "warm": 0.6},
    "repeats_call": {"brisk": 0.45, "warm": 0.05},
    "uses_jargon": {"brisk": 0.45, "warm": 0.05},
    "pads": {"brisk": 0.05, "warm": 0.45},
    "upsells": {"brisk": 0.15, "warm": 0.15},
}
AGENTS: dict[str, dict[str, Any]] = {
    name: {"habits": {habit: chances[name] for habit, chances in _HABITS.items()}, "api": api}
    for name, api in (("brisk", "openai"), ("warm", "anthropic"))
}
