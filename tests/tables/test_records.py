import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from judgelab.core.errors import InputError
from judgelab.tables.records import read_records
from judgelab.tables.schemas import RECORDS

CORE = ("question", "answer", "contexts")


def from_json(tmp_path, document):
    (tmp_path / "log.json").write_text(json.dumps(document))
    records = read_records(tmp_path / "log.json")
    records.write_parquet(tmp_path / "records.parquet")
    return records


@pytest.mark.parametrize("name", ["ragas_bom", "ragas_numpy_lists", "deepeval", "spreadsheet"])
def test_each_case_gives_the_clean_records(cases, name):
    clean = read_records(cases / "records_clean.jsonl")
    assert clean.schema == RECORDS
    assert clean["contexts"].list.len().to_list() == [2, 2, 2]
    assert_frame_equal(read_records(cases / f"records_{name}.csv").select(RECORDS.names()), clean)


def test_recorded_scores_keep_their_gaps(cases):
    assert read_records(cases / "records_ragas_bom.csv")["recorded_faithfulness"].to_list() == [1, None, None]


def test_repeats_are_trials_and_questions_pair_across_systems():
    said = [{"role": "user", "content": "Hi"}]
    frame = pl.DataFrame({"system": list("aaba"), "question": "Who?", "answer": "Ida", "history": [[], [], [], said]})
    records = read_records(frame)
    assert records["trial"].to_list() == [0, 1, 0, 0]
    assert records["question_id"].is_first_distinct().to_list() == [True, False, False, True]
    assert records["history"][3].to_list() == ["user: Hi"]


def test_a_blank_context_is_dropped_with_its_id_and_date():
    columns = {
        "contexts": [["a", " ", "c"], [""], ["d"]],
        "context_doc_ids": [["1", "2", "3", "4"], [], []],
        "context_dates": [["2001", "2002", None], [], []],
    }
    records = read_records(pl.DataFrame({"question": "q", "answer": "a", **columns}))
    assert records["contexts"].to_list() == [["a", "c"], [], ["d"]]
    assert records["context_dates"].to_list() == [["2001", None], [], []]
    assert [[span["doc_id"] for span in spans] for spans in records["retrieved"].to_list()] == [["1", "3", "4"], [], []]


def test_no_contexts_column_and_no_answer():
    records = read_records(pl.DataFrame({"question": ["q", "r"], "answer": [None, "None"], "status": [500, 200]}))
    assert records.select("contexts", "status", "source_status").rows() == [(None, "no_answer", 500), (None, "ok", 200)]
    assert_frame_equal(read_records(records), records)


def test_context_is_retrieved_text_except_in_deepeval():
    promptfoo = read_records(pl.DataFrame({"query": ["q"], "output": "a", "context": "x|y"}))
    deepeval = read_records(pl.DataFrame({"input": ["q"], "actual_output": "a", "context": "x|y"}))
    assert promptfoo["contexts"].to_list() == [["x|y"]]
    assert deepeval.select("contexts", "context").rows() == [(None, ["x", "y"])]


def test_one_reference_is_not_split():
    records = read_records(pl.DataFrame({"question": ["q"], "answer": 1702.0, "reference": "[1, 2]"}))
    assert records.select("answer", "references").rows() == [("1702", ["[1, 2]"])]


def test_the_users_mapping_comes_first():
    frame = pl.DataFrame({"Asked": ["q"], "answer": "Ida", "reply": "Olav"})
    records = read_records(frame, {"question": "Asked", "answer": "reply"})
    assert records.select("question", "answer", "source_answer").rows() == [("q", "Olav", "Ida")]
    with pytest.raises(InputError, match=r"columns are: asked, answer, reply.*--column question=THEIRS"):
        read_records(frame)
    with pytest.raises(InputError, match="Did you mean 'question'"):
        read_records(frame, {"questoin": "Asked"})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"contexts": ["[]", "['a', 'cut"]}, "row 1: contexts is .* cut short"),
        ({"trial": [1, 1]}, "row 1: trial 1 of 'q' for this system is a duplicate"),
        ({"trial": [0, 0.5]}, "row 1: trial must be a whole number"),
        ({"contexts": [["a", "b"]], "context_doc_ids": [["1"]]}, "context_doc_ids has 1 items for 2 contexts"),
    ],
)
def test_bad_records(columns, message):
    with pytest.raises(InputError, match=message):
        read_records(pl.DataFrame({"question": "q", "answer": "a", **columns}, strict=False))


def test_a_pandas_frame():
    columns = {"user_input": ["q", "r"], "response": [7, np.nan], "contexts": [np.array(["a", "b"]), "c"]}
    records = read_records(pd.DataFrame(columns, dtype=object, index=pd.Index(["007", "8"], name="question_id")))
    assert records.select("question_id", *CORE).rows() == [("007", "q", "7", ["a", "b"]), ("8", "r", None, ["c"])]


