"""A toy application: it answers with the handbook's paragraph that shares most words with the question."""

from pathlib import Path

PAGES = sorted((Path(__file__).parent / "handbook").glob("*.md"))
PARAGRAPHS = [{"doc_id": page.name, "text": text} for page in PAGES for text in page.read_text().split("\n\n")]


def answer(question: str) -> dict[str, object]:
    asked = set(question.lower().strip("?").split())
    best = max(PARAGRAPHS, key=lambda paragraph: len(asked & set(paragraph["text"].lower().split())))
    return {"answer": best["text"], "contexts": [best]}
