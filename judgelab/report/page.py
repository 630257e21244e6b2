"""From sections to the files of a report. A page is one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from judgelab.core.printing import Grid, Theirs, as_text, counted
from judgelab.graders.registry import get_metric
from judgelab.report.blocks import Blocks, Finding, Plot
from judgelab.report.charts import to_svg
from judgelab.report.section import Report, all_sections, is_figure_name

_TEMPLATES = Path(__file__).parent / "templates"
_NO_SCORES = Finding("How good is it?", "Nothing could be scored", "Every row failed; the causes are listed below.")


def report_files(report: Report, text_only: bool = False) -> dict[str, bytes]:
    """answer.txt, which is the first screen as text, index.html and the figures."""
    sections = all_sections()
    first_screen = [item for section in sections.values() for item in section.first_screen(report)]
    findings = [item for item in first_screen if isinstance(item, Finding)]
    notes = [item for item in first_screen if isinstance(item, str)]
    tables = [item for item in first_screen if isinstance(item, Grid)]
    if report.board[0]["estimate"] is None:
        findings = [_NO_SCORES]
    lines = [f"{finding.headline}. {finding.detail}" for finding in findings] + notes
    files = {"answer.txt": as_text([*tables, "\n".join(lines)]).encode()}
    if text_only:
        return files
    title = report.settings.title or report.info.source
    subtitle = f"{counted(len(report.ranked), 'system')} on {counted(report.question_count, 'question')}"
    body = {name: section.build(report) for name, section in sections.items()}
    files["index.html"], figures = render_page(title, subtitle, findings, notes, body)
    for name, svg in figures.items():
        if not is_figure_name(name):
            raise ValueError(f"The plot {name!r} is missing from its section's `figures`.")
        files[f"figures/{name}.svg"] = svg
    return files


def render_page(
    title: str, subtitle: str, findings: Sequence[Finding], notes: list[str], body: Mapping[str, Blocks]
) -> tuple[bytes, dict[str, bytes]]:
    """The page, and each of its plots as SVG. `body` holds each section's blocks, by anchor."""
    figures = {}

    def image(plot: Plot) -> str:
        # As an image, a figure can run no script, whatever a label holds.
        figures[plot.name] = to_svg(plot.draw)
        return f"data:image/svg+xml;base64,{b64encode(figures[plot.name]).decode()}"

    loader = FileSystemLoader(_TEMPLATES)
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    jinja.filters["kind"] = lambda block: type(block).__name__
    jinja.tests["theirs"] = lambda cell: isinstance(cell, Theirs)
    script = (_TEMPLATES / "explorer.js").read_text(encoding="utf-8")
    jinja.globals.update(
        counted=counted,
        metric=get_metric,
        image=image,
        layout=lambda block: jinja.get_template(block.template).render(block.values),
        versions=[f"{package} {version(package)}" for package in ("judgelab", "polars", "numpy")],
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    sections = {anchor: list(blocks) for anchor, blocks in body.items()}
    values = {"title": title, "subtitle": subtitle, "findings": findings, "notes": notes, "sections": sections}
    return jinja.get_template("page.html").render(values).lstrip().encode(), figures
