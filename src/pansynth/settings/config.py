"""From command-line words to a checked dataclass, through Hydra."""

import dataclasses
import difflib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from pansynth.errors import UserError
from pansynth.settings.dataset import FILE_KEYS

S = TypeVar("S")

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them at its top level.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_PATH_KEYS = (*FILE_KEYS, "synthetic", "paf", "run", "model", "sequences", "calibration")
_MODEL_PATH = "model_path"


def register(schema: type) -> None:
    """Make `schema` the one that configs name in their defaults, and `${run_name:}` its run_name()."""
    ConfigStore.instance().store(name="schema", node=schema, package="_global_")
    OmegaConf.register_new_resolver("run_name", _run_name, replace=True)


def _run_name(_root_: DictConfig) -> str:
    return str(to_settings(_root_).run_name())


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def literal(override: str, sweeping: bool = False) -> str:
    """Quote a value that the user means as plain text and Hydra would refuse or split."""
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise UserError(f"{override!r} is not a setting; write key=value")
    if value.startswith("~/"):  # not every shell expands it after an equals sign
        value = os.path.expanduser(value)
        override = f"{key}={value}"
    plain = value[:1] not in "'\"" and value != "null"
    if key.endswith("region") and plain:
        values = re.split(r",(?=[^,]*:)", value) if sweeping else [value]
    elif key.endswith(_PATH_KEYS) and plain and os.path.lexists(value):
        values = [value.replace("${", "\\${")]  # a file named 007 or ${x} is no number or interpolation
    else:
        try:
            parsed = OverridesParser.create().parse_overrides([override])[0]
            if sweeping or not parsed.is_sweep_override():
                return override
        except HydraException:
            pass
        values = value.split(",") if sweeping else [value]
        if not sweeping and re.fullmatch(r"[\w.+-]+(,[\w.+-]+)+", value) and not Path(value).exists():
            raise UserError(f"{override} gives several values; add -m to sweep over them")
    return f"{key}={','.join(map(quoted, values))}"


def spelled(words: Sequence[str], schema: type, sweeping: bool = False) -> list[str]:
    """The words as overrides. Hydra would look a protein's `model=PATH` up in conf/model, so that
    travels under another key, which to_settings takes back."""
    overrides = [literal(word, sweeping) for word in words]
    if "model" in keys_of(schema):
        return [re.sub("^model=", f"++{_MODEL_PATH}=", word) for word in overrides]
    return overrides


def composed(command: str, schema: type, overrides: Sequence[str], extra: str | None = None) -> DictConfig:
    """`extra` is a user's own folder of configs."""
    register(schema)
    search = [f"hydra.searchpath=[{quoted(f'file://{Path(extra).absolute()}')}]"] if extra else []
    with refusing(schema), initialize_config_dir(str(CONF), version_base="1.3"):
        return compose(command.replace(" ", "/"), [*overrides, *search])


def load_settings(command: str, schema: type[S], overrides: Sequence[str] = ()) -> S:
    return cast(S, to_settings(composed(command, schema, spelled(overrides, schema))))


def to_settings(config: DictConfig) -> Any:
    schema = cast(type, OmegaConf.get_type(config))
    with refusing(schema):
        values = {}
        if _MODEL_PATH in config and "model" in keys_of(schema):
            values["model"] = None if config[_MODEL_PATH] is None else str(config[_MODEL_PATH])
        skipped = ("hydra", "model", _MODEL_PATH) if values else ("hydra",)
        values |= {str(key): config[key] for key in config if key not in skipped}
        plain = OmegaConf.to_container(OmegaConf.create(values), resolve=False)
        for key in flatten(plain):
            if not any(key == known or key.startswith(f"{known}.") for known in keys_of(schema)):
                raise UserError(_unknown(key, schema))
        return schema(**{str(key): _to_object(value) for key, value in values.items()})


def _to_object(value: Any) -> Any:
    return OmegaConf.to_object(value) if OmegaConf.is_config(value) else value


def keys_of(schema: type, prefix: str = "") -> list[str]:
    keys = []
    kinds = get_type_hints(schema)
    for name, kind in ((field.name, kinds[field.name]) for field in dataclasses.fields(schema)):
        nested = isinstance(kind, type) and dataclasses.is_dataclass(kind)
        keys += keys_of(kind, f"{prefix}{name}.") if nested else [prefix + name]
    return keys


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Nested dataclasses or dictionaries as one dictionary with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in (settings if isinstance(settings, dict) else dataclasses.asdict(settings)).items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def output_dir() -> Path:
    """The folder of the current Hydra job."""
    return Path(HydraConfig.get().runtime.output_dir)


def _unknown(key: str, schema: type) -> str:
    close = difflib.get_close_matches(key, keys_of(schema), 1)
    return f"no setting {key}; " + (f"did you mean {close[0]}?" if close else "--help lists them")


@contextmanager
def refusing(schema: type) -> Iterator[None]:
    """Say Hydra's and OmegaConf's objections in one line."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} is required") from error
    except MissingConfigException as error:
        choices = f"; choose from: {', '.join(error.options)}" if error.options else ""
        raise UserError(f"no choice {error.missing_cfg_file}{choices}") from error
    except (HydraException, OmegaConfBaseException) as error:
        cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
        line = str(cause).splitlines()[0]
        key = getattr(cause, "full_key", None)
        if key and key not in keys_of(schema) and "not in" in line:
            raise UserError(_unknown(key, schema)) from error
        raise UserError(f"{key}: {line}" if key else line) from error
