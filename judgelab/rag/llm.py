"""The steps of a RAG application that a language model does: answering, rewriting queries, and chunk contexts."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from judgelab.core.errors import InputError
from judgelab.core.paths import conf_file
from judgelab.core.statuses import DRY_RUN
from judgelab.models.endpoint.client import complete, stop_on_outage, tolerate_failures
from judgelab.models.endpoint.messages import Reply, Request
from judgelab.models.endpoint.settings import EndpointSettings
from judgelab.rag.generation import Answer, GenerateSettings, Passage, Prompt
from judgelab.tables.files import read_text
from judgelab.text.words import sentences

DOCUMENT_CHARACTERS = 12_000  # how much of a long document is shown with each of its chunks
MOST_SUBQUESTIONS = 4
MAX_FAILED_SHARE = 0.5


def prompt_file(prompt: str) -> Path:
    """A prompt is the NAME of conf/prompts/NAME.md, or the path of a file."""
    return Path(prompt) if Path(prompt).is_file() else conf_file(f"prompts/{prompt.removesuffix('.md')}.md")


def read_prompt(prompt: str, needs: str = "question") -> str:
    path = prompt_file(prompt)
    template = read_text(path)
    if f"{{{needs}}}" not in template:
        raise InputError(f"{path} has no {{{needs}}} placeholder, so the model would never see the {needs}.")
    return template


def fill(template: str, **values: str) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


def write_answers(prompts: Sequence[Prompt], settings: GenerateSettings, seed: int) -> list[Answer]:
    template = read_prompt(settings.prompt)
    requests = [
        Request("", fill(template, question=p.question, contexts=_listed(p.passages)), trial=p.trial, seed=seed)
        for p in prompts
    ]
    return list(map(_answer, prompts, complete(requests, settings, "generate")))


def rewrite_questions(questions: Sequence[str], how: str, settings: EndpointSettings, seed: int) -> list[list[str]]:
    """Each question, followed by a passage that might answer it (HyDE; Gao et al. 2023) or by its sub-questions."""
    template = read_prompt(how)
    requests = [Request("", fill(template, question=question), seed=seed) for question in questions]
    queries = []
    for question, text in zip(questions, _texts(requests, settings, how), strict=True):
        lines = [re.sub(r"^\s*(?:[-*•]|\d+[.)])\s*", "", line) for line in text.splitlines() if line.strip()]
        queries.append([question, *filter(None, [text] if how == "hyde" else lines[:MOST_SUBQUESTIONS])])
    return queries


def context_headers(chunks: pl.DataFrame, documents: pl.DataFrame, settings: EndpointSettings, seed: int) -> pl.Series:
    """For each chunk, its title and a line that situates it in its document (contextual retrieval)."""
    template = read_prompt("chunk_context", needs="chunk")
    texts = dict(documents.select("doc_id", "text").iter_rows())
    requests = []
    for doc_id, start, title, body in chunks.select("doc_id", "start", "header", "body").iter_rows():
        shown = texts[doc_id][around(texts[doc_id], start)]
        requests.append(Request("", fill(template, document=f"{title or ''}\n{shown}", chunk=body), seed=seed))
    lines = [" ".join(text.split()) for text in _texts(requests, settings, "chunk context")]
    headers = [": ".join(filter(None, parts)) or None for parts in zip(chunks["header"], lines, strict=True)]
    return pl.Series("header", headers, pl.String)


def around(document: str, position: int) -> slice:
    """As much of a long document as a model is shown."""
    first = max(min(position - DOCUMENT_CHARACTERS // 2, len(document) - DOCUMENT_CHARACTERS), 0)
    return slice(first, min(first + DOCUMENT_CHARACTERS, len(document)))


def _listed(passages: Sequence[Passage]) -> str:
    return "\n\n".join(
        f"[{number}]{f' ({passage.date})' if passage.date else ''} {passage.text}"
        for number, passage in enumerate(passages, 1)
    )


def _answer(prompt: Prompt, reply: Reply) -> Answer:
    if reply.status == DRY_RUN:
        # The judge's calls are counted on a placeholder of a typical length.
        return Answer(" ".join([f"About {prompt.question}", *sentences(_listed(prompt.passages))[:2]]))
    text, error = (reply.value, None) if reply.ok else (None, reply.text)
    return Answer(text, reply.status, error, None, reply.input_tokens, reply.output_tokens, reply.seconds)


def _texts(requests: list[Request], settings: EndpointSettings, label: str) -> list[str]:
    """Each reply's text, or nothing where the model will never give one."""
    replies = complete(requests, settings, label)
    stop_on_outage(replies, label)
    tolerate_failures(replies, label, MAX_FAILED_SHARE)
    return [reply.value if reply.ok else "" for reply in replies]
