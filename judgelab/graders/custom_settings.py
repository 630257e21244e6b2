"""Settings of the user's own judge."""

from pydantic import field_validator

from judgelab.models.target_settings import TargetSettings


class CustomJudgeSettings(TargetSettings):
    scale: tuple[float, float] = (0.0, 1.0)  # its worst and its best score

    @field_validator("scale")
    @classmethod
    def _has_width(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] == scale[1]:
            raise ValueError("must give the worst score and then the best, such as [1, 5]")
        return scale
