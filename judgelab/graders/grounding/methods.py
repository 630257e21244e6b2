"""The groundedness graders that need no key. docs/groundedness.md compares them."""

from collections.abc import Sequence

from judgelab.graders.base import Record, Verdict
from judgelab.graders.grounding.calibration import load_fitted, record_digest, shipped
from judgelab.graders.grounding.findings import Method, examine
from judgelab.graders.settings import GroundingSettings


def grade(method: Method, records: Sequence[Record], settings: GroundingSettings) -> list[Verdict]:
    """A record whose label was fitted on is scored by the fold that left it out, so an audit on it stays honest."""
    if settings.fitted is None:
        return [shipped(method).verdict(found, settings) for found in examine(method, records, settings)]
    fitted = load_fitted(method, settings)
    held_out = fitted.held_out()
    return [
        held_out.get(record_digest(record), fitted.calibration).verdict(found, settings)
        for record, found in zip(records, examine(method, records, settings), strict=True)
    ]
