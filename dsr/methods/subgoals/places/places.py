"""Places: the bottlenecks of a world that stays the same, such as its doorways."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.analysis.subgoal import Found
from dsr.envs.coordinates import decoded
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.novelty.ruler import Ruler
from dsr.methods.subgoals.places.cells import MOST_CELLS, CellGraph, cell_graph
from dsr.methods.subgoals.places.doorways import doorways_in
from dsr.methods.subgoals.places.positions import likely_planes, step_sizes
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
"""A cell is reached within this share of a typical step, or this many radii of a cell if that is more."""
LEAST_REACH_OF_A_DOORWAY = 0.75
"""In typical steps. Few paths jump over that, and in a grid it holds no neighbouring cell."""


class Play(NamedTuple):
    """Stored states, episode after episode, and some columns beside them."""

    states: TensorDict
    episode: np.ndarray
    stretch: np.ndarray
    """It numbers the runs of steps between events."""
    phase: np.ndarray

    def phases(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each phase that has enough steps, with its rows."""
        for phase in range(MOST_PHASES):
            if len(rows := np.flatnonzero(self.phase == phase)) >= FEWEST_STEPS:
                yield phase, rows


class Place(NamedTuple):
    example: int
    phase: int
    score: float
    visits: int
    reach: float
    node: int = 0


class Places(nn.Module):
    """Each phase of an episode has places of its own: the door is no passage until the key is taken.

    Where some entries of the observation move as a position does, places are doorways in their plane.
    Otherwise they are necks in a graph of the control features.
    """

    phases: Tensor
    scores: Tensor
    visits: Tensor
    reach: Tensor
    plane: Tensor
    """The two `decoded` entries in which places lie, or -1 if they lie in the features."""
    plane_steps: Tensor
    nodes: Tensor
    node_scores: Tensor
    node_positions: Tensor
    edges: Tensor

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        self.spec, position_size = spec, len(spec.position.low) if spec.position else 0
        self.examples = States(spec.single_frame().shapes | {"position": (position_size,)}, MOST_PLACES)
        for name in ("phases", "nodes", "visits"):
            self.register_buffer(name, torch.zeros(MOST_PLACES, dtype=torch.int64))
        for name in ("scores", "reach"):
            self.register_buffer(name, torch.zeros(MOST_PLACES))
        self.register_buffer("plane", torch.full((2,), -1))
        self.register_buffer("plane_steps", torch.ones(2))
        self.register_buffer("node_scores", torch.zeros(MOST_PHASES, MOST_CELLS))
        self.register_buffer(
            "node_positions", torch.zeros(MOST_PHASES, MOST_CELLS, min(WIDEST_DRAWN, position_size))
        )
        self.register_buffer("edges", torch.zeros(MOST_PHASES, MOST_EDGES, 2, dtype=torch.int32))

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def lie_in_a_plane(self) -> bool:
        return int(self.plane[0]) >= 0

    @property
    def keeps_positions(self) -> bool:
        return 0 < self.examples.get_buffer("position").shape[1] <= WIDEST_DRAWN

    def cell_positions(self) -> np.ndarray:
        """The positions of the cells of all graphs."""
        return self.node_positions[self.node_scores > 0].numpy()

    def points(self, states: dict[str, Tensor] | TensorDict, ruler: Ruler) -> np.ndarray:
        """Where some states lie, in typical steps: [states, dimensions]."""
        if not self.lie_in_a_plane:
            return ruler.points(states).numpy()
        values = decoded(self.spec.fields, states["vector"].cpu().numpy())
        return values[:, self.plane.tolist()] / self.plane_steps.cpu().numpy()

    def within_reach(self, states: dict[str, Tensor] | TensorDict, ruler: Ruler) -> np.ndarray:
        """Whether each state lies within reach of each place, whatever its phase: [states, places]."""
        gaps = cdist(self.points(states, ruler), self.points(self.examples.rows(), ruler))
        return gaps < self.reach[: len(self)].cpu().numpy()

    def fit(self, play: Play, ruler: Ruler) -> None:
        for buffer in self.buffers():
            buffer.zero_()
        self.plane.fill_(-1)
        has_positions = len(self.spec.moving) >= 2
        found = self._doorways(play, ruler) if has_positions else self._necks(play, ruler)
        found = sorted(found, key=lambda place: -place.score)[:MOST_PLACES]
        for index, place in enumerate(found):
            self.phases[index], self.nodes[index] = place.phase, place.node
            self.scores[index], self.visits[index] = place.score, place.visits
            self.reach[index] = place.reach
        self.examples.fill(play.states[torch.tensor([place.example for place in found], dtype=torch.int64)])

    def _doorways(self, play: Play, ruler: Ruler) -> list[Place]:
        """Those of the first likely plane that has any."""
        values, found = decoded(self.spec.fields, play.states["vector"].numpy()), list[Place]()
        for entries in likely_planes(values, play.episode, self.spec.moving):
            self.plane.copy_(torch.tensor(entries))
            self.plane_steps.copy_(torch.from_numpy(step_sizes(values[:, entries], play.episode)))
            points = self.points(play.states, ruler)
            for phase, rows in play.phases():
                for doorway in doorways_in(points[rows], play.episode[rows]):
                    example = rows[np.linalg.norm(points[rows] - doorway.centre, axis=1).argmin()]
                    score = 1 - doorway.width / doorway.room_width
                    reach = max(doorway.width / 2, LEAST_REACH_OF_A_DOORWAY)
                    place = Place(int(example), phase, float(score), doorway.visits, float(reach))
                    found.append(place)
            if found:
                break
        return found

    def _necks(self, play: Play, ruler: Ruler) -> Iterator[Place]:
        points, finest = ruler.points(play.states), max(FINEST_CELL, 2 * ruler.noise / ruler.typical)
        for phase, rows in play.phases():
            if graph := cell_graph(points[rows], play.episode[rows], play.stretch[rows], finest):
                graph.examples = rows[graph.examples]
                self._keep(phase, graph, play.states["position"])
                reach = max(LEAST_REACH, CELLS_OF_REACH * graph.radius)
                for node in graph.peaks:
                    score = float(1 - 1 / graph.scores[node])
                    yield Place(int(graph.examples[node]), phase, score, int(graph.visits[node]), reach, node)

    def _keep(self, phase: int, graph: CellGraph, positions: Tensor) -> None:
        parts: list[Any] = [graph.scores, positions[graph.examples, :WIDEST_DRAWN], graph.edges[:MOST_EDGES]]
        for buffer, part in zip((self.node_scores, self.node_positions, self.edges), parts, strict=True):
            buffer[phase, : len(part)] = torch.as_tensor(part).to(buffer)

    def found(self) -> list[Found]:
        """Best first. A score of 0.5 means half the room's width, or twice the median cell's current."""
        examples = self.examples.rows()
        return [
            Found(
                "place",
                {key: rows[i] for key, rows in examples.items()},
                float(self.scores[i]),
                int(self.visits[i]),
                needs_one_layout=not self.lie_in_a_plane,
            )
            for i in range(len(self))
        ]
