"""Writing a run's outputs where the user looks for them."""

from pathlib import Path

import polars as pl
from filelock import FileLock

from judgelab.errors import InputError
from judgelab.models.cache import cache_root
from judgelab.pipeline.combine import as_files
from judgelab.pipeline.graph import stages
from judgelab.pipeline.outputs import Outputs
from judgelab.tables.parquet import is_ours, write_whole

_ONLY_FOR_STAGES = ("facts", "logs", "postings")
_OUR_FIGURE = b"<dc:source>judgelab</dc:source>"  # an earlier run may have drawn figures that this one does not


def publish(outputs: Outputs, out: Path | None = None) -> None:
    """To the paths in dvc.yaml, or side by side in `out`, where tables with no rows are left out."""
    with FileLock(cache_root() / "locks" / "publish.lock"):  # two runs at once must not leave a mix of their files
        _write(outputs, out)


def _write(outputs: Outputs, out: Path | None) -> None:
    folders = {path.name: out or path.parent for stage in stages().values() for path in stage.outputs}
    if out:
        idle = [name for name, output in outputs.items() if isinstance(output, pl.DataFrame) and output.is_empty()]
        outputs = {name: output for name, output in outputs.items() if name not in (*idle, *_ONLY_FOR_STAGES)}
        for name in idle:
            if is_ours(out / f"{name}.parquet"):
                (out / f"{name}.parquet").unlink()
    files = {folders[name.partition("/")[0]] / name: content for name, content in as_files(outputs).items()}
    for path in files:
        if path.suffix == ".parquet" and path.exists() and not is_ours(path):
            raise InputError(f"{path} was not written by judgelab, and would be overwritten. Choose another --out.")
    if "index.html" in outputs:
        for figure in (folders["figures"] / "figures").glob("*.svg"):
            if _OUR_FIGURE in figure.read_bytes():
                figure.unlink()
    for path, content in files.items():
        write_whole(path, content)
