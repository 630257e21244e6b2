import json

import polars as pl
import pytest

from judgelab.core.errors import InputError
from judgelab.tables.documents import read_documents
from judgelab.tables.questions import brings_questions, read_questions
from judgelab.tables.schemas import QUESTIONS
from judgelab.tables.splits import split_of
from judgelab.tables.trec import open_qrels, read_run

DOCUMENTS = pl.DataFrame({"doc_id": ["towns/eskholm.md", "towns/norvik.md"]})


def read(tmp_path, text, name="q.csv", **options):
    (tmp_path / name).write_text(text)
    return read_questions(tmp_path / name, **options)


def test_defaults(tmp_path):
    text = "question,answer,answerable,split,topic\nWho?,Ida,,Test,x\nWhy?,,,,y\nHow?,,No,validation,z\n"
    questions = read(tmp_path, text)
    assert questions.schema == {**QUESTIONS, "topic": pl.String}
    assert questions.select("references", "answerable", "slice", "split").rows() == [
        (["Ida"], True, "all", "held_out"),
        ([], None, "all", split_of("Why?")),
        ([], False, "all", "dev"),
    ]


def test_adding_questions_moves_no_id_or_split(tmp_path):
    asked = [f"Question {number}?" for number in range(2000)]
    many = read(tmp_path, "\n".join(["question", *asked]))
    assert read(tmp_path, "\n".join(["question", *asked[500:600]])).equals(many[500:600])
    assert (many["split"] == "held_out").mean() == pytest.approx(0.2, abs=0.03)


def test_a_trulens_golden_set(tmp_path):
    golden = [{"query": "Who?", "expected_response": "Ida", "expected_chunks": [{"text": "Ida is mayor."}]}]
    questions = read(tmp_path, json.dumps(golden), "q.json")
    assert questions.select("question", "references", "expected_chunks").rows() == [
        ("Who?", ["Ida"], ["Ida is mayor."])
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question_id,question\n1,Who?\n1,Why?\n", "row 3: the question_id '1' is a duplicate of the one in row 2"),
        ("question\nWho?\nWho? \n", "row 3: the question 'Who.' is a duplicate"),
        ("question_id,question\n1, \n", "row 2: question is blank"),
        ("question,gold_doc_ids\nWho?,norvik.md\n", "row 2: .*'norvik.md' names no .* mean 'towns/norvik.md'"),
        ("question,split\nWho?,tset\n", "row 2: split is 'tset'"),
        ("question,answerable\nWho?,maybe\n", "row 2: answerable is 'maybe'"),
        ('question,gold_doc_ids,gold_grades\nWho?,towns/norvik.md,"[1, 2]"\n', "row 2: gold_grades needs one"),
        ("question\n", "holds no questions"),
    ],
)
def test_bad_questions(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"q\.csv.*{message}"):
        read(tmp_path, text, documents=DOCUMENTS)


def test_squad(tmp_path):
    tarn, off_by_one = ({"text": "Tarn", "answer_start": start} for start in (20, 21))
    asked = [
        {"id": "a", "question": "On which river?", "answers": [tarn, tarn, off_by_one]},
        {"id": "b", "question": "Who rules?", "answers": [], "plausible_answers": [tarn], "is_impossible": True},
    ]
    paragraphs = [{"context": "Old.", "qas": []}, {"context": "Eskholm lies on the Tarn.", "qas": asked}]
    path = tmp_path / "squad.json"
    path.write_text(json.dumps({"data": [{"title": "Esk_Holm", "paragraphs": paragraphs}]}))
    documents = read_documents(path)
    assert brings_questions(path)
    assert documents.row(1) == ("Esk_Holm#1", "Esk Holm", None, "Eskholm lies on the Tarn.")
    span = {"doc_id": "Esk_Holm#1", "start": 20, "end": 24}
    assert read_questions(path, documents).drop("question", "split").rows() == [
        ("a", ["Tarn"], ["Esk_Holm#1"], [], [span], True, "which"),
        ("b", [], [], [], [], False, "unanswerable"),
    ]


def test_a_malformed_squad_file_names_the_question(tmp_path):
    paragraphs = [{"context": "Old.", "qas": [{"question": "Who?", "answers": []}, {"question": "Why?"}]}]
    with pytest.raises(InputError, match=r"question 2: .* SQuAD, but 'answers' is missing"):
        read(tmp_path, json.dumps({"data": [{"paragraphs": paragraphs}]}), "squad.json")


@pytest.fixture
def beir(tmp_path):
    pl.DataFrame({"_id": ["01", "d 2", "3"], "title": "", "text": "Old."}).write_ndjson(tmp_path / "corpus.jsonl")
    pl.DataFrame({"_id": ["1", "2", "3"], "text": ["A?", "B?", "C?"]}).write_ndjson(tmp_path / "queries.jsonl")
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels" / "dev.tsv").write_text("query-id\tcorpus-id\tscore\n2\td 2\t1\n")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "qrels"),
    [
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\t01\t2\n1\t3\t0\n3\tgone\t0\n"),
        ("qrels.test.txt", "1 0  01 2\n1\t0\t3\t0\n\n3 Q0 gone 0\n"),
    ],
)
def test_beir_keeps_judged_queries_of_the_test_split(beir, name, qrels):
    (beir / name).write_text(qrels)
    questions = read_questions(beir, read_documents(beir))
    assert brings_questions(beir)
    assert not brings_questions(beir / "corpus.jsonl")
    assert questions.select("question_id", "gold_doc_ids", "gold_grades").rows() == [("1", ["01"], [2]), ("3", [], [])]
    assert open_qrels(beir / name).frame.row(0) == ("1", "01", 2)


def test_beir_gold_errors_name_the_qrels_line(beir):
    assert read_questions(beir, read_documents(beir))["gold_doc_ids"].to_list() == [["d 2"]]
    with pytest.raises(InputError, match=r"dev\.tsv, line 2: the gold id 'd 2'"):
        read_questions(beir, DOCUMENTS)


def test_a_trec_run_is_ranked_by_score(tmp_path):
    (tmp_path / "run").write_text("1 Q0 a 1 0.5 bm25\n1 Q0 b 2 0.5 bm25\n1\tQ0\t007\t3\t9\tbm25\n")
    assert read_run(tmp_path / "run", pl.Series(["a", "b", "007"])) == {"1": ["007", "b", "a"]}
    with pytest.raises(InputError, match="line 3: '007' names no document"):
        read_run(tmp_path / "run", pl.Series(["a", "b", "7"]))
    with pytest.raises(InputError, match="line 1: expected 4 fields"):
        open_qrels(tmp_path / "run")


@pytest.mark.parametrize(
    ("name", "sizes"), [("qa/squad2_half_dev.json", (646, 6078, 2910)), ("retrieval/scifact", (5183, 300, 300))]
)
def test_public_sets(public_data, name, sizes):
    documents = read_documents(public_data / name)
    questions = read_questions(public_data / name, documents)
    assert (documents.height, questions.height, questions["answerable"].sum()) == sizes
