"""Splitting a map into panels by what its two axes leave out, such as whether the agent has the key."""

import numpy as np
from minigrid.core.constants import IDX_TO_OBJECT

from dsr.analysis.level import chosen_points
from dsr.envs.coordinates import axes_of, coordinates, decoded, vector_names
from dsr.envs.observations import Arrays
from dsr.envs.spec import FULL_VIEW
from dsr.runs.run import SavedRun

MOST_PANELS = 4
MOST_FLIPS = 0.2
"""An entry that changes on a larger share of the steps is not used to split the map."""


class Panels:
    """Chooses the entries to split by from `states`, which must be in the order of play."""

    def __init__(self, run: SavedRun, states: Arrays) -> None:
        self.run, spec = run, run.snapshot.spec
        self.shows_hands = "grid" in spec.shapes and FULL_VIEW not in (spec.wrappers or ())
        self.columns: list[int] = []
        self.names, values = self._entries(states)
        points, panels = chosen_points(run, states["position"]), 1
        flips = (values[1:] != values[:-1]).mean(0) if len(values) > 1 else np.ones(0)
        for column in sorted(
            np.flatnonzero((flips > 0) & (flips < MOST_FLIPS)), key=lambda each: flips[each]
        ):
            taken = [*points.T, *values.T[self.columns]]
            kinds = len(np.unique(values[:, column]))
            if panels * kinds <= MOST_PANELS and not any((values[:, column] == each).all() for each in taken):
                self.columns.append(int(column))
                panels *= kinds

    def _entries(self, states: Arrays) -> tuple[list[str], np.ndarray]:
        spec = self.run.snapshot.spec
        assert spec.position
        names, parts = [axis.name for axis in axes_of(spec)], [coordinates(spec, states["position"])]
        if "vector" in spec.shapes and spec.position.source not in ("vector", "agent"):
            names, parts = [*names, *vector_names(spec)], [*parts, decoded(spec.fields, states["vector"])]
        return names, np.concatenate(parts, 1)

    def titles(self, states: Arrays) -> np.ndarray:
        """Each state's panel. It is empty if there is nothing to tell apart."""
        if self.shows_hands:
            # MiniGrid shows what the agent carries in its own cell.
            held = states["grid"][:, states["grid"].shape[1] // 2, -1, 0]
            names = [IDX_TO_OBJECT.get(kind) for kind in held.tolist()]
            return np.array([f"with a {name}" if name in ("key", "ball", "box") else "" for name in names])
        rows = self._entries(states)[1][:, self.columns].tolist()
        names = [self.names[column] for column in self.columns]
        return np.array([", ".join(map("{} = {:g}".format, names, row)) for row in rows])
