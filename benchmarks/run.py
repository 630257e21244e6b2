"""Time judgelab beside its peers, and print one table of ratios. docs/performance.md gives the method."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import time
from datetime import date

from benchmarks import endpoint, intervals, ranking, retrieval, sizes, startup
from benchmarks.measuring import ROOT

PARTS = {part.__name__.rpartition(".")[2]: part for part in (endpoint, intervals, ranking, retrieval, startup, sizes)}
PAGE = ROOT / "docs" / "performance.md"
BEGIN, END = "<!-- begin: python -m benchmarks.run --write -->", "<!-- end -->"
HEADER = ["work", "judgelab", "against", "ratio", "target", "met"]
LOOPBACK_ONLY = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(parts: list[str]):
    """Its lines, each as soon as it is measured."""
    load, started = os.getloadavg()[0], time.perf_counter()
    yield line(HEADER)
    yield line(["---"] * len(HEADER))
    for part in parts:
        yield from (line(row.cells()) for row in PARTS[part].rows())
    yield ""
    yield (
        f"One run of {time.perf_counter() - started:.0f} s on {date.today()}: {len(os.sched_getaffinity(0))} cores "
        f"({platform.machine()}), Python {platform.python_version()}. "
        f"The load average was {load:.1f} before it and {os.getloadavg()[0]:.1f} at its end."
    )


def write(lines: list[str]) -> None:
    before, rest = PAGE.read_text().split(BEGIN)
    PAGE.write_text("\n".join([before + BEGIN, *lines, END + rest.split(END)[1]]))


def install_and_isolate(parts: list[str]) -> int:
    """Install the peers while there is a network, then run again with none."""
    if not shutil.which("unshare") or subprocess.call([*LOOPBACK_ONLY, "true"]):
        sys.exit("The benchmarks run with no network, and for that need Linux with user namespaces, unshare and ip.")
    for peer in dict.fromkeys(peer for part in parts for peer in PARTS[part].PEERS):
        peer.install()
    return subprocess.call([*LOOPBACK_ONLY, sys.executable, "-m", "benchmarks.run", "--isolated", *sys.argv[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--write", action="store_true", help="replace the table in docs/performance.md")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is not a part. Choose from {', '.join(PARTS)}.")
    if options.write and options.parts:
        parser.error("--write takes no parts: the page shows one whole run.")
    parts = options.parts or list(PARTS)
    if not options.isolated:
        sys.exit(install_and_isolate(parts))
    lines = []
    for text in table(parts):
        print(text, flush=True)
        lines.append(text)
    if options.write:
        write(lines)


if __name__ == "__main__":
    main()
