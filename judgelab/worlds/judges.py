"""Each world's simulated judge."""

from judgelab.worlds.judge import NoisyJudge
from judgelab.worlds.orrin.judge import OrrinJudge
from judgelab.worlds.varn.judge import VarnJudge

WORLD_JUDGES: dict[str, type[NoisyJudge]] = {"varn": VarnJudge, "orrin": OrrinJudge, "orrin_agents": OrrinJudge}
