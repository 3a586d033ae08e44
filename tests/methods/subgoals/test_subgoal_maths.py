"""The equations and the episode memory of the subgoal method, against worked numbers and plain loops."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch
from tensordict import TensorDict
from torch.testing import assert_close

from dsr.envs.actions import Choice
from dsr.envs.base import as_tensordict
from dsr.methods.subgoals import cells
from dsr.methods.subgoals.budgets import pay
from dsr.methods.subgoals.episode_memory import EpisodeMemory, Readings
from dsr.methods.subgoals.equations import inverse_error, order_error, slow_directions
from dsr.methods.subgoals.graphs import currents
from dsr.methods.subgoals.kinds import Event, kinds_of
from dsr.methods.subgoals.random_play import HoldingActor
from dsr.models.distributions import log_barrier
from dsr.models.memory import next_trace

T = torch.tensor
LEFT, TOGGLE, PICK_UP, DROP = range(4)


def test_worked_numbers():
    assert_close(inverse_error(T([[0.0, math.log(3)]]), T([[1]]), [2]), T([-math.log(0.75)]))
    assert_close(order_error(T([1.0]), T([1 + math.log(3)])), T([-math.log(0.75)]))
    # KL((.5, .5), (.2, .8)) = log(.5 / .4).
    assert_close(log_barrier(T([0.2, 0.8]).log()), T(math.log(1.25)))
    assert_close(next_trace(torch.ones(1, 6), T([[0.0, 1]])), T([[0, 2, 0.6, 1.4, 0.9, 1.1]]))


def test_currents_against_one_circuit_for_each_pair():
    weights = np.triu(np.random.default_rng(0).random((6, 6)), 1)
    weights += weights.T
    inverse, total = np.linalg.pinv(np.diag(weights.sum(1)) - weights), 0
    for source, sink in combinations(range(6), 2):
        volts = inverse[:, source] - inverse[:, sink]
        total += weights * np.abs(volts[:, None] - volts)
    np.testing.assert_allclose(currents(weights), total / 15)


def walks(has_wall):
    """On 17 x 8 cells. Column 8 is a wall with one gap, and two corners of the two rooms look alike."""
    rng, points = np.random.default_rng(0), []
    for step, (dx, dy) in enumerate(
        np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])[rng.integers(4, size=30_000)].tolist()
    ):
        if step % 200 == 0:
            x, y = int(rng.choice([3, 13])), 4
        if 0 <= x + dx < 17 and 0 <= y + dy < 8 and not (has_wall and x + dx == 8 and y + dy != 2):
            x, y = x + dx, y + dy
        points.append((x % 15, y) if has_wall and y > 5 and x > 14 else (x, y))
    return T(points).float(), np.arange(len(points)) // 200


def test_the_doorway_is_the_best_place_though_two_corners_look_alike(monkeypatch):
    points, episode = walks(has_wall=True)
    graph = cells.cell_graph(points, episode, 0.01)
    assert points[graph.examples[graph.peaks]][0].tolist() == [8, 2]
    monkeypatch.setattr(cells, "MIXED_CORRELATION", 2)
    fooled = cells.cell_graph(points, episode, 0.01)
    assert fooled.scores.max() < graph.scores.max()


def test_an_open_room_has_no_place():
    assert cells.cell_graph(*walks(has_wall=False), 0.01).peaks == []


def marks_of(*steps, jumps=(), near=(), phases=(0,)):
    """Each step is an action and the change that it makes. All actions but LEFT are events."""
    actions, changes = (np.array(column)[None] for column in zip(*steps, strict=True))
    after, time = changes.cumsum(1).astype(np.float32), np.arange(len(steps))[None]
    readings = Readings(
        is_init=time == 0,
        action=actions,
        before=(after - changes).astype(np.float32),
        after=after,
        radius=np.full(time.shape, 0.25),
        is_event=actions != LEFT,
        age_after_jump=np.array([[dict(jumps).get(t, -np.inf) for t in range(len(steps))]], np.float32),
        near=np.isin(time, near)[..., None],
    )
    marks = EpisodeMemory.empty(1, 3, 1).record(readings, np.array(phases))
    return type(marks)(*(column[0].astype(int).tolist() for column in marks))


WALK, BACK, STAY = (LEFT, (1, 0, 0)), (LEFT, (-1, 0, 0)), (LEFT, (0.1, 0, 0))
OPEN, SHUT, SHUT_FROM_BEHIND = (TOGGLE, (0, 1, 0)), (TOGGLE, (0, -1, 0)), (TOGGLE, (0.5, -1, 0))
TAKE, LEAVE = (PICK_UP, (0, 0, 1)), (DROP, (0, 0, -1))


def test_only_a_new_high_of_its_kind_is_progress():
    marks = marks_of(OPEN, SHUT, OPEN, WALK, SHUT_FROM_BEHIND, OPEN, WALK, OPEN)
    assert marks.is_forward == [1, 0, 1, 0, 0, 1, 0, 1]
    assert marks.is_progress == [1, 0, 0, 0, 0, 0, 0, 1]
    assert marks_of(TAKE, WALK, LEAVE, TAKE, OPEN).is_progress == [1, 0, 0, 0, 1]


def test_a_dial_that_goes_round_pays_for_one_turn():
    turn = [(TOGGLE, (1, 0, 0)), (PICK_UP, (0, 1, 0)), (DROP, (-1, -1, 0))]
    assert marks_of(*turn * 3).is_progress == [1, 1, 1] + [0] * 6


def test_a_lasting_event_renews_the_states_and_opens_its_places():
    assert marks_of(WALK, STAY, BACK, WALK).is_new == [1, 0, 0, 0]
    marks = marks_of(WALK, WALK, BACK, BACK, WALK, jumps={1: 1}, near=[0, 2, 4], phases=[1])
    assert marks.is_new == [1, 1, 1, 1, 0] and marks.is_progress == [0, 1, 0, 0, 0]
    assert marks.place == [-1, -1, 0, -1, -1]


def test_a_jump_that_is_slowly_undone_counts_once():
    marks = marks_of(*[WALK, WALK, BACK, BACK] * 3, jumps={0: 1.5, 4: 1.5, 8: 1.5})
    assert sum(marks.is_forward) == 1 and not any(marks.is_new[4:])


def paid(shares):
    time = np.arange(len(shares))[None]
    return pay(np.zeros(1), np.array([shares], float), time == 0)[0]


def test_a_budget_pays_shares_of_what_is_left():
    assert paid([0.5, 0, 0.5, 0.1]).tolist() == [0.5, 0, 0.25, 0.025]
    assert paid([0.1] * 1000).sum() == pytest.approx(1)


def test_random_play_holds_for_a_zeta_time_unless_nothing_changes():
    def repeats(second_view):
        actor = HoldingActor(Choice(count=1000), ["vector"], longest_hold=30)
        actor.generator = torch.Generator().manual_seed(0)
        views = [
            {"vector": np.full((4000, 1), view), "is_init": np.zeros((4000, 1), bool)}
            for view in (0, second_view)
        ]
        first, second = (actor(as_tensordict(view, 4000))["action"] for view in views)
        return (first == second).float().mean()

    assert repeats(1) == pytest.approx(1 - 6 / math.pi**2, abs=0.02) and repeats(0) < 0.01


def test_slow_directions_keep_a_position_and_drop_noise_and_a_clock():
    torch.manual_seed(0)
    speed = torch.randn(2000, 201).mul(0.2).cumsum(1).sin()
    clock = torch.arange(201.0).expand(2000, -1)
    states = torch.stack([0.01 * speed.cumsum(1), speed, torch.randn(2000, 201), clock], -1)
    gaps = torch.randint(1, 201, (2000,))
    spans = states[torch.arange(2000), 200] - states[torch.arange(2000), 200 - gaps]
    directions = slow_directions(states[:, 200] - states[:, 199], spans, gaps, floor=1e-3)
    position, *others = directions.norm(dim=1) * spans.std(0)
    assert all(other < 0.1 * position for other in others)


def test_listed_kinds_follow_the_action_and_the_direction():
    changes = [(TOGGLE, (1, 0)), (TOGGLE, (1, 0.5)), (TOGGLE, (0, -1)), (PICK_UP, (1, 0)), (TOGGLE, (2, 0))]
    events = [Event(i, 0, action, np.float32(change)) for i, (action, change) in enumerate(changes)]
    episodes = [TensorDict({"next": {"vector": torch.zeros(1, 1, 2)}}, [1, 1])] * 5
    kinds = [(kind.action, [episode for episode, _ in kind.moments]) for kind in kinds_of(events, episodes)]
    assert kinds == [(TOGGLE, [0, 1, 4]), (TOGGLE, [2]), (PICK_UP, [3])]
