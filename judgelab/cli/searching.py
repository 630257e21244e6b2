"""The command that looks for a system's failures."""

from typing import Annotated

import typer

from judgelab.cli.options import AsJson, Overrides, show

REGIONS_SHOWN = 10


def search(
    overrides: Overrides = None,
    variant: Annotated[str | None, typer.Option(help="The system to search. By default, the baseline.")] = None,
    budget: Annotated[int, typer.Option(min=10, help="How many questions to ask.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Find where a system fails, and add those questions to the regression suite. Held-out ones are never asked."""
    from judgelab.core.printing import counted, interval, percent
    from judgelab.evalsets.search import SEARCH_LOG, read_findings
    from judgelab.evalsets.suites import SUITE
    from judgelab.graders.registry import get_metric
    from judgelab.pipeline.question_sets import search_study
    from judgelab.pipeline.study import Study

    added = search_study(Study.open(None, overrides), variant, budget)
    findings = read_findings()
    if as_json:
        show(findings, as_json)
        return
    whole, regions = findings.row(0, named=True), findings[1:]
    unscored = f"; {whole['unscored']:,} had no score" if whole["unscored"] else ""
    print(
        f"{whole['system']}: {counted(whole['failures'], 'failure')} of {get_metric(whole['metric']).label} found in "
        f"{counted(whole['asked'], 'question')}{unscored}. The search seeks them out, so that is no error rate.\n"
        f"Its error rate on the pool of {whole['questions']:,}, from the random first questions alone, is "
        f"{percent(whole['error_rate'])} (95% interval {interval(whole['lo'], whole['hi'])}).\n"
    )
    show(regions["slice", "topic", "questions", "asked", "failures"].head(REGIONS_SHOWN), as_json)
    print(f"\nAll that was asked is in {SEARCH_LOG}. Added {counted(added, 'question')} to {SUITE}.")
