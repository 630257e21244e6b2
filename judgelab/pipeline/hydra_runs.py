"""`judgelab run`: Hydra composes params.yaml with overlays and overrides, and launches the jobs of a sweep."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.utils import JobReturn
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from judgelab.errors import InputError, did_you_mean, import_extra
from judgelab.models.cache import cache_root
from judgelab.pipeline.config import Config, Values, Variant, differences, flattened, merged, nested, parse_config
from judgelab.pipeline.launch import Launch, launching
from judgelab.progress import say
from judgelab.section import known_keys, read_yaml
from judgelab.study import TEMPLATE, conf_files, study_file

GROUPS = ("world", "retrieve", "generate", "judge", "experiment")
_OPEN_SECTIONS = (
    "hydra",
    "variants",
    "world.columns",
    "questions.columns",
    "labels.columns",
    "app.headers_env",
    "judge.custom.headers_env",
    "arena.judge.headers_env",
)
_NOT_SWEPT = ("hydra", *(Config.model_fields.keys() - Variant.model_fields.keys() - {"variants"}))
_SOURCE = "the command line"


def compose_config(base: Config, overrides: Sequence[str]) -> Config:
    """The base with overlays and overrides. Variants that those define replace the base's own."""
    with _hydra(base):
        parsed = _parse(overrides)
        if swept := next((override for override in parsed if override.is_sweep_override()), None):
            raise InputError(f"{swept.input_line} has several values. Add -m to sweep them, or write a list as [a,b].")
        config = _to_config(compose("config", _lines(parsed)))
    if config.variants:
        return config
    for name, own in (base.variants or {}).items():
        for key in dict(flattened(nested(own or {}))).keys() & {override.key_or_group for override in parsed}:
            say(f"Variant {name} sets {key} itself, and keeps its own value. Add -m to run without the variants.")
    return config.model_copy(update={"variants": base.variants})


def sweep(base: Config, overrides: Sequence[str], work: Callable[[Config], None] | None = None) -> Config:
    """Launch `work`, if any, on each job's config, and return one config that has every job as a variant."""
    with _hydra(base):
        parsed = [override for override in _parse(overrides) if work or not override.is_hydra_override()]
        lines = [*_swept_by_overlays(parsed), *parsed]
        swept = list(dict.fromkeys(override.key_or_group for override in lines if override.is_sweep_override()))
        for key in swept:
            if key.startswith(_NOT_SWEPT):
                raise InputError(f"{key} cannot be swept: all variants of one leaderboard share it.")
        done = _launch(parsed, work)
    for job in done:
        if isinstance(job.return_value, Exception):
            raise job.return_value
    return _as_variants([(_job_name(job.overrides or (), swept), job.return_value) for job in done], base, swept)


def _swept_by_overlays(parsed: Sequence[Override]) -> list[Override]:
    """An overlay may carry a sweep of its own, as hydra.sweeper.params."""
    fixed = [override for override in parsed if not override.is_sweep_override()]
    params = compose("config", _lines(fixed), return_hydra_config=True).hydra.sweeper.get("params") or {}
    return _parse([f"{key}={values}" for key, values in params.items()])


def _launch(parsed: Sequence[Override], work: Callable[[Config], None] | None) -> list[JobReturn]:
    def job(composed: DictConfig) -> Values:
        config = _to_config(composed)
        if work:
            work(config)
        return config.model_dump()

    hydra = GlobalHydra.instance().hydra
    assert hydra is not None
    where = [override for override in parsed if override.key_or_group.startswith(("hydra", "cluster"))]
    settings = compose("config", _lines(where), return_hydra_config=True)
    launcher: Any = OmegaConf.to_container(settings.hydra.launcher)
    with (
        tempfile.TemporaryDirectory(prefix="sweep-", dir=cache_root(), ignore_cleanup_errors=True) as scratch,
        launching(launcher, settings.cluster.address),
    ):
        launch = Launch(Path(scratch))
        folder = QuotedString(scratch, Quote.single).with_quotes()
        batches = hydra.multirun(
            "config",
            lambda composed: launch.attempt(partial(job, composed)),
            [*_lines(parsed), "hydra.mode=MULTIRUN", f"hydra.sweep.dir={folder}"],
            with_log_configuration=False,
        )
    return [done for batch in batches for done in batch]


