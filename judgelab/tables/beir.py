"""Recognising a BEIR folder."""

from pathlib import Path


def is_beir(path: Path) -> bool:
    return (path / "corpus.jsonl").is_file() and (path / "queries.jsonl").is_file()
