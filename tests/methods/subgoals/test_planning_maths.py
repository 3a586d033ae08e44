"""The planner's parts against worked numbers and plain oracles."""

import math
from types import SimpleNamespace

import networkx
import numpy as np
import pytest
import torch
from tensordict import TensorDict

from dsr.losses import HindsightLoss
from dsr.methods.subgoals.events.rules.motion import DIRECTIONS, NOWHERE, TILES, UNSEEN
from dsr.methods.subgoals.events.rules.rule import Condition, Effect, Rule
from dsr.methods.subgoals.skills.chains import Chains, State
from dsr.methods.subgoals.skills.contest import POLICY, Contest
from dsr.methods.subgoals.skills.experiments import ENOUGH, Experiments
from dsr.methods.subgoals.skills.maps import SIDE, remember
from dsr.methods.subgoals.skills.routes import ENTER, Targets, Terrain, best_route

FLOOR, WALL, ROCK, PRIZE, TABLE = range(5)
DIG = 4


def test_the_target_is_one_at_the_goal_zero_at_a_death_and_else_discounted():
    learner, lagged = (lambda inputs, key=key: inputs[key] for key in ("learnt", "lagged"))
    logit = math.log(3)  # A value of 0.75.
    reached = {
        "learnt": torch.tensor([[0.0, 1]] * 3),  # The learner chooses the second action,
        "lagged": torch.tensor([[9.0, 0]] * 3),  # which the target network values at 0.5.
        "reward": torch.tensor([[1.0], [0], [0]]),
        "terminated": torch.tensor([[True], [True], [False]]),
    }
    columns = {
        "learnt": torch.full((3, 2), logit),
        "action": torch.zeros(3, dtype=torch.int64),
        "next": reached,
    }
    mean_target = (1 + 0 + 0.9 * 0.5) / 3
    expected = -(mean_target * math.log(0.75) + (1 - mean_target) * math.log(0.25))
    terms = HindsightLoss(learner, lagged, gamma=0.9, double=True)(TensorDict(columns, [3]))
    assert terms["loss_q"].item() == pytest.approx(expected)


def chains_of(rules):
    for event, rule in enumerate(rules):
        rule.event, rule.chance = event, 1.0
    reading = SimpleNamespace(is_busy=np.zeros(9, bool))
    return Chains(SimpleNamespace(rules=rules, means=[], built=[TABLE], reading=reading))


def test_a_chain_adds_up_the_amounts_and_uses_what_is_at_hand():
    at_least = [Condition("range", 0, low=amount) for amount in (1, 2)]
    chop = Rule(0, [], [Effect(0, True, 1)])
    table = Rule(1, [at_least[1]], [Effect(0, True, -2)], made=TABLE, needs=[0])
    axe = Rule(
        2, [at_least[0], Condition("near", values=(TABLE,))], [Effect(0, True, -1), Effect(1, True, 1)]
    )
    chains = chains_of([chop, table, axe])
    assert chains.plan(axe, State([0, 0], set(), set())) == [chop, chop, table, chop, axe]
    assert chains.plan(axe, State([2, 0], set(), set())) == [table, chop, axe]
    assert chains.plan(axe, State([1, 0], {TABLE}, set())) == [axe]


def test_a_search_through_rules_that_need_each_other_gives_up():
    rules = [Rule(action, [Condition("range", 0, low=1)], [Effect(0, True, 1)]) for action in range(30)]
    assert chains_of(rules).plan(rules[0], State([0], set(), set())) is None


