"""The YAML files of a command, in order. Hydra picks them, and they are read as people save them."""

import io
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dsr.config.hydra_internals import select_files
from dsr.config.trees import Tree, nest
from dsr.errors import DsrError, unknown

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
ENDINGS = (".yaml", ".yml")
NO_HEADER = "The experiment's file must have `# @package _global_` as its very first line. Put it there."


@dataclass(eq=False)
class Layer:
    """The values from one file or from the command line, under their full keys."""

    origin: str
    values: Tree
    group: str = ""
    by_user: bool = False
    when: dict[str, Tree] = field(default_factory=dict)
    """More values, each under a condition such as `kind=grid`."""


@dataclass
class Listing:
    layers: list[Layer]
    chosen: set[str]
    """The groups for which the command or an experiment made a choice."""
    changes: list[Override]
    """The overrides that name no group."""


@lru_cache(maxsize=256)
def _parse(text: str) -> Tree:
    values: Any = OmegaConf.to_container(OmegaConf.load(io.StringIO(text)))
    if not isinstance(values, dict):
        raise ValueError("it must hold lines of `key: value`")
    # Launchers are no part of a run's config, and are chosen when a sweep starts.
    for entry in list(values.get("defaults") or []):
        if isinstance(entry, dict) and "hydra/" in (key := str(next(iter(entry), ""))):
            values.setdefault("hydra", {})["/" + key.partition("hydra/")[2]] = entry[key]
            values["defaults"].remove(entry)
    return values


class Folder:
    """A folder of YAML that is laid out like `conf/`."""

    def __init__(self, path: Path) -> None:
        self.path, self.by_user = path, path != CONF

    def file(self, name: str) -> Path | None:
        named = Path(self.path, name)
        spellings = [named] if named.suffix in ENDINGS else [Path(f"{named}{ending}") for ending in ENDINGS]
        return next((path for path in spellings if path.is_file()), None)

    def read(self, name: str) -> tuple[Tree, str]:
        """A file's values and its text."""
        path = self.file(name)
        assert path
        try:
            text = path.read_text(encoding="utf-8-sig")
            return deepcopy(_parse(text)), text
        except UnicodeDecodeError:
            raise DsrError(f"{path} is not UTF-8. Save it in that encoding.") from None
        except (yaml.YAMLError, OmegaConfBaseException, ValueError, OSError) as error:
            raise DsrError(f"Cannot read {path}: {' '.join(str(error).split())}") from None

    def layer(self, name: str, package: str) -> Layer:
        path, (values, _) = self.file(name), self.read(name)
        assert path
        origin = str(path if self.by_user else path.relative_to(CONF.parent))
        values.pop("defaults", None)
        when = values.pop("when", {})
        if not (isinstance(when, dict) and all(isinstance(part, dict) for part in when.values())):
            raise DsrError(f"In {origin}, `when` must map conditions such as kind=grid to settings.")

        def placed(part: Tree) -> Tree:
            return nest({package: part} if package else part)

        conditional = {str(condition): placed(part) for condition, part in when.items()}
        return Layer(origin, placed(values), name.partition("/")[0], self.by_user, conditional)


def folders_of(config_dir: str | Path | None) -> list[Folder]:
    """The folders to search. The user's comes first, so that its files replace ours of the same name."""
    if not config_dir:
        return [Folder(CONF)]
    path = Path(config_dir).expanduser().resolve()
    if not path.is_dir():
        raise DsrError(f"--config-dir {config_dir} is not a folder. Give the one that holds your YAML.")
    own = Folder(path)
    if own.by_user and (root := own.file("config")):
        raise DsrError(f"{root} would replace the root of dsr's config. Move it to experiment/NAME.yaml.")
    return [own, Folder(CONF)]


def list_files(overrides: Sequence[Override], folders: list[Folder]) -> Listing:
    try:
        selection = select_files(overrides, folders)
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        raise unknown(group or "config", name, error.options or []) from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        message = " ".join(str(error).split())
        raise DsrError(
            NO_HEADER if "@experiment." in message else f"Cannot compose the config: {message}"
        ) from None
    layers = []
    for name, package in selection.files:
        if package.startswith("experiment"):
            raise DsrError(NO_HEADER)
        layers.append(next(folder for folder in folders if folder.file(name)).layer(name, package))
    return Listing(layers, selection.chosen_groups, selection.changes)
