import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from judgelab.rag.chunking import CHUNKERS, IndexSettings, chunk_documents, chunk_texts
from judgelab.tables.schemas import DOCUMENTS, conform


def chunks(text, **settings):
    documents = conform(pl.DataFrame({"doc_id": ["a"], "title": ["Title"], "text": [text]}), DOCUMENTS)
    return chunk_documents(documents, IndexSettings(**settings))


def bodies(text, **settings):
    return chunks(text, **settings)["body"].to_list()


def test_by_sentences():
    assert bodies("One is. Two is. Three is.") == ["One is. Two is.", "Three is."]


def test_by_size_overlaps_and_counts_unspaced_characters():
    assert bodies("a b c d e f.", chunk="size", size=4, overlap=1) == ["a b c d", "d e f."]
    assert bodies("a b c d", chunk="size", size=4, overlap=1) == ["a b c d"]
    assert bodies("一二三四五。", chunk="size", size=3, overlap=0) == ["一二三", "四五。"]


def test_by_heading_ignores_code_and_keeps_a_bare_heading_with_its_text():
    text = "# A\n## B\nb\n```\n# comment\n```\n## C\nc"
    assert bodies(text, chunk="heading") == ["# A\n## B\nb\n```\n# comment\n```", "## C\nc"]


def test_headers():
    assert chunk_texts(chunks("Text.")).to_list() == ["Title\nText."]
    assert chunk_texts(chunks("Text.", header="none")).to_list() == ["Text."]


@given(st.text("aB 。.\n#字", max_size=60), st.sampled_from(list(CHUNKERS)))
def test_chunks_are_spans_that_cover_the_document(text, how):
    covered = set()
    for start, end, body in chunks(text, chunk=how, size=3, overlap=1)["start", "end", "body"].iter_rows():
        assert text[start:end] == body
        covered |= set(range(start, end))
    assert all(character.isspace() or index in covered for index, character in enumerate(text))
