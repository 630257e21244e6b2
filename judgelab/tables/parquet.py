"""Writing files so that equal tables give equal bytes, and so that no reader sees half a file."""

import hashlib
import io
import secrets
from pathlib import Path

import polars as pl

FORMAT_VERSION = 1
DECIMALS = 6
_FORMAT_KEY = "judgelab.format"


def to_parquet(table: pl.DataFrame) -> bytes:
    """Row order is kept, so a stage must order its rows by its inputs alone."""
    buffer = io.BytesIO()
    # Sums differ in their last bits with the number of threads; adding 0 turns -0.0 into 0.0.
    steady = table.with_columns(pl.col(pl.Float64).round(DECIMALS) + 0.0).rechunk()
    steady.write_parquet(buffer, compression_level=1, metadata={_FORMAT_KEY: str(FORMAT_VERSION)})
    return buffer.getvalue()


def table_digest(table: pl.DataFrame) -> str:
    return hashlib.sha256(to_parquet(table)).hexdigest()[:32]


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not named by the process id, which threads, and machines that share a folder, can have in common.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_ours(path: Path) -> bool:
    try:
        return _FORMAT_KEY in pl.read_parquet_metadata(path)
    except (OSError, pl.exceptions.PolarsError):
        return False
