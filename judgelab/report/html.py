"""What the pages share. Each is one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from judgelab.auditing.fitness import FIT, NEAR_THE_BAR, UNFIT, UNSURE
from judgelab.core import printing as wording
from judgelab.graders.registry import get_metric
from judgelab.tables.schemas import Row

_TEMPLATES = Path(__file__).parent / "templates"


class Finding(NamedTuple):
    question: str
    headline: str
    detail: str


def trust_headline(audit: Row) -> str:
    if NEAR_THE_BAR in audit["note"]:
        return "Too close to call"
    return {FIT: "Yes: it is fit", UNFIT: "No: it is unfit", UNSURE: "Too few labels to say"}[audit["verdict"]]


def render(template: str, figures: Mapping[str, bytes], **values: object) -> bytes:
    """`values` hold the first screen: `title`, `subtitle`, `findings` and `notes`."""
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.filters.update(
        percent=wording.percent, points=wording.points, metric_title=lambda name: get_metric(name).title
    )
    environment.globals.update(interval=wording.interval, counted=wording.counted, metric=get_metric)
    script = (_TEMPLATES / "explorer.js").read_text(encoding="utf-8")
    page = environment.get_template(template).render(
        # As images, figures can run no script, whatever a label holds.
        figures={name: f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for name, svg in figures.items()},
        versions=[f"{package} {version(package)}" for package in ("judgelab", "polars", "numpy")],
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        **values,
    )
    return page.lstrip().encode()
