"""The labelling page's server. It listens on loopback alone, and answers only its own page."""

import json
import re
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from judgelab.core.errors import InputError
from judgelab.core.progress import say
from judgelab.labelling.store import latest_labels, save_labels
from judgelab.labelling.task import Task
from judgelab.tables.cells import name_key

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
_STALE = HTTPStatus.CONFLICT, "The server now has other answers, or another metric. Reload the page."
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, as the end of an SSH tunnel has its own


class _Submission(BaseModel):
    item: str
    annotator: str = Field(pattern=r"\S")
    value: float | None = Field(ge=0, le=1)
    reason: str = ""
    time: AwareDatetime  # of the key press, so that a label that arrives late cannot undo a later one


class LabelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, task: Task, labels: Path, port: int) -> None:
        self.task, self.labels, self.queue = task, labels, task.queue()
        latest_labels(labels)  # a fault in the file is reported before anyone starts work
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None

    def run(self, annotator: str | None) -> None:
        """Print the page's address, and serve until Ctrl-C."""
        metric = self.task.criterion.metric
        say(f"{len(self.queue):,} to label for {metric}. Each label is saved in {self.labels} at once.")
        say("Open this address in a browser. Ctrl-C stops the server.")
        query = f"?{urlencode({'annotator': annotator})}" if annotator else ""
        with self, suppress(KeyboardInterrupt):
            print(f"http://127.0.0.1:{self.server_port}/{query}", flush=True)
            self.serve_forever()

    def session(self, annotator: str) -> object:
        """The criterion, the queue, and this annotator's labels alone."""
        criterion, name = self.task.criterion, name_key(annotator)
        own = {
            tuple(filter(None, (label.record_hash, label.other_hash))): label
            for label in latest_labels(self.labels, criterion)
            if (label.annotator, label.metric, label.scale) == (name, criterion.metric, criterion.scale)
        }
        found = {key: own[self.task.items[key]] for key in self.queue if self.task.items[key] in own}
        labels = {key: one.model_dump(mode="json", include={"value", "reason", "time"}) for key, one in found.items()}
        asked = {**asdict(criterion), "lead": criterion.lead, "legend": criterion.legend}
        return {**asked, "annotator": name, "now": datetime.now(UTC).isoformat(), "queue": self.queue, "labels": labels}


class _Handler(BaseHTTPRequestHandler):
    server: LabelServer
    timeout = 30

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        host = self.headers.get("Host", "")
        foreign = self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and path not in _FILES
        if not _LOOPBACK.fullmatch(host) or self.headers.get("Origin") not in (None, f"http://{host}") or foreign:
            return self._send_json(HTTPStatus.FORBIDDEN, "Only the labelling page itself is answered.")
        if path in _FILES:
            name, kind = _FILES[path]
            return self._send(HTTPStatus.OK, (Path(__file__).parent / name).read_bytes(), kind)
        try:
            status, value = self._post() if self.command == "POST" else self._get(path, dict(parse_qsl(query)))
        except InputError as error:
            status, value = HTTPStatus.INTERNAL_SERVER_ERROR, str(error)
        except OSError as error:
            status, value = HTTPStatus.INTERNAL_SERVER_ERROR, f"The labels file cannot be used: {error.strerror}."
        return self._send_json(status, value)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """A line for each key press would bury the page's address."""

    def _get(self, path: str, query: dict[str, str]) -> tuple[HTTPStatus, object]:
        if path == "/api/session":
            return HTTPStatus.OK, self.server.session(query.get("annotator", ""))
        if path != "/api/item":
            return HTTPStatus.NOT_FOUND, "There is no such page."
        item = self.server.task.items.get(query.get("id", ""))
        return (HTTPStatus.OK, self.server.task.shown(item)) if item else _STALE

    def _post(self) -> tuple[HTTPStatus, object]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The label is too long."
        body = self.rfile.read(int(length))
        # No form on another site can send JSON without a CORS preflight, and that is refused.
        if self.path != "/api/label" or self.headers.get_content_type() != "application/json":
            return HTTPStatus.BAD_REQUEST, "Labels are sent to /api/label, as JSON."
        try:
            sent = _Submission.model_validate_json(body)
        except ValidationError:
            return HTTPStatus.BAD_REQUEST, "A label needs an item, an annotator, a value and a time."
        if not (item := self.server.task.items.get(sent.item)):
            return _STALE
        label = self.server.task.label(item, sent.value, sent.reason, sent.annotator)
        save_labels([label.model_copy(update={"time": sent.time})], self.server.labels)
        return HTTPStatus.OK, {}

    def _send_json(self, status: HTTPStatus, value: object) -> None:
        """With any status but OK, the value is the error's message."""
        content = value if status == HTTPStatus.OK else {"error": value}
        self._send(status, json.dumps(content).encode(), "application/json")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        headers = {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