def test_a_deepeval_run(tmp_path):
    case = {"input": "q", "actualOutput": "a", "expectedOutput": "b", "retrievalContext": ["x|y"], "context": ["z"]}
    case["metricsData"] = [{"name": "Answer Relevancy", "score": 1}, {"name": "Tone [GEval]", "error": "timed out"}]
    records = from_json(tmp_path, {"testRunData": {"testCases": [case]}})
    assert records.select(*CORE, "references").rows() == [("q", "a", ["x|y"], ["b"])]
    assert records.select("recorded_answer_relevancy", "recorded_tone_geval").rows() == [(1, None)]


def test_promptfoo_results(tmp_path):
    asked = {"vars": {"query": "q", "context": "x"}, "provider": {"id": "ash"}}
    grading = {"pass": True, "score": 0.5, "componentResults": [{"assertion": {"type": "is-json"}, "score": 0}]}
    results = [
        asked | {"prompt": {"label": "Be brief"}, "response": {"output": "a"}, "gradingResult": grading},
        asked | {"prompt": {"label": "Be kind"}, "error": "timed out", "gradingResult": None},
    ]
    records = from_json(tmp_path, {"evalId": "e", "results": {"results": results}})
    assert records.select("system", *CORE, "recorded_is_json", "recorded_score", "recorded_pass").rows() == [
        ("ash, prompt 1", "q", "a", ["x"], 0, 0.5, 1),
        ("ash, prompt 2", "q", None, ["x"], None, None, None),
    ]


def test_an_inspect_log(tmp_path):
    messages = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": [{"text": "q"}]}]
    output = {"choices": [{"message": {"content": "a"}}]}
    samples = [
        {
            "id": 7,
            "epoch": at,
            "input": messages,
            "target": "b",
            "output": output,
            "scores": {"match": {"value": value}},
        }
        for at, value in enumerate(["C", "I", "P", "N", 0.25], start=1)
    ]
    records = from_json(tmp_path, {"eval": {"model": "ash"}, "samples": samples})
    first = records.select("system", "question_id", "trial", "history", "question", "answer", "references").row(0)
    assert first == ("ash", "7", 0, ["system: Be brief"], "q", "a", ["b"])
    assert records["recorded_match"].to_list() == [1, 0, 0.5, 0, 0.25]
    with pytest.raises(InputError, match=r"record 2: .* Inspect, but 'input' is missing"):
        from_json(tmp_path, {"samples": [samples[0], {"id": 1}]})


def test_trulens_records():
    columns = {"app_name": "bot", "app_version": "v2", "input": '"Caf\\u00e9?"', "output": '"a"'}
    records = read_records(pl.DataFrame(columns | {"Groundedness": [0.5, -1.0], "Tone": 1.0, "Tone_calls": "[]"}))
    assert records.select("system", "question", "answer", "recorded_tone").row(0) == ("bot v2", "Café?", "a", 1)
    assert records["recorded_groundedness"].to_list() == [0.5, None]


ROOT = {"input.value": '{"question": "q"}', "output.value": "a"}
NUMBERED = {
    "input.value": "rewritten",
    "retrieval.documents.10.document.content": "y",
    "retrieval.documents.2.document.content": "x",
}
LISTED = {"input.value": "rewritten", "retrieval.documents": [{"document.content": "x"}, {"document.content": "y"}]}


def otlp(attributes, **fields):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {"traceId": "t", "attributes": pairs, **fields}


@pytest.mark.parametrize(
    "document",
    [
        [{"trace_id": "t", "parent_id": "1", "attributes": NUMBERED}, {"trace_id": "t", "attributes": ROOT}],
        {"resourceSpans": [{"scopeSpans": [{"spans": [otlp(NUMBERED, parentSpanId="1"), otlp(ROOT)]}]}]},
        [LISTED | ROOT],
    ],
)
def test_a_trace_of_spans_is_one_record(tmp_path, document):
    assert from_json(tmp_path, document).select(CORE).rows() == [("q", "a", ["x", "y"])]


@pytest.mark.parametrize("container", ["csv", "parquet"])
def test_spans_exported_as_a_table(tmp_path, container):
    spans = pd.DataFrame([LISTED, ROOT]).add_prefix("attributes.")
    spans[["context.trace_id", "parent_id"]] = [["t", "1"], ["t", None]]
    getattr(spans, f"to_{container}")(tmp_path / f"spans.{container}")
    assert read_records(tmp_path / f"spans.{container}").select(CORE).rows() == [("q", "a", ["x", "y"])]


def test_public_records_open(public_data):
    for path in [*public_data.glob("groundedness/*.parquet"), public_data / "correctness" / "evouna_nq.parquet"]:
        kept = ["question_id", "system", "human"]
        assert_frame_equal(read_records(path).select(kept), pl.read_parquet(path, columns=kept))


def test_a_table_pasted_with_its_code_fence_has_no_extra_row(tmp_path):
    (tmp_path / "logs.csv").write_text("```csv\nquestion,answer\nWho?,Ida\nWhere?,Eskholm\n```\n")
    assert read_records(tmp_path / "logs.csv")["question"].to_list() == ["Who?", "Where?"]
