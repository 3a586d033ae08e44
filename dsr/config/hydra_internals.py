"""The only file that imports from `hydra._internal`.

Hydra's public `compose` returns one merged config. dsr needs the list of files behind it, to apply their
`when` sections and to say which file set each value. `pyproject.toml` pins Hydra to 1.3 for this file.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hydra import version
from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.override_parser.types import Override
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf


class YamlFolder(Protocol):
    path: Path

    def file(self, name: str) -> Path | None: ...

    def read(self, name: str) -> tuple[dict[str, Any], str]:
        """A file's values and its text."""


class Selection(NamedTuple):
    files: list[tuple[str, str]]
    """In the order of merging: each file's name, and the section that its values go into."""
    chosen_groups: set[str]
    """The groups for which the command or an experiment made a choice."""
    changes: list[Override]
    """The overrides that name no group."""


class _Source(FileConfigSource):
    """Shows Hydra only the `defaults` list of each file."""

    def __init__(self, folder: YamlFolder) -> None:
        super().__init__("dsr", str(folder.path))
        self.folder = folder

    def is_config(self, config_path: str) -> bool:
        return self.folder.file(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        values, text = self.folder.read(config_path)
        defaults = OmegaConf.create({"defaults": values.get("defaults") or []})
        return ConfigResult(self.provider, self.path, defaults, self._get_header_dict(text))


def select_files(overrides: Sequence[Override], folders: Sequence[YamlFolder]) -> Selection:
    """Follow the `defaults` lists from `config.yaml`. Earlier folders hide later ones' files."""
    version.setbase("1.3")
    repository = ConfigRepository(ConfigSearchPathImpl())
    repository.sources = [_Source(folder) for folder in folders]
    found = create_defaults_list(CachingConfigRepository(repository), "config", list(overrides), False, False)
    files = [(default.config_path or "", default.package or "") for default in found.defaults]
    return Selection(files, set(found.overrides.override_choices), found.config_overrides)
