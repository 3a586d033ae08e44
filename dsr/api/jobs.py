"""One run of a sweep or of `dsr-solve`. The same words start it, resume it or extend it."""

import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dsr.api.configure import configure, configure_resume
from dsr.config.overrides import as_words, quoted
from dsr.config.schema import Config
from dsr.runs.claim import check_is_free
from dsr.runs.folder import CONFIG
from dsr.runs.settings import SavedSettings, check_is_same_run, may_change
from dsr.signals import STOP_SIGNALS


@dataclass
class Job:
    folder: Path
    words: list[str]
    config_dir: str | None
    trust: bool

    @property
    def has_begun(self) -> bool:
        return (self.folder / CONFIG).exists()

    def config(self) -> Config:
        return configure(*self.words, out_word(self.folder), config_dir=self.config_dir, trust=self.trust)

    def is_finished(self, config: Config) -> bool:
        return self.has_begun and SavedSettings(self.folder).is_finished(config)

    def check_folder(self, config: Config, ignored: tuple[str, ...] = ()) -> None:
        """Refuse a folder that holds another run.

        Call it before `run`, which trusts what the folder holds.
        """
        if self.has_begun:
            check_is_same_run(self.folder, config, ignored)
        else:
            check_is_free(self.folder)

    def run(self, is_last: bool = True) -> int:
        """Returns the exit status."""
        from dsr.api.fit import fit

        config, words, trust = self.config(), [*self.words, out_word(self.folder)], self.trust
        if resume := self.has_begun:
            changes = {key: value for key, value in config.plain().items() if may_change(key)}
            changes["steps"] = max(config.steps, SavedSettings(self.folder).values["steps"])
            config = configure_resume(self.folder, as_words(changes), trust=True)
            words, trust = [f"resume={self.folder}", *as_words(changes)], True
        if has_one_rank(config):
            return fit(config, resume, self.trust, self.config_dir, is_last).status
        return in_own_process(words, self.config_dir, trust)


def out_word(folder: Path) -> str:
    return f"out={quoted(str(folder))}"


def has_one_rank(config: Config) -> bool:
    return config.trainer.devices == 1 and config.trainer.strategy == "auto"


def in_own_process(words: list[str], config_dir: str | None, trust: bool) -> int:
    """Train in a new process.

    Lightning starts the other ranks by repeating the command line, so that must name only this run.
    """
    flags = [*(["--config-dir", config_dir] if config_dir else []), *(["--trust"] if trust else [])]
    with subprocess.Popen([sys.executable, "-m", "dsr", *words, *flags]) as process, ExitStack() as undo:
        for stop in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            usual = signal.signal(stop, lambda number, _: process.send_signal(number))
            undo.callback(signal.signal, stop, usual)
        return process.wait()
