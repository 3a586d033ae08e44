"""Places: the passages of a world that stays the same, such as its doorways."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.analysis.subgoal import Found
from dsr.methods.subgoals.places.cells import MOST_CELLS, CellGraph, cell_graph
from dsr.models.states import States

MOST_PLACES = 8
"""A run keeps this many of its best places."""
MOST_PHASES, FEWEST_STEPS = 3, 2000
"""Places are sought in an episode's first phases, in each one in which random play spent enough steps."""
MOST_EDGES, WIDEST_DRAWN = 4000, 512
"""Figures show this many edges of a graph, and keep this many entries of each cell's position."""
FINEST_CELL = 0.01
"""The smallest radius of a cell, as a share of a typical step."""
LEAST_REACH, CELLS_OF_REACH = 0.1, 1.5
"""A place is reached within this share of a typical step, or this many radii of a cell if that is more."""


class Places(nn.Module):
    """Each phase of an episode has a graph of its own: the door is no passage until the key is taken."""

    phases: Tensor
    nodes: Tensor
    visits: Tensor
    reach: Tensor
    node_scores: Tensor
    node_positions: Tensor
    edges: Tensor

    def __init__(self, shapes: dict[str, tuple[int, ...]], position_size: int) -> None:
        super().__init__()
        self.examples = States(shapes | {"position": (position_size,)}, MOST_PLACES)
        for name in ("phases", "nodes", "visits"):
            self.register_buffer(name, torch.zeros(MOST_PLACES, dtype=torch.int64))
        self.register_buffer("reach", torch.zeros(MOST_PLACES))
        self.register_buffer("node_scores", torch.zeros(MOST_PHASES, MOST_CELLS))
        self.register_buffer(
            "node_positions", torch.zeros(MOST_PHASES, MOST_CELLS, min(WIDEST_DRAWN, position_size))
        )
        self.register_buffer("edges", torch.zeros(MOST_PHASES, MOST_EDGES, 2, dtype=torch.int32))

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def keeps_positions(self) -> bool:
        return 0 < self.examples.get_buffer("position").shape[1] <= WIDEST_DRAWN

    def cell_positions(self) -> np.ndarray:
        """The positions of the cells of all graphs."""
        return self.node_positions[self.node_scores > 0].numpy()

    def fit(
        self, states: TensorDict, points: Tensor, episode: np.ndarray, phases: np.ndarray, noise: float
    ) -> list[int]:
        """Find the places, and return the row of each one's example.

        `points` are the features of `states`. They and `noise` are in typical steps.
        """
        for buffer in self.buffers():
            buffer.zero_()
        peaks, finest = [], max(FINEST_CELL, 2 * noise)
        for phase in range(MOST_PHASES):
            rows = np.flatnonzero(phases == phase)
            if len(rows) >= FEWEST_STEPS and (graph := cell_graph(points[rows], episode[rows], finest)):
                graph.examples = rows[graph.examples]
                self._keep(phase, graph, states["position"])
                peaks += [(phase, node, graph) for node in graph.peaks]
        peaks = sorted(peaks, key=lambda peak: -peak[2].scores[peak[1]])[:MOST_PLACES]
        for index, (phase, node, graph) in enumerate(peaks):
            self.phases[index], self.nodes[index], self.visits[index] = phase, node, int(graph.visits[node])
            self.reach[index] = max(LEAST_REACH, CELLS_OF_REACH * graph.radius)
        chosen = torch.tensor([graph.examples[node] for _, node, graph in peaks], dtype=torch.int64)
        self.examples.fill(states[chosen])
        return chosen.tolist()

    def _keep(self, phase: int, graph: CellGraph, positions: Tensor) -> None:
        parts: list[Any] = [graph.scores, positions[graph.examples, :WIDEST_DRAWN], graph.edges[:MOST_EDGES]]
        for buffer, part in zip((self.node_scores, self.node_positions, self.edges), parts, strict=True):
            buffer[phase, : len(part)] = torch.as_tensor(part).to(buffer)

    def found(self) -> list[Found]:
        """Best first. A score of 0.5 means twice the median cell's current; 1 would be all of it."""
        examples = self.examples.rows()
        scores = 1 - 1 / self.node_scores[self.phases, self.nodes]
        return [
            Found(
                "place",
                {key: rows[i] for key, rows in examples.items()},
                float(scores[i]),
                int(self.visits[i]),
                needs_one_layout=True,
            )
            for i in range(len(self))
        ]
