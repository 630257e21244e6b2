"""The commands that look after endpoints and caches."""

from typing import Annotated

import typer

from judgelab.cli.options import Overrides
from judgelab.core.errors import InputError, RunStopped


def doctor(overrides: Overrides = None) -> None:
    """Try each endpoint that the study, or judge.base_url=URL judge.model=NAME, names. Makes a few small calls."""
    from judgelab.models.endpoint.doctor import ESSENTIAL, check_endpoint
    from judgelab.pipeline.resolve import chat_endpoints
    from judgelab.pipeline.study import Study

    endpoints = chat_endpoints(Study.open(None, overrides, required=False).config)
    if not endpoints:
        raise InputError("No endpoint is named. Try: judgelab doctor judge.base_url=URL judge.model=NAME")
    usable = True
    for endpoint in endpoints:
        print(f"{endpoint.model} at {endpoint.base_url}")
        for check, ok, detail in check_endpoint(endpoint):
            print(f"  {'ok' if ok else 'NO':<3}{check:<22}{detail}")
            usable &= ok or check not in ESSENTIAL
    if not usable:
        raise RunStopped("An endpoint cannot be used.")


def cache(
    prune: Annotated[bool, typer.Option("--prune", help="Delete what can be computed again for free.")] = False,
    paid: Annotated[bool, typer.Option("--paid", help="With --prune: delete paid calls too.")] = False,
    older_than: Annotated[float, typer.Option(metavar="DAYS", min=0, help="With --prune: keep newer entries.")] = 0,
    model: Annotated[str | None, typer.Option(help="With --prune: delete only this model's results.")] = None,
) -> None:
    """Show what the caches hold, or prune them. Paid calls are deleted only with --paid."""
    from judgelab.pipeline.store import describe_caches, prune_caches

    if prune:
        print(f"Deleted {prune_caches(older_than, model, paid):,} entries.")
    elif paid or older_than or model:
        raise InputError("--paid, --older-than and --model go with --prune.")
    print(describe_caches())
