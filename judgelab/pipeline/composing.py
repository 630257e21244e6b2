"""Hydra composes params.yaml with the overlays in conf/ and the overrides on the command line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from judgelab.core.errors import InputError, did_you_mean, import_extra
from judgelab.core.paths import TEMPLATE, conf_files, study_file
from judgelab.core.progress import say
from judgelab.core.settings import known_keys, read_yaml
from judgelab.pipeline import overrides as credentials
from judgelab.pipeline.config import Config, parse_config
from judgelab.pipeline.overrides import Values, flattened, nested
from judgelab.pipeline.portable import PATH_KEYS
from judgelab.pipeline.simulation import KNOBS

GROUPS = ("world", "retrieve", "generate", "judge", "experiment")
_OPEN_SECTIONS = (
    "hydra",
    "variants",
    "world.columns",
    "questions.columns",
    "labels.columns",
    "metrics.length_slopes",
    "app.headers_env",
    "judge.custom.headers_env",
    "arena.judge.headers_env",
    *(f"{section}.{key}" for section, keys in KNOBS.items() for key in keys),
)
SOURCE = "the command line"


def compose_config(base: Config, overrides: Sequence[str]) -> Config:
    """The base with overlays and overrides. Variants that those define replace the base's own."""
    with composing_on(base):
        parsed = parse_overrides(base, overrides)
        if swept := next((override for override in parsed if override.is_sweep_override()), None):
            raise InputError(f"{swept.input_line} has several values. Add -m to sweep them, or write a list as [a,b].")
        config = to_config(compose("config", lines_of(parsed)))
    if config.variants:
        return config
    for name, own in (base.variants or {}).items():
        for key in dict(flattened(nested(own or {}))).keys() & {override.key_or_group for override in parsed}:
            say(f"Variant {name} sets {key} itself, and keeps its own value. Add -m to run without the variants.")
    return config.model_copy(update={"variants": _variants_under(config, base)})


def _variants_under(config: Config, base: Config) -> Values | None:
    """The base's variants, without any credential of theirs whose address the command line has changed."""
    variants = {name: nested(own or {}) for name, own in (base.variants or {}).items()}
    tagged = credentials.tagged({**base.model_dump(), "variants": variants})["variants"]
    kept: Values = credentials.untagged({**config.model_dump(), "variants": tagged})["variants"]
    return base.variants if kept == variants else kept


@contextmanager
def composing_on(base: Config) -> Iterator[None]:
    ConfigStore.instance().store("params", credentials.tagged({**base.model_dump(), "variants": {}}))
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


def parse_overrides(base: Config, overrides: Sequence[str]) -> list[Override]:
    parsed = []
    for line in overrides:
        key, equals, value = line.partition("=")
        _check(base, key.lstrip("+~"), equals, value)
        if key.endswith(PATH_KEYS) and "\\" in value and not value.startswith(("'", '"')):
            # In a Windows path, a backslash escapes nothing.
            line = f"{key}={','.join(map(hydra_quoted, value.split(',')))}"
        try:
            parsed += OverridesParser.create().parse_overrides([line])
        except HydraException:
            # Hydra's grammar has no place for such values as a path in Chinese, or a URL with a query.
            parsed += OverridesParser.create().parse_overrides([f"{key}={hydra_quoted(value)}"])
    return parsed


def hydra_quoted(value: str) -> str:
    return str(QuotedString(value, Quote.single).with_quotes())


def _check(base: Config, key: str, equals: str, value: str) -> None:
    if not equals:
        raise InputError(f"{key!r} is not a setting. Write key=value, such as retrieve.k=5.")
    if not key.isascii() or " " in key:
        raise InputError(f"The command line cannot take the key {key!r}. Write such a name in params.yaml.")
    if "${" in value:
        raise InputError(f"The value of {key} holds '${{', which is never resolved. Write the value itself.")
    if key == "hydra/launcher" and value in ("ray", "joblib"):
        import_extra(f"hydra_plugins.hydra_{value}_launcher", "ray")
    keys = {*known_keys(type(base)), *dict(flattened(base.model_dump(exclude={"variants"}))), *GROUPS}
    if key not in keys and not key.startswith(_OPEN_SECTIONS):
        raise InputError(f"unknown key {key!r}. {did_you_mean(key, keys)}")
    if key in GROUPS and "(" not in value:
        overlays = [file.stem for file in conf_files(f"{key}/*.yaml")]
        for name in value.split(","):
            if name not in overlays:
                raise InputError(f"conf/{key}/{name}.yaml does not exist. {did_you_mean(name, overlays)}")


def lines_of(parsed: Sequence[Override]) -> list[str]:
    """Keys under an open section, such as a new variant's, need no + in front."""
    lines = [str(override.input_line) for override in parsed]
    return [f"++{line}" if line.startswith(_OPEN_SECTIONS[1:]) else line for line in lines]


def to_config(composed: DictConfig) -> Config:
    values: Any = OmegaConf.to_container(composed, resolve=False)
    return parse_config(credentials.untagged(values), SOURCE)
