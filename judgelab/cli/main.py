"""The judgelab command."""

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
from judgelab.errors import clear_errors

app = typer.Typer(
    help="Evaluate RAG and LLM applications, to a leaderboard that can be trusted.",
    epilog="Exit status: 0 done, 1 a gate failed, 2 bad input or config, 3 stopped, or too many rows are unscored.",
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
    app.command(short_help=str(command.__doc__).partition("\n")[0])(clear_errors()(command))


def main() -> None:
    with clear_errors():
        app()