def shortest_by_networkx(board, start, can_turn):
    """Digging takes a step for each blow, and the agent must face the rock."""
    graph = networkx.DiGraph()
    for (row, column), heading in (
        (cell, heading) for cell in np.argwhere(board != WALL) for heading in range(4)
    ):
        here = row, column, heading
        for turn in (1, 3) if can_turn else ():
            graph.add_edge(here, (row, column, (heading + turn) % 4), weight=1)
        for direction in [heading] if can_turn else range(4):
            cell = tuple(DIRECTIONS[direction] + (row, column))
            if board[cell] == PRIZE:
                graph.add_edge(here, "prize", weight=1)
            elif board[cell] == FLOOR or (board[cell] == ROCK and direction == heading):
                graph.add_edge(here, (*cell, direction), weight=1 if board[cell] == FLOOR else 3)
            elif direction != heading:
                graph.add_edge(here, (row, column, direction), weight=1)
    return networkx.single_source_dijkstra_path_length(graph, start).get("prize", math.inf)


@pytest.mark.parametrize("can_turn", [False, True])
def test_a_route_is_as_short_as_networkx_finds_also_across_the_maps_edge(can_turn):
    motions = (
        [(3, NOWHERE), (1, NOWHERE), (0, 0), (0, NOWHERE)] if can_turn else [(0, step) for step in range(4)]
    )
    terrain = Terrain(np.zeros(TILES, np.int16), np.full(TILES, -1), np.zeros(TILES, bool))
    terrain.costs[[FLOOR, ROCK]], terrain.clearing[ROCK] = (1, 3), DIG
    tiles = np.array([[[PRIZE], [-1], [-1]]], np.int16)
    targets = Targets(tiles, np.array([ENTER]), np.zeros(1, bool), np.zeros(1), np.array([999]))
    for seed in range(20):
        inner = np.random.default_rng(seed).choice(3, (9, 9), p=[0.55, 0.2, 0.25])
        board = np.pad(inner, 1, constant_values=WALL)
        board[1, 1], board[9, 8] = FLOOR, PRIZE
        chart = np.full((SIDE, SIDE), UNSEEN, np.int16)
        chart[:11, :11] = board
        pose = np.array([SIDE - 4, SIDE - 4, seed % 4])
        _, steps, _ = best_route(
            np.roll(chart, (-5, -5), (0, 1)), pose, np.array(motions), terrain, targets, np.ones(1)
        )
        assert steps == shortest_by_networkx(board, (1, 1, seed % 4), can_turn)


@pytest.mark.parametrize("heading", range(4))
def test_a_view_that_turns_is_turned_back_on_the_map(heading):
    world = np.arange(25, dtype=np.int16).reshape(5, 5)
    chart = np.full((1, SIDE, SIDE), 12, np.int16)
    remember(chart, np.array([[2, 2, heading]]), np.rot90(world, heading)[None].copy(), True)
    assert (chart[0, :5, :5] == world).all()


def test_an_experiment_is_due_only_with_something_that_no_failure_had():
    record, place = Experiments(), (0, 0)
    record.record(place, 1, 0b011, ENOUGH)
    assert [record.is_due(place, 1, each) for each in (0b011, 0b001, 0b100, 0b111)] == [
        False,
        False,
        True,
        True,
    ]
    assert record.is_due(place, 2, 0b001) and record.is_due((0, 1), 1, 0b001)


def endings(reward, count):
    outcome = {"reward": torch.full((count, 1, 1), reward), "done": torch.ones(count, 1, 1, dtype=torch.bool)}
    return TensorDict({"next": outcome | {"success": outcome["reward"] > 0}}, [count, 1])


def test_the_policy_must_earn_its_win_in_episodes_of_its_own():
    contest = Contest(planner_plays=True)
    contest.observe(endings(1.0, 1), np.zeros(1), steps=10)
    assert not contest.has_solved_it, "one episode says nothing"
    contest.observe(endings(1.0, 30), np.zeros(30), steps=20)
    assert contest.has_solved_it
    contest.player.fill_(POLICY)
    contest.observe(endings(5.0, 30), returns := np.full(30, np.nan), steps=30)
    assert contest.planner_wins
    contest.observe(endings(5.0, 30), returns, steps=40)
    assert not contest.planner_wins
