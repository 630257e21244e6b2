"""The judgelab command."""

from pathlib import Path
from typing import Annotated

import typer

from judgelab.cli import (
    auditing,
    deciding,
    estimating,
    fitting,
    inducing,
    labelling,
    questions,
    ranking,
    searching,
    studies,
    upkeep,
)
from judgelab.cli.examples import START, examples_of
from judgelab.core.errors import clear_errors, whole_process
from judgelab.core.paths import PARAMS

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
    fitting.fit,
    ranking.rank,
    deciding.compare,
    deciding.gate,
    questions.questions,
    searching.search,
    inducing.induce,
    upkeep.doctor,
    upkeep.cache,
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
