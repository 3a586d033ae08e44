"""The one error that the commands print without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DsrError(Exception):
    """A problem that the user can mend. The message names the cause and the mend."""


class DsrWarning(UserWarning):
    """Something that the user should know, and that stops nothing."""


class SharedError(DsrError):
    """Raised on every rank at once, so that only one needs to print it."""

    rank = 0


def unknown(kind: str, name: str, valid: Iterable[str]) -> DsrError:
    """An error for a misspelt name, with the nearest valid one."""
    choices = sorted(valid)
    message = f"Unknown {kind} '{name}'."
    if nearest := get_close_matches(name, choices, n=1, cutoff=0.3):
        message += f" Did you mean '{nearest[0]}'?"
    if 0 < len(choices) <= 12:
        message += f" Choose from: {', '.join(choices)}."
    return DsrError(message)
