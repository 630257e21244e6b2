"""The labelling page's server. It listens on loopback alone, and answers only its own page."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from judgelab.core.errors import InputError
from judgelab.labelling.store import latest_labels, save_labels
from judgelab.labelling.task import Item, Task, annotator_name

MOST_BYTES = 1_000_000

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/outbox.js": ("outbox.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, as the end of an SSH tunnel has its own


class _Submission(BaseModel):
    item: str
    annotator: str = Field(pattern=r"\S")
    value: float | None = Field(ge=0, le=1)
    reason: str = ""
    time: AwareDatetime  # of the key press, so that a label that arrives late cannot undo a later one


class _Refusal(Exception):
    """Its arguments are a status and a sentence."""


class LabelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, task: Task, labels: Path, port: int) -> None:
        self.task, self.labels, self.queue = task, labels, task.queue()
        latest_labels(labels)  # a fault in the file is reported before anyone starts work
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def session(self, annotator: str) -> object:
        """The criterion, the queue, and this annotator's labels alone."""
        criterion, name = self.task.criterion, annotator_name(annotator)
        own = {
            tuple(filter(None, (label.record_hash, label.other_hash))): label
            for label in latest_labels(self.labels, criterion)
            if (label.annotator, label.metric, label.scale) == (name, criterion.metric, criterion.scale)
        }
        found = ((key, own.get(self.task.items[key])) for key in self.queue)
        labels = {
            key: label.model_dump(mode="json", include={"value", "reason", "time"}) for key, label in found if label
        }
        asked = {**asdict(criterion), "lead": criterion.lead, "legend": criterion.legend}
        return {**asked, "annotator": name, "now": datetime.now(UTC).isoformat(), "queue": self.queue, "labels": labels}


class _Handler(BaseHTTPRequestHandler):
    server: LabelServer
    timeout = 30

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, format: str, *args: object) -> None:
        """A line for each key press would bury the page's address."""

    def _get(self) -> object:
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if url.path == "/api/session":
            return self.server.session(query.get("annotator", ""))
        if url.path == "/api/item":
            return self.server.task.shown(self._item(query.get("id", "")))
        raise _Refusal(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _post(self) -> object:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES:
            raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The label is too long.")
        body = self.rfile.read(int(length))
        # No form on another site can send JSON without asking first, and asking is refused.
        if self.path != "/api/label" or self.headers.get_content_type() != "application/json":
            raise _Refusal(HTTPStatus.BAD_REQUEST, "Labels are sent to /api/label, as JSON.")
        try:
            sent = _Submission.model_validate_json(body)
        except ValidationError:
            raise _Refusal(HTTPStatus.BAD_REQUEST, "A label needs an item, an annotator, a value and a time.") from None
        label = self.server.task.label(self._item(sent.item), sent.value, sent.reason, sent.annotator)
        save_labels([label.model_copy(update={"time": sent.time})], self.server.labels)
        return {}

    def _item(self, key: str) -> Item:
        if key not in self.server.task.items:
            raise _Refusal(HTTPStatus.CONFLICT, "The server now has other answers, or another metric. Reload the page.")
        return self.server.task.items[key]

    def _answer(self, respond: Callable[[], object]) -> None:
        host, file = self.headers.get("Host", ""), _FILES.get(self.path.partition("?")[0])
        foreign = self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not file
        if not _LOOPBACK.fullmatch(host) or self.headers.get("Origin") not in (None, f"http://{host}") or foreign:
            self._send_json(HTTPStatus.FORBIDDEN, {"error": "Only the labelling page itself is answered."})
        elif file:
            self._send(HTTPStatus.OK, (Path(__file__).parent / file[0]).read_bytes(), file[1])
        else:
            self._send_json(*_outcome(respond))

    def _send_json(self, status: HTTPStatus, value: object) -> None:
        self._send(status, json.dumps(value).encode(), "application/json")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        headers = {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


def _outcome(respond: Callable[[], object]) -> tuple[HTTPStatus, object]:
    try:
        return HTTPStatus.OK, respond()
    except _Refusal as refusal:
        return refusal.args[0], {"error": refusal.args[1]}
    except InputError as error:
        return HTTPStatus.INTERNAL_SERVER_ERROR, {"error": str(error)}
    except OSError as error:
        return HTTPStatus.INTERNAL_SERVER_ERROR, {"error": f"The labels file cannot be used: {error.strerror}."}
