"""The equations and the episode memory of the subgoal method, against worked numbers and plain loops."""

import math

import numpy as np
import pytest
import torch
from tensordict import TensorDict
from torch.testing import assert_close

from dsr.envs.actions import Choice
from dsr.envs.base import as_tensordict
from dsr.envs.spec import EnvSpec
from dsr.methods.subgoals.model import MOST_SUBGOALS
from dsr.methods.subgoals.novelty.episode_memory import EpisodeMemory, Readings
from dsr.methods.subgoals.novelty.equations import slow_directions
from dsr.methods.subgoals.novelty.rarity import StateRarity, SubgoalRarity
from dsr.methods.subgoals.practice.goal_choice import odds_by_worth
from dsr.methods.subgoals.practice.practice import SubgoalPractice
from dsr.methods.subgoals.practice.requests import encoded
from dsr.methods.subgoals.random_play import HoldingActor
from dsr.models.distributions import inverse_error, log_barrier
from dsr.models.memory import next_trace

T = torch.tensor
NONE, DOOR, WOOD, TABLE, COIN = range(-1, 4)


def test_worked_numbers():
    assert_close(inverse_error(T([[0.0, math.log(3)]]), T([[1]]), [2]), T([-math.log(0.75)]))
    # KL((.5, .5), (.2, .8)) = log(.5 / .4).
    assert_close(log_barrier(T([0.2, 0.8]).log()), T(math.log(1.25)))
    assert_close(next_trace(torch.ones(1, 6), T([[0.0, 1]])), T([[0, 2, 0.6, 1.4, 0.9, 1.1]]))


def marks_of(*steps):
    """Each step is a change in the features, the event that it is, and the one that it undoes."""
    changes, event, undone = (np.array(column)[None] for column in zip(*steps, strict=True))
    after, time = changes.cumsum(1).astype(np.float32), np.arange(len(steps))[None]
    readings = Readings(
        is_init=time == 0,
        before=(after - changes).astype(np.float32),
        after=after,
        radius=np.full(time.shape, 0.25),
        event=event,
        undone=undone,
        is_lasting=event == COIN,
    )
    marks = EpisodeMemory.empty(1, 3).record(readings)
    return type(marks)(*(column[0].astype(int).tolist() for column in marks))


WALK, BACK, STAY = (((x, 0, 0), NONE, NONE) for x in (1, -1, 0.1))
OPEN, SHUT = ((0, 1, 0), DOOR, NONE), ((0, -1, 0), NONE, DOOR)
GATHER, BUILD = ((0, 0, 1), WOOD, NONE), ((0, 0, -1), TABLE, WOOD)
WALK_ONTO_COIN = (1, 0, 0), COIN, NONE


def test_only_a_first_time_or_a_new_high_is_progress():
    assert marks_of(OPEN, SHUT, OPEN, WALK, SHUT, OPEN, WALK, OPEN).progress == [1, 0, 0, 0, 0, 0, 0, 2]
    assert marks_of(GATHER, GATHER, BUILD, WALK, GATHER, GATHER).progress == [1, 2, 1, 0, 0, 3]


def test_a_dial_that_goes_round_pays_for_one_turn():
    turn = [(change, DOOR, NONE) for change in [(1, 0, 0), (0, 1, 0), (-1, -1, 0)]]
    assert marks_of(*turn * 3).progress == [1, 2, 3] + [0] * 6


def test_a_lasting_event_renews_the_states_once():
    assert marks_of(WALK, STAY, BACK, WALK).is_new == [1, 0, 0, 0]
    marks = marks_of(WALK, WALK_ONTO_COIN, BACK, BACK, WALK, WALK_ONTO_COIN)
    assert marks.is_new == [1, 1, 1, 1, 0, 0] and marks.progress == [0, 1, 0, 0, 0, 0]


def test_a_rare_subgoal_pays_more_up_to_a_limit():
    rarity = SubgoalRarity()
    assert rarity.weights()[0] == 1
    rarity.count(np.repeat([0, 1, 2], [100, 25, 1]), episodes_begun=100)
    assert rarity.weights()[:4].tolist() == [1, 2, 4, 4]
    rarity.count(np.repeat(1, 100), episodes_begun=100)
    kept = 100 * 0.99**100
    assert rarity.weights()[0] == pytest.approx(math.sqrt((kept + 100) / kept), rel=1e-4)


def test_a_state_pays_by_its_count_over_the_whole_run():
    spec = EnvSpec(action=Choice(count=2), shapes={"vector": (2,)}, fields=[], extras=[], vector_scale=[1, 8])
    vectors = np.float32([[0, 0], [0.01, 0.4], [0, -0.4], [0, 0], [0.2, 0], [0.2, 0]])
    is_new, memory = np.arange(6) < 5, {}
    weights = StateRarity(spec).weights(as_tensordict({"vector": vectors}, 6), is_new, memory)
    np.testing.assert_allclose(weights, np.array([0.5, 0.5, 0.5, 0.5, 1]) / 0.6, rtol=1e-5)


def test_requests_follow_worth_once_there_is_any():
    assert odds_by_worth(T([0.0, math.nan, 0])).tolist() == [1, 1, 1]
    assert_close(odds_by_worth(T([-5.0, -6, -100, math.nan])), T([1, 1, 0.02, 1]))
    assert_close(odds_by_worth(T([4.0, 2, 0, -4])), T([1, 1 / 16, 0.02, 0.02]))


def test_random_play_holds_for_a_zeta_time_unless_nothing_changes():
    def repeats(second_view):
        spec = EnvSpec(action=Choice(count=1000), shapes={"vector": (1,)}, fields=[], extras=[])
        actor = HoldingActor(spec, longest_hold=30)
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


@pytest.mark.parametrize(("wage", "earned"), [(0, [0, 0]), (-1, [4 * 0.8**2, 4]), (1, [-4 * 0.8**2, -4])])
def test_a_wage_or_a_cost_is_credited_only_as_what_an_ending_puts_a_stop_to(wage, earned):
    """Subgoal 0 comes two steps before subgoal 1, which ends the episode."""
    had = np.arange(5)[None, :, None] > np.r_[1, 3, np.full(MOST_SUBGOALS - 2, 9)]
    requests, ends = encoded(np.full((1, 5), -1), had), (torch.arange(4) == 3).view(1, 4, 1)
    reached = {"reward": torch.full((1, 4, 1), float(wage)), "done": ends, "terminated": ends}
    batch = TensorDict({"request": requests[:, :4], "next_request": requests[:, 1:], "next": reached}, [1, 4])
    practice = SubgoalPractice(None, 1.0, None)
    practice.learn_from_task(batch)
    assert practice.earnings[0, :2].tolist() == pytest.approx(earned)
