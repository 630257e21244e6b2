"""Writing a run's outputs where the user looks for them."""

from pathlib import Path

from judgelab.errors import InputError
from judgelab.pipeline.graph import stages
from judgelab.pipeline.stored import Stored
from judgelab.tables.batches import height
from judgelab.tables.parquet import is_ours, scan_table, write_whole

_ONLY_FOR_STAGES = ("facts.parquet", "logs.parquet", "postings.parquet")
_OUR_PAGE = " · judgelab</title>".encode()
_OUR_FIGURE = b"<dc:source>judgelab</dc:source>"  # an earlier run may have drawn figures that this one does not


def refuse_to_replace(path: Path) -> None:
    """A table or a page that is the user's own."""
    is_ours_by_kind = {".parquet": is_ours, ".html": lambda page: _OUR_PAGE in page.read_bytes()}
    if path.suffix in is_ours_by_kind and path.exists() and not is_ours_by_kind[path.suffix](path):
        raise InputError(f"{path} was not written by judgelab, and would be overwritten. Choose another --out.")


def publish(outputs: Stored, out: Path | None = None) -> None:
    """To the paths in dvc.yaml, or side by side in `out`, where tables with no rows are left out."""
    folders = {path.name: out or path.parent for stage in stages().values() for path in stage.outputs}
    sources = outputs.files
    if out:
        idle = [name for name, path in sources.items() if path.suffix == ".parquet" and not height(scan_table(path))]
        sources = {name: path for name, path in sources.items() if name not in (*idle, *_ONLY_FOR_STAGES)}
        for name in idle:
            if is_ours(out / name):
                (out / name).unlink()
    files = {folders[name.partition("/")[0]] / name: source for name, source in sources.items()}
    for path in files:
        refuse_to_replace(path)
    if "index.html" in sources:
        for figure in (folders["figures"] / "figures").glob("*.svg"):
            if _OUR_FIGURE in figure.read_bytes():
                figure.unlink()
    for path, source in files.items():
        write_whole(path, source)
