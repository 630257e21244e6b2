"""The judgelab command, and the examples that its --help shows."""

from pathlib import Path
from typing import Annotated

import typer

from judgelab.cli import (
    auditing,
    deciding,
    estimating,
    inducing,
    labelling,
    questions,
    studies,
)
from judgelab.core.errors import clear_errors, whole_process
from judgelab.core.paths import PARAMS

START = """\b
Start here:
  with documents   judgelab init study --documents docs/ && cd study && dvc repro
  with logs        judgelab score logs.csv --out report
  with verdicts    judgelab audit table.csv --judge judge --human human --out report

Exit status: 0 done, 1 a gate failed, 2 bad input or config, 3 stopped, or too many rows are unscored."""

USAGE_EXAMPLES = {
    "init": [
        "study --documents docs/ --questions questions.csv",
        "study --app app.py:answer --questions questions.csv",
    ],
    "run": ["retrieve.k=5 --out k5", "-m retrieve.k=1,3,5 retrieve.method=bm25,hybrid"],
    "score": [
        "logs.csv --column answer=reply",
        "logs.csv judge=lexical labels.columns.groundedness=human",
        "logs.csv judge.backend=llm judge.model=NAME judge.base_url=URL --dry-run",
    ],
    "sample": ["table.csv --judge judge -n 100 --out to_label.csv", "--width 0.1"],
    "label": ["--annotator ada", "report --metric groundedness --sheet labels.xlsx"],
    "audit": ["table.csv --judge judge --human ada --human ben --by system --out report"],
    "estimate": ["table.csv --judge judge --human human --by system"],
    "probe": ["logs.csv --metric correctness --judge my_judge.py:judge"],
    "fit": ["labelled.csv --human grounded"],
    "rank": ["battles.csv --style"],
    "compare": ["bm25 hybrid", "main --markdown", "--held-out"],
    "gate": ["--min correctness=0.8 --baseline origin/main", "after --baseline before --margin 0.02 --strict"],
    "questions": ["docs/ -n 300 --out questions.xlsx", "--check questions.csv"],
    "search": ["--variant hybrid --budget 300"],
    "induce": ["logs.csv --feedback comment", "logs.csv --rating stars"],
    "doctor": ["judge.model=NAME judge.base_url=http://localhost:11434/v1"],
    "cache": ["--prune --older-than 30"],
}


def examples_of(command: str) -> str:
    return "\n".join(["\b", "Examples:", *(f"  judgelab {command} {example}" for example in USAGE_EXAMPLES[command])])


app = typer.Typer(
    help="Evaluate RAG and LLM applications, to a leaderboard that can be trusted.",
    epilog=START,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can show local variables, and so keys
)
for command in (
    studies.init,
    studies.run,
    studies.score,
    estimating.sample,
    labelling.label,
    auditing.audit,
    estimating.estimate,
    auditing.probe,
    auditing.fit,
    deciding.rank,
    deciding.compare,
    deciding.gate,
    questions.questions,
    questions.search,
    inducing.induce,
    studies.doctor,
    studies.cache,
):
    # Left alone, Typer cuts a summary short, and ends a command on Ctrl-C without a word.
    summary = str(command.__doc__).partition("\n")[0]
    app.command(short_help=summary, epilog=examples_of(command.__name__))(clear_errors()(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"judgelab {version('judgelab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    if PARAMS.is_file():
        from judgelab.core.backups import protect_all

        protect_all(Path())


def main() -> None:
    with whole_process():
        app()
