"""From command-line overrides to a validated config."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from dsr.config.components import drop_inherited_arguments
from dsr.config.saved import read_config
from dsr.config.schema import Config, flatten, validate
from dsr.errors import DsrError, unknown

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
PATH_KEYS = ("out", "pretrained", "resume")
LOSSES = {
    "option_discovery": ("ds_vic", "vic", "diayn"),
    "goal_transfer": ("ppo", "a2c"),
    "infobot_pretrain": ("ppo", "a2c"),
    "ee_pretrain": ("effort",),
    "pellet_q": ("mixed_q",),
}
NO_HEADER = "The experiment's file must have `# @package _global_` as its very first line. Put it there."
RESUME_KEYS = ("steps", "threads", "compile", "checkpoint_seconds", "eval_episodes", "trainer")

OmegaConf.register_new_resolver("dsr.if_equal", lambda a, b, then, otherwise: then if a == b else otherwise)


def configure(*overrides: str, config_dir: str | Path | None = None) -> Config:
    """The config that `dsr-train` would use for these overrides, such as `"stage=goal_transfer"`."""
    arguments = [quote_paths(override) for override in overrides]
    values = _compose(arguments, config_dir)
    given = {key_of(override) for override in overrides}
    if "loss" in given:
        _check_loss_suits(values["stage"], values["loss"])
    if values["stage"] == "pellet_q" and values["pretrained"]:
        values = _inherit_env(values, arguments, given, config_dir)
    for group in ("loss", "bonus"):
        if f"{group}._target_" in given:
            values[group] = drop_inherited_arguments(group, values[group], given)
    return validate(values)


def configure_resume(folder: Path, overrides: Sequence[str]) -> Config:
    """A run's own config, with the few changes that leave it the same run."""
    for key in map(key_of, overrides):
        if key.split(".")[0] not in RESUME_KEYS:
            raise DsrError(f"{key} cannot change on resume; only {', '.join(RESUME_KEYS)} can. Leave it out.")
    values = read_config(folder).plain() | {"out": str(folder)}
    changes = OmegaConf.from_dotlist([override.lstrip("+") for override in overrides])
    return validate(cast(dict[str, Any], OmegaConf.to_container(OmegaConf.merge(values, changes))))


def _check_loss_suits(stage: str, loss: dict[str, Any]) -> None:
    name, suitable = loss.get("name"), LOSSES.get(stage, ())
    if name not in suitable and any(name in names for names in LOSSES.values()):
        raise DsrError(f"loss={name} is not for stage={stage}. Choose from: {', '.join(suitable)}.")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def quote_paths(override: str, sweep: bool = False) -> str:
    """Spare users Hydra's grammar where it surprises: in paths, and in the open-ended `env.kwargs`."""
    key, _, value = override.partition("=")
    if key in PATH_KEYS and value != "null" and not value.startswith(("'", '"')):
        return f"{key}={','.join(map(quoted, value.split(',') if sweep and key != 'out' else [value]))}"
    return f"++{override}" if key.startswith("env.kwargs") else override


def _inherit_env(
    values: dict[str, Any], arguments: list[str], given: set[str], config_dir: str | Path | None
) -> dict[str, Any]:
    try:
        earlier = read_config(Path(values["pretrained"]).expanduser()).plain()["env"]
    except DsrError:
        return values  # Building the stage reports it, with the command that makes such a run.
    if "env" not in given:
        required = [f"env.id={quoted(earlier['id'])}"] if "id" in earlier else []
        values = _compose([f"env={earlier['name']}", *required, *arguments], config_dir)
    if values["env"]["name"] == earlier["name"]:
        explicit = {key.split(".")[1] for key in given if key.startswith("env.")}
        values["env"] |= {key: value for key, value in earlier.items() if key not in explicit}
    return values


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra is a singleton, and a sweep or the caller's own program may be using it."""
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = outer


def compose_raw(arguments: Sequence[str], config_dir: str | Path | None, **options: bool) -> DictConfig:
    """Hydra's composition, with its errors put in our words."""
    search = []
    if config_dir:
        folder = Path(config_dir).expanduser().resolve()
        if not folder.is_dir():
            raise DsrError(f"--config-dir {config_dir} is not a folder. Give the one that holds your YAML.")
        search = [f"hydra.searchpath=[{quoted(f'file://{folder}')}]"]
    with _own_hydra():
        try:
            return hydra.compose("config", [*search, *arguments], **options)
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            raise unknown(group or "config", name, error.options or []) from None
        except OverrideParseException as error:
            raise DsrError(
                f"Cannot read '{error.override}'. Write key=value, and quote odd values."
            ) from None
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
            problem = error
    if (match := re.match(r"Could not override '([^']+)'", str(problem))) and (
        rest := [argument for argument in arguments if key_of(argument) != match[1]]
    ) != list(arguments):
        known = cast(dict[str, Any], OmegaConf.to_container(compose_raw(rest, config_dir)))
        raise unknown(f"{known['stage']} key", match[1], {*flatten(known), *known, "resume"})
    if "@experiment." in str(problem):
        raise DsrError(NO_HEADER)
    if "Ambiguous value" in str(problem):
        raise DsrError("A list of values is a sweep. Add -m to run one job for each.")
    raise DsrError("Cannot compose the config: " + " ".join(str(problem).split()))


def _compose(arguments: Sequence[str], config_dir: str | Path | None) -> dict[str, Any]:
    composed = compose_raw(arguments, config_dir)
    if "experiment" in composed:
        raise DsrError(NO_HEADER)
    try:
        return cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise DsrError(f"{error.full_key} has no default. Add {error.full_key}=... to the command.") from None
    except OmegaConfBaseException as error:
        raise DsrError(f"Cannot resolve {error.full_key}: {str(error).splitlines()[0]}") from None
