"""Taking a folder for a run: no other process trains in it, and nothing in it is overwritten."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from dsr.errors import DsrError
from dsr.runs.folder import CHECKPOINT, CONFIG, FIGURES, MAPS, METRICS, REPORT, SUBGOALS, SUMMARY

LOCK = ".dsr-lock"
NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
WRITTEN = (CONFIG, METRICS, SUMMARY, REPORT, SUBGOALS, MAPS, FIGURES, "checkpoints", "hparams.yaml")


def check_is_free(folder: Path) -> None:
    """Refuse a folder with files that a run would overwrite. Other files, such as a job's log, may stay."""
    if folder.exists() and not folder.is_dir():
        raise DsrError(f"out={folder} is a file. Name a folder.")
    if (folder / CONFIG).exists() and ((folder / CHECKPOINT).exists() or (folder / METRICS).exists()):
        raise DsrError(f"{folder} already holds a run. Choose another out, or go on with resume={folder}.")
    for path in (folder / name for name in WRITTEN):
        if path.is_symlink() or path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise DsrError(f"{folder} holds {path.name}, which a run would overwrite. Choose another out.")


@contextmanager
def claimed(folder: Path, is_new: bool = False) -> Iterator[None]:
    """Lock the folder. The system releases the lock if the process is killed.

    A folder that is still empty at the end is removed.
    """
    made = list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
    if is_new:
        made = [folder, folder.parent]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = _acquired(folder / LOCK, timeout=0)
    except Timeout:
        raise DsrError(
            f"Another process is training in {folder}. Wait for it, or choose another out."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Wait for whoever is making this folder's pretrained run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DsrError(f"Cannot write to {folder}: {error.strerror}.") from None
    lock = _acquired(folder / f"{LOCK}-pretrained", timeout=-1)
    try:
        yield
    finally:
        lock.release()


def _acquired(path: Path, timeout: float) -> BaseFileLock:
    lock = FileLock(path, timeout=timeout, thread_local=False)
    try:
        lock.acquire()
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in NO_LOCKS:
            raise
        raise DsrError(
            f"The file system of {path.parent} has no file locks, which keep two processes out of one run. "
            "Give an out= on a local disk, or have locks turned on (NFS: lockd; Lustre: the flock option)."
        ) from None
    return lock


def new_folder(stage: str) -> Path:
    name = f"{stage}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count():
        folder = Path("runs", f"{name}-{attempt}" if attempt else name)
        with suppress(FileExistsError):
            folder.parent.mkdir(exist_ok=True)
            folder.mkdir()
            break
        if not folder.parent.is_dir():
            raise DsrError("`runs` is a file. Give out=FOLDER.")
    return folder
