import json

import pytest


@pytest.fixture
def rows():
    """Two systems' answers to six questions."""
    return [
        {
            "question_id": f"{number:03}",
            "system": system,
            "question": f"Who built mill {number}?",
            "answer": f"{builder} built mill {number}.",
            "references": ["Ada"],
            "contexts": [f"Mill {number} is the work of Ada."],
            "judge": score,
        }
        for number in range(6)
        for system, builder, score in (("secret_alpha", "Ada", 0.9731), ("secret_beta", "Bo", 0.0269))
    ]


@pytest.fixture
def write_records(tmp_path, monkeypatch):
    """Writes records.jsonl in a new working directory."""
    monkeypatch.chdir(tmp_path)

    def write(rows):
        (tmp_path / "records.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "records.jsonl"

    return write


@pytest.fixture
def records(rows, write_records):
    return write_records(rows)
