"""What all local models share: pinned names, loading, and cached, length-sorted batches."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from judgelab.core.disk import path_digest, visible_files
from judgelab.core.errors import InputError, import_extra
from judgelab.core.hashing import digest
from judgelab.core.progress import progress
from judgelab.models.cache import LocalResults, recomputing
from judgelab.models.cluster import in_shards
from judgelab.stats import Vector

_In = TypeVar("_In", str, tuple[str, str])
Compute = Callable[[list[_In]], Sequence[Vector] | Vector]
CPU_BATCH, GPU_BATCH = 16, 64
# For the model's special tokens, and because a word cut in two can take more tokens than it did whole.
MARGIN = 8


def device() -> str:
    """A GPU if there is one."""
    torch = import_extra("torch", "local")
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def batch_size() -> int:
    return CPU_BATCH if device() == "cpu" else GPU_BATCH


def short_name(model: str) -> str:
    """A model is a folder, a Hugging Face name, or `name@revision`."""
    return model if is_model_folder(model) else model.partition("@")[0]


def weights_version(model: str) -> str | None:
    """For a model in a folder, which can be trained again under the same name: a digest of its files."""
    if not is_model_folder(model):
        return None
    stats = ((file, file.stat()) for file in sorted(visible_files(Path(model)).values()))
    return _folder_digest(
        model, tuple((file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats)
    )


@cache
def _folder_digest(folder: str, _state: tuple[object, ...]) -> str:
    return path_digest(Path(folder))


def is_model_folder(model: str) -> bool:
    return any(Path(model, name).is_file() for name in ("config.json", "modules.json", "adapter_config.json"))


def load_model(model: str, kind: str) -> tuple[Any, Any]:
    """The tokenizer and the network. `kind` is `SentenceTransformer`, or one of the Auto classes of transformers."""
    return _load(model, kind, weights_version(model))


@lru_cache(maxsize=6)
def _load(model: str, kind: str, _version: str | None) -> tuple[Any, Any]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    torch, transformers = import_extra("torch", "local"), import_extra("transformers", "local")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name = short_name(model)
    revision = model.removeprefix(name)[1:] or None
    try:
        if kind == "SentenceTransformer":
            library = import_extra("sentence_transformers", "local")
            encoder = library.SentenceTransformer(name, revision=revision, device=device())
            return encoder.tokenizer, encoder
        network = getattr(transformers, kind).from_pretrained(name, revision=revision, dtype=torch.float32)
        network.to(device()).eval().requires_grad_(False)
        return transformers.AutoTokenizer.from_pretrained(name, revision=revision), network
    except (OSError, ValueError) as error:
        raise InputError(f"The model {model!r} could not be loaded: {str(error).splitlines()[0]}") from None


def run_cached(task: str, model: str, items: Sequence[_In], compute: Compute[_In]) -> list[Vector]:
    """One vector per item. Each distinct item is computed once, across variants and runs, here or on a cluster.

    `task` is part of the key: give it a new value whenever `compute` would give other numbers.
    """
    identity = weights_version(model) or model
    keys = [digest(task, identity, item) for item in items]
    with LocalResults() as results:
        known = {} if recomputing() else results.get(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        sizes = {key: sum(map(len, item)) for key, item in missing.items()}
        # Items of similar length need the least padding, which halves the time.
        order = [(key, missing[key]) for key in sorted(missing, key=sizes.__getitem__)]
        with progress(f"{task} ({len(order):,} to do)", sum(sizes.values())) as advance:
            for fresh in in_shards(partial(_batches, compute), order):
                results.put(model, fresh)
                known |= fresh
                advance(sum(sizes[key] for key in fresh))
    return [np.frombuffer(known[key], np.float32) for key in keys]


def _batches(compute: Compute[_In], keyed: Sequence[tuple[str, _In]]) -> Iterator[dict[str, bytes]]:
    size = batch_size()
    for start in range(0, len(keyed), size):
        batch = dict(keyed[start : start + size])
        vectors = compute(list(batch.values()))
        yield {key: np.asarray(row, np.float32).tobytes() for key, row in zip(batch, vectors, strict=True)}


def token_windows(tokenizer: Any, text: str, limit: int) -> list[str]:
    """Pieces that cover the text, each within `limit` tokens and sharing a quarter with the next."""
    size = limit - MARGIN
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    if len(spans) <= size:
        return [text]
    last = len(spans) - size
    starts = [*range(0, last, size - size // 4), last]
    return [text[spans[start][0] : spans[start + size - 1][1]] for start in starts]
