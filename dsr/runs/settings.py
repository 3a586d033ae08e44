"""A run's config.yaml. It is plain YAML: nothing in it is interpolated."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from dsr.config.schema import AUTO, RESUME_KEYS, Config, validate
from dsr.config.trees import Tree, flatten
from dsr.config.variables import variables_in
from dsr.errors import DsrError
from dsr.files import write_text
from dsr.runs.folder import CONFIG, PLANNED, read_summary
from dsr.runs.migrations import FORMAT, check_format, migrate_config
from dsr.runs.trust import foreign_targets, is_foreign, is_sealed, lies_in, risks, seal_for, untrusted


def config_text(values: Tree) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def write_config(folder: Path, config: Config, name: str = CONFIG) -> None:
    values = config.plain() | {"out": str(folder)}
    seal = {"seal": seal_for(values)} if risks(values, folder) else {}
    write_text(folder / name, config_text({"format": FORMAT, **values, **seal}))


class SavedSettings:
    """A run's settings in today's format. Reading them imports nothing."""

    def __init__(self, folder: Path, or_planned: bool = False) -> None:
        """With `or_planned`, also those of a run that was stopped while its pretrained run was made."""
        name = PLANNED if or_planned and not (folder / CONFIG).is_file() else CONFIG
        if not (folder / name).is_file():
            reason = f"it has no {CONFIG}" if folder.exists() else "it does not exist"
            raise DsrError(f"{folder} is not a run folder: {reason}. Give the `out` folder of a run.")
        self.folder, self.summary = folder, read_summary(folder)
        check_format(self.summary["format"] if self.summary else FORMAT, folder)
        try:
            values = dict(yaml.safe_load((folder / name).read_bytes()))
            self._as_written = deepcopy(values)
            self.format, self.seal = int(values.pop("format", 1)), values.pop("seal", None)
            check_format(self.format, folder)
            self.values = migrate_config(values, self.format)
        except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError):
            raise DsrError(
                f"{folder} is damaged: {CONFIG} is unreadable. Restore it or train again."
            ) from None

    @property
    def is_own(self) -> bool:
        """Did this user write what it names?"""
        if self.format > 1:
            return self.seal is not None and is_sealed(self._as_written, self.seal)
        # Format 1 has no seal. Its run must lie where it was written, and bring no code.
        names = [*foreign_targets(self.values), self.values["env"].get("id", "").replace(":", ".")]
        brings_code = any(lies_in(name.rpartition(".")[0], self.folder) for name in names)
        in_place = Path(self.values["out"] or "").resolve() == self.folder.resolve()
        return in_place and not brings_code and not variables_in(self.values)

    def config(self, trust: bool) -> Config:
        return checked_config(self.values, trust)

    def is_finished(self, config: Config) -> bool:
        """Has the run spent its own budget and the config's, and been scored and drawn as that asks?"""
        budget = max(self.values["steps"], config.steps)
        is_scored = all(self.values[key] == config.plain()[key] for key in ("eval_episodes", "figures"))
        return self.summary is not None and self.summary["steps"] >= budget and is_scored

    def differences(self, config: Config) -> dict[str, tuple[Any, Any]]:
        """Each key that differs, with the value here and in the config."""
        old, new = _comparable(self.values), _comparable(config.plain())
        return {key: (old.get(key), new.get(key)) for key in new | old if old.get(key) != new.get(key)}


def checked_config(values: Tree, trust: bool) -> Config:
    """No network can be built without the stage's class and the encoder's, so both need trust."""
    for target in (values.get("_target_"), values.get("model", {}).get("_target_")):
        if target and is_foreign(target) and not trust:
            raise untrusted(f"the code {target}")
    return validate(values)


def _comparable(values: Tree) -> dict[str, Any]:
    earlier = values.get("pretrained")
    if earlier and earlier != AUTO:
        earlier = Path(earlier).expanduser().resolve()
    return flatten(values | {"out": None, "pretrained": earlier})


def may_change(key: str) -> bool:
    return key.split(".")[0] in RESUME_KEYS


def check_is_same_run(folder: Path, config: Config, ignored: tuple[str, ...] = ("pretrained",)) -> None:
    if not (folder / CONFIG).exists():
        return
    for key, (old, new) in SavedSettings(folder).differences(config).items():
        if not may_change(key) and key not in ignored:
            raise DsrError(f"{folder} holds a run with {key}={old}, not {new}. Choose another out.")
