"""The title, date and text of one text, Markdown, HTML or PDF file."""

import logging
import re
from html.parser import HTMLParser
from pathlib import Path

from judgelab.core.errors import InputError, import_extra
from judgelab.tables.files import read_text
from judgelab.tables.registry import Page, PageFormat

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=\s*(?:#.*\n\s*)*[\w-]+:)((?s:.*?))\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^#{1,6}[ \t]+(\S.*)|\A\s*(\S.*)\n={3,}[ \t]*$", re.MULTILINE)

_HIDDEN = {"script", "style", "noscript", "template", "svg", "nav"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "pre", "hr", "body"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "caption", "figure", "figcaption", "details", "summary"),
}
_DATE_METAS = {"date", "dc.date", "dcterms.date", "article:published_time", "datepublished"}


def read_markdown(path: Path) -> Page:
    text = read_text(path)
    fields: dict[str, str] = {}
    if front := _FRONT_MATTER.match(text):
        fields, text = _front_matter(front[1]), text[front.end() :].strip()
    return {"title": fields.get("title") or _first_heading(text), "date": fields.get("date"), "text": text}


def _front_matter(block: str) -> dict[str, str]:
    """Only the title and date lines are parsed, so that a site generator's own syntax in other lines does no harm."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    fields = {}
    for key, value in re.findall(r"(?im)^(title|date):(.*(?:\n[ \t]+.*)*)", block):
        try:
            parsed = YAML(typ="base").load(f"key: {value}")["key"]
        except (YAMLError, RecursionError):
            parsed = value
        fields[key.lower()] = (parsed if isinstance(parsed, str) else value).strip()
    return fields


def _first_heading(text: str) -> str | None:
    heading = _HEADING.search(_FENCED.sub("", text))
    return (heading[1] or heading[2]).removesuffix(" #").strip() if heading else None


def read_html(path: Path) -> Page:
    parser = _Html()
    parser.feed(read_text(path))
    parser.close()
    parser.end_block()
    text = "\n\n".join(parser.blocks)
    return {"title": " ".join(parser.title.split()) or _first_heading(text), "date": parser.date, "text": text}


class _Html(HTMLParser):
    """Collects what a reader sees as blocks of Markdown."""

    def __init__(self) -> None:
        super().__init__()
        self.title = ""
        self.date: str | None = None
        self.blocks: list[str] = []
        self._pieces: list[str] = []
        self._marker = ""
        self._open = dict.fromkeys([*_HIDDEN, "title", "pre"], 0)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS:
            self.end_block()
            self._marker = _HEADINGS.get(tag, "- " if tag == "li" else self._marker)
        elif tag == "br":
            self._pieces.append(" " if self._marker.startswith("#") else "\n")
        elif tag in ("td", "th") and "".join(self._pieces).strip():
            self._pieces.append(" | ")
        elif tag == "meta" and any((value or "").lower() in _DATE_METAS for _, value in attrs):
            self.date = self.date or dict(attrs).get("content")
        if tag in self._open:
            self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.end_block()
            self._marker = ""
        if self._open.get(tag):
            self._open[tag] -= 1

    def handle_data(self, data: str) -> None:
        if any(self._open[tag] for tag in _HIDDEN):
            return
        if self._open["title"]:
            self.title += data
        else:
            self._pieces.append(data if self._open["pre"] else re.sub(r"\s+", " ", data))

    def end_block(self) -> None:
        text = "".join(self._pieces)
        if not self._open["pre"]:
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        if text.strip():
            self.blocks.append(self._marker + text.strip("\n"))
            self._marker = ""
        self._pieces = []


def read_pdf(path: Path) -> Page:
    pypdf = import_extra("pypdf", "pdf")
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pdf = pypdf.PdfReader(path)
        text = "\n\n".join(filter(None, (page.extract_text().strip() for page in pdf.pages)))
        title = pdf.metadata and pdf.metadata.title
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a PDF ({error}). Save it again, or move it away.") from None
    return {"title": str(title) if title else None, "text": text}


FORMATS = [
    PageFormat([".txt"], lambda path: {"text": read_text(path)}),
    PageFormat([".md", ".markdown"], read_markdown),
    PageFormat([".html", ".htm"], read_html),
    PageFormat([".pdf"], read_pdf),
]