def _as_variants(jobs: list[tuple[str, Values]], base: Config, swept: list[str]) -> Config:
    """What all jobs agree on becomes the base, and the rest each job's overrides."""
    first, before = jobs[0][1], dict(flattened(base.model_dump()))
    varying = {key for _, values in jobs for key in differences(first, values)} | set(swept)
    common = merged(first, nested({key: before[key] for key in varying if key in before and "variants" not in key}))
    common["variants"] = None
    variants = {}
    for name, values in jobs:
        own = nested(differences(common, {**values, "variants": None}))
        for inner, overrides in (values["variants"] or {"": {}}).items():
            variants[" ".join(filter(None, [name, inner])) or "baseline"] = merged(own, nested(overrides or {}))
    return parse_config({**common, "variants": variants}, _SOURCE)


def _job_name(overrides: Sequence[str], swept: list[str]) -> str:
    """Such as `method=dense k=3`. A key keeps its section only where two swept keys end alike."""
    ends = [key.rpartition(".")[2] for key in swept]
    names = {key: end if ends.count(end) == 1 else key for key, end in zip(swept, ends, strict=True)}
    pairs = (line.lstrip("+").partition("=") for line in overrides)
    return " ".join(f"{names[key]}={value}" for key, _, value in pairs if key in names)


@contextmanager
def _hydra(base: Config) -> Iterator[None]:
    ConfigStore.instance().store("params", {**base.model_dump(), "variants": {}})
    entry = study_file("conf/config.yaml")
    is_ours = "params" in read_yaml(entry).get("defaults", [])  # another project's Hydra config may lie here
    try:
        with initialize_config_dir(
            str((entry.parent if is_ours else TEMPLATE / "conf").absolute()), version_base="1.3"
        ):
            # Overlays that this release ships are found after the study's own.
            GlobalHydra.instance().config_loader().get_search_path().append("judgelab", f"file://{TEMPLATE / 'conf'}")
            yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(str(error).strip().split("\n\n")[0]) from None


def _parse(overrides: Sequence[str]) -> list[Override]:
    parsed = []
    for line in overrides:
        key, equals, value = line.partition("=")
        _check(key.lstrip("+~"), equals, value)
        try:
            parsed += OverridesParser.create().parse_overrides([line])
        except HydraException:
            # Hydra's grammar has no place for such values as a path in Chinese, or a URL with a query.
            quoted = value.replace("'", "\\'")
            parsed += OverridesParser.create().parse_overrides([f"{key}='{quoted}'"])
    return parsed


def _check(key: str, equals: str, value: str) -> None:
    if not equals:
        raise InputError(f"{key!r} is not a setting. Write key=value, such as retrieve.k=5.")
    if not key.isascii() or " " in key:
        raise InputError(f"The command line cannot take the key {key!r}. Write such a name in params.yaml.")
    if "${" in value:
        raise InputError(f"The value of {key} holds '${{', which is never resolved. Write the value itself.")
    if key == "hydra/launcher" and value in ("ray", "joblib"):
        import_extra(f"hydra_plugins.hydra_{value}_launcher", "ray")
    keys = {*known_keys(Config), *GROUPS}
    if key not in keys and not key.startswith(_OPEN_SECTIONS):
        raise InputError(f"unknown key {key!r}. {did_you_mean(key, keys)}")
    if key in GROUPS and "(" not in value:
        overlays = [file.stem for file in conf_files(f"{key}/*.yaml")]
        for name in value.split(","):
            if name not in overlays:
                raise InputError(f"conf/{key}/{name}.yaml does not exist. {did_you_mean(name, overlays)}")


def _lines(parsed: Sequence[Override]) -> list[str]:
    """Keys under an open section, such as a new variant's, need no + in front."""
    lines = [str(override.input_line) for override in parsed]
    return [f"++{line}" if line.startswith(_OPEN_SECTIONS[1:]) else line for line in lines]


def _to_config(composed: DictConfig) -> Config:
    values: Any = OmegaConf.to_container(composed, resolve=False)
    return parse_config(values, _SOURCE)
