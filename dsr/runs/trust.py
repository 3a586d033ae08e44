"""What a run's config can make dsr import or reveal, and whether this user wrote it."""

import hmac
import json
import os
import secrets
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import yaml

from dsr.config.files import CONF
from dsr.config.trees import Tree, leaves
from dsr.config.variables import variables_in
from dsr.errors import DsrError

LIBRARIES = ("dsr.", "torchrl.objectives.")


def untrusted(what: str) -> DsrError:
    return DsrError(
        f"This run names {what}. If you have read its config.yaml and trust it, "
        "add --trust to the command, or pass trust=True in Python."
    )


def is_foreign(target: Any) -> bool:
    return not str(target).startswith(LIBRARIES)


def env_risks(env: Tree, folder: Path) -> list[str]:
    """What making the env needs trust for: a module inside the run folder, or an environment variable."""
    module = str(env.get("id", "")).rpartition(":")[0]
    brought = [f"the code {env['id']}"] if module and lies_in(module, folder) else []
    return brought + _variables(env)


def risks(values: Tree, folder: Path) -> list[str]:
    """Everything that resuming this config needs trust for."""
    ours = [yaml.safe_load(path.read_bytes()) for path in (CONF / "logger").glob("*.yaml")]
    loggers = [
        f"the logger {settings}"
        for name, settings in values.get("logger", {}).items()
        if not any(each.get(name) == settings for each in ours)
    ]
    code = [f"the code {target}" for target in foreign_targets(values)]
    return list(
        dict.fromkeys([*code, *env_risks(values.get("env", {}), folder), *_variables(values), *loggers])
    )


def foreign_targets(values: Tree) -> list[str]:
    named = [value for place, value in leaves(values) if place[-1] == "_target_" and place[0] != "logger"]
    return [str(target) for target in named if target and is_foreign(target)]


def _variables(values: Tree) -> list[str]:
    return [f"the environment variable {variable}" for variable in variables_in(values)]


def lies_in(module: str, folder: Path) -> bool:
    """Would importing it run a file of the folder? Nothing is imported to find out."""
    search: Any = sys.path
    for name in module.split("."):
        if not (search and (spec := PathFinder.find_spec(name, search))):
            return False
        if spec.origin and Path(spec.origin).resolve().is_relative_to(folder.resolve()):
            return True
        search = (
            [str(Path(place, name)) for place in search]
            if spec.submodule_search_locations is not None
            else None
        )
    return False


# A seal is a signature of a config's risks. Its key stays in the user's home, so no stranger can make one.


def _key_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "dsr", "keys").expanduser()


def _keys() -> list[str]:
    """The user's keys. Each is stored as a file's name, so that no job can read a half-written one."""
    with suppress(OSError, RuntimeError):
        return sorted(path.name for path in _key_folder().iterdir())
    return []


def _signature(key: str, values: Tree) -> str:
    sections = {name: values.get(name) for name in ("logger", "env")}
    signed = json.dumps(
        [foreign_targets(values), variables_in(values), sections], sort_keys=True, default=str
    )
    return hmac.new(key.encode(), signed.encode(), "sha256").hexdigest()


def seal_for(values: Tree) -> str | None:
    """`None` if there is no home to keep a key in."""
    with suppress(OSError, RuntimeError):
        if not _keys():
            _key_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            (_key_folder() / secrets.token_hex(32)).touch()
        return _signature(_keys()[0], values)
    return None


def is_sealed(values: Tree, seal: Any) -> bool:
    return any(_signature(key, values) == seal for key in _keys())


def bonus_risks(settings: Tree) -> list[str]:
    """What using a trained bonus needs trust for. Its loss is built only for training, so it is left out."""
    used = {key: value for key, value in settings.items() if key != "loss"}
    return [*(f"the code {target}" for target in foreign_targets({"bonus": used})), *_variables(used)]
