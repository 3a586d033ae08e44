"""`dsr-eval --truth`: a run's events beside what the env itself says has happened."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from dsr.analysis.episodes import play
from dsr.analysis.run import Run
from dsr.errors import DsrError, unknown

EPISODES_AT_ONCE, MOST_STEPS = 10, 10_000


class Agreement:
    """A subgoal *stands for* the true event that it coincides with most. Only those steps count as right."""

    def __init__(self, names: dict[int, str]) -> None:
        self.names = names
        self.flagged, self.true = Counter[int](), Counter[str]()
        self.together: dict[int, Counter[str]] = defaultdict(Counter)

    def add(self, ids: Iterable[int], truths: Iterable[Sequence[str]]) -> None:
        """Count one episode: each step's subgoal, and its true events."""
        for id, labels in zip(ids, truths, strict=True):
            self.true.update(labels)
            if id in self.names:
                self.flagged[id] += 1
                self.together[id].update(labels)

    def meaning(self, id: int) -> tuple[str | None, int]:
        """What a subgoal stands for, and on how many steps it was right."""
        return next(iter(self.together[id].most_common(1)), (None, 0))

    def found(self, label: str) -> int:
        return sum(right for meant, right in map(self.meaning, self.flagged) if meant == label)

    def precision(self) -> float:
        return _share(sum(map(self.found, self.true)), self.flagged.total())

    def recall(self, labels: Sequence[str] | None = None) -> float:
        """Over the steps of these true events, or of all."""
        chosen = list(self.true) if labels is None else labels
        return _share(sum(map(self.found, chosen)), sum(self.true[label] for label in chosen))

    def __str__(self) -> str:
        width = max(map(len, [*self.names.values(), *self.true, "true event"]))
        lines = [f"  precision {self.precision():.3g}, recall {self.recall():.3g}"]
        lines.append(f"  {'id':>3}  {'subgoal':<{width}}  steps  precision  stands for")
        for id, name in self.names.items():
            meant, right = self.meaning(id)
            precision = _share(right, self.flagged[id])
            lines.append(
                f"  {id:>3}  {name:<{width}}  {self.flagged[id]:>5}  {precision:>9.2f}  {meant or 'nothing'}"
            )
        lines.append(f"       {'true event':<{width}}  steps     recall")
        for label, count in self.true.most_common():
            lines.append(f"       {label:<{width}}  {count:>5}  {self.recall([label]):>9.2f}")
        return "\n".join(lines).replace(" nan", "   -")


def _share(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")


def true_events(key: str, values: Sequence[Any]) -> list[list[str]]:
    """Each step's true events, from `info[key]` at the reset and after each step. `None` is no such key."""
    truths, counters = [], dict[Any, Any]()
    for earlier, value in pairwise(values):
        if isinstance(earlier, Mapping):
            counters |= {name: _one(key, count) for name, count in earlier.items()}
        if isinstance(value, Mapping):
            counts = {name: _one(key, count) for name, count in value.items()}
            # A counter that first shows more than 1 did not start from 0, and has not just risen.
            risen = [
                name
                for name in counts
                if counts[name] > counters.get(name, 0 if counts[name] == 1 else np.inf)
            ]
            truths.append(list(map(str, risen)))
        elif isinstance(label := _one(key, value, may_be_text=True), bool):
            truths.append([key] * label)
        else:
            truths.append([str(label)] if label and str(label) not in ("-1", "nan") else [])
    return truths


def _one(key: str, value: Any, may_be_text: bool = False) -> Any:
    if np.size(value) != 1 or (np.asarray(value).dtype.kind not in "biuf" and not may_be_text):
        raise DsrError(f"--truth needs a label or a dict of counters, and info[{key!r}] holds {value!r:.60}.")
    return np.asarray(value).item()


@torch.no_grad()
def agreement(run: Run, key: str, seeds: range) -> Agreement:
    """On fresh episodes of the run's own policy. Places are no events, and are left out."""
    scores = Agreement({each.id: each.name for each in run.bonus.named_events() if each.id is not None})
    keys_seen: set[str] = set()

    def keep(info: dict[str, Any]) -> Any:
        keys_seen.update(info)
        return copy(info.get(key))

    for start in range(0, len(seeds), EPISODES_AT_ONCE):
        for episode in play(run, seeds[start : start + EPISODES_AT_ONCE], MOST_STEPS, True, keep_info=keep):
            scores.add(run.bonus.ids_of(episode.batch()).tolist(), true_events(key, episode.notes))
    if key not in keys_seen:
        raise unknown("key of info for --truth", key, keys_seen)
    return scores
