"""Interpolation. An environment variable may be a secret, so it stays `${oc.env:NAME}` until it is used."""

import re
from collections.abc import Callable
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from dsr.config.trees import Place, Tree, leaves, put
from dsr.errors import DsrError

VARIABLE = re.compile(r"\$\{\s*oc\.env\s*:(?:[^{}]|\{[^{}]*\})*\}")
SMALL_NUMBER = re.compile(r"-?(\d{1,3}|\d{0,3}\.\d+)(e-?\d+)?")


def resolve(values: Tree, only: str | None = None) -> Tree:
    """Follow the interpolations of every key, or of one."""
    variables = variables_in(values)
    resolved = _interpolated(values, only)
    if not variables:
        return resolved

    # Resolve again with a marker in place of each variable, to see which values contain one.
    def mark(text: str) -> str:
        return VARIABLE.sub(lambda match: f"VARIABLE_{variables.index(match[0])}_", text)

    def unmark(text: str) -> str:
        return re.sub(r"VARIABLE_(\d+)_", lambda match: variables[int(match[1])], text)

    marked = _interpolated(_map_text(values, mark), only)
    looked_up = dict(leaves(resolved))
    for place, value in leaves(_map_text(marked, unmark)):
        if _may_be_secret(place, looked_up.get(place, "")):
            put(resolved, place, value)
    return resolved


def variables_in(value: Any) -> list[str]:
    found: list[str] = []
    _map_text(value, lambda text: found.extend(VARIABLE.findall(text)))
    return found


def revealed(value: Any) -> Any:
    """The value, or those inside it, with their variables looked up."""
    return _map_text(value, _look_up)


def _look_up(text: str) -> Any:
    try:
        return OmegaConf.create([text])[0] if VARIABLE.search(text) else text
    except OmegaConfBaseException:
        raise DsrError(f"Cannot look up {text}. Set that environment variable.") from None


def _map_text(value: Any, function: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(entry, function) for key, entry in value.items()}
    if isinstance(value, list):
        return [_map_text(entry, function) for entry in value]
    return function(value) if isinstance(value, str) else value


def _may_be_secret(place: Place, value: Any) -> bool:
    """Text for an env, a logger or a user's class may be a secret. dsr's own settings are not."""
    if isinstance(value, int | float) or place[-1] == "_target_":
        return False
    if place[0] in ("loss", "bonus"):
        return place[1:] != ("name",) and not SMALL_NUMBER.fullmatch(str(value))
    return place[0] == "logger" or place[:2] == ("env", "kwargs")


def _interpolated(values: Tree, only: str | None) -> Tree:
    keys = [only] if only else [key for key in values if key != "hydra"]
    wanted = _map_text({key: values.get(key) for key in keys}, str)
    if not re.search(r"\$\{|\?\?\?", repr(wanted)):
        return wanted  # OmegaConf would take longer than all the rest of composing.
    try:
        whole = OmegaConf.create(values)
        for key in keys:
            wanted[key] = whole[key]
            if OmegaConf.is_config(whole[key]):
                wanted[key] = OmegaConf.to_container(whole[key], resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise DsrError(f"{error.full_key} has no default. Add {error.full_key}=... to the command.") from None
    except OmegaConfBaseException as error:
        raise DsrError(f"Cannot resolve {error.full_key}: {str(error).splitlines()[0]}") from None
    return wanted
