"""The user's own names for the groups of a report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dsr.analysis.records import Record, group
from dsr.errors import DsrError

Groups = dict[str, list[Record]]


def with_labels(records: list[Record], labels: Sequence[Sequence[str]]) -> list[Record]:
    """Each label is a pair: a folder or settings such as `bonus=count`, and its text. Later ones win.

    Labelled runs are put in the order of their labels.
    """
    for which, text in labels:
        chosen = [record for record in records if _is_meant(record, which)]
        if not chosen:
            raise DsrError(
                f"--label {which} matches no run. Give a folder, or a setting such as bonus=count."
            )
        rest = [record for record in records if not _is_meant(record, which)]
        records = [*rest, *(replace(record, label=text) for record in chosen)]
    return records


def _is_meant(record: Record, which: str) -> bool:
    if "=" not in which or Path(which).expanduser().exists():
        return record.folder.resolve().is_relative_to(Path(which).expanduser().resolve())
    for key, _, value in (word.partition("=") for word in which.split()):
        if not _equals(record.settings.get(f"{key}.name", record.settings.get(key)), value):
            return False
    return True


def _equals(setting: object, typed: str) -> bool:
    try:
        return setting == float(typed)
    except ValueError:
        return setting is not None and str(setting).lower() == typed.lower()


def labelled_groups(records: list[Record]) -> Groups:
    """Group runs by label. Runs with one label but different settings stay apart, under those settings."""
    groups: Groups = {}
    for label in dict.fromkeys(record.label for record in records if record.label):
        parts = group([record for record in records if record.label == label])
        groups |= {
            f"{label}, {words}" if len(parts) > 1 else label: members for words, members in parts.items()
        }
    for words, members in group(records).items():
        if unlabelled := [record for record in members if not record.label]:
            groups[f"{words} (unlabelled)" if words in groups else words] = unlabelled
    return groups
