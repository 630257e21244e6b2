import polars as pl
import pytest

from judgelab.tables.schemas import RECORDS, conform


@pytest.fixture
def records_of():
    """Records from each system's answers, in the order of the questions."""

    def build(answers, **columns):
        rows = [
            {"system": system, "question_id": f"q{number}", "question": f"Question {number}?", "answer": answer}
            | {"trial": 0, "status": "ok" if answer is not None else "timeout", **columns}
            for system, texts in answers.items()
            for number, answer in enumerate(texts)
        ]
        return conform(pl.DataFrame(rows, infer_schema_length=None), RECORDS)

    return build
