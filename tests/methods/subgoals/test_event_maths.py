"""The statistics behind events, against worked numbers and simulation."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tensordict import TensorDict

from dsr.analysis.truth import Agreement, true_events
from dsr.envs.actions import Amounts, Choice, Choices
from dsr.envs.spec import EnvSpec, Field
from dsr.errors import DsrError
from dsr.methods.subgoals.events.change_log import Log, Steps
from dsr.methods.subgoals.events.changes import AMOUNT, Changes, Watch, key_of
from dsr.methods.subgoals.events.equations import confidence, information, overall_surprise, surprise
from dsr.methods.subgoals.events.factors import Factors
from dsr.methods.subgoals.events.labels import ActionLabels
from dsr.methods.subgoals.events.order import Order
from dsr.methods.subgoals.events.search import extend
from dsr.methods.subgoals.figures.needs import direct_needs, layout
from dsr.models.heads import ActionHead

A = np.array


def test_worked_numbers():
    # Three changes, all under an action of probability 1/4: the chance of that is 1/64.
    assert surprise(A(3.0), A(0.75), A(3.0)) == pytest.approx(math.log(64))
    assert surprise(A(2.0), A(2.0), A(8.0)) == 0
    assert confidence(A(math.log(64)), A(16)) == pytest.approx(0.8)
    assert information(A([4.0, 0]), A([2.0, 2]), A(4)) == pytest.approx(4 * math.log(2) / (1 + 3 / 24))
    # With two degrees of freedom, the p-value of G is exp(-G / 2).
    assert overall_surprise(A(5.0), 2) == pytest.approx(5)


def test_a_change_that_ignores_a_varying_policy_is_seldom_surprising():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(0.5, 1, (20_000, 30))
    observed, expected = (rng.random(probabilities.shape) < probabilities).sum(1), probabilities.sum(1)
    evidence = surprise(observed, expected, A(30.0)) * (observed > expected)
    assert all((evidence > nats).mean() <= math.exp(-nats) for nats in (1, 2, 4))


@pytest.mark.parametrize(
    "action",
    [
        Choice(count=3),
        Choices(sizes=[2, 3], firsts=[0, 0], shape=(2,), dtype="int64"),
        Choices(sizes=[9, 9], firsts=[0, 0], shape=(2,), dtype="int64"),
        Amounts(low=[-1, -1], high=[1, 1], centre=[0, 0], reach=[1, 1], shape=(2,), dtype="float32"),
    ],
    ids=str,
)
def test_a_learner_s_probabilities_are_those_of_its_samples(action):
    torch.manual_seed(0)
    head, labels = ActionHead(4, action, gain=1), ActionLabels(action)
    logits = head(torch.randn(4)).detach()
    taken = labels.of(head.distribution(logits.expand(20_000, -1)).sample(None))
    stated = labels.of_learner(TensorDict({"behaviour_logits": logits[None, None]}, [1, 1]))[0]
    np.testing.assert_allclose(np.bincount(taken.ravel(), minlength=len(stated)) / 20_000, stated, atol=0.015)


def test_an_epsilon_greedy_policy_s_probabilities():
    batch = TensorDict({"greedy": [[1]], "epsilon": [[0.3]], "action_mask": [[[False, True, True]]]}, [1, 1])
    np.testing.assert_allclose(ActionLabels(Choice(count=3)).of_learner(batch), [[0, 0.85, 0.15]])


def test_a_change_is_fleeting_if_it_is_soon_taken_back_in_the_same_episode():
    # Episode, time, and whether the factor rises.
    rows = [(0, 1, 1), (0, 9, 0), (0, 18, 1), (0, 19, 1), (1, 20, 0)]
    episode, time, rises = A(rows).T
    zeros = 0 * time
    steps = Steps(zeros[:, None], zeros[:, None], episode, time, time, time)
    log = Log.of(steps, Changes(np.arange(5), zeros, key_of(zeros, 1 - rises, rises), zeros))
    assert log.with_fleeting_marked(
        SimpleNamespace(is_slow=A([True]), types=A([AMOUNT]))
    ).is_fleeting.tolist() == [True, True, False, False, False]
    assert log.newest(1, time == 1, time < 0).steps.time.tolist() == [1, 19, 20]


def test_a_trimmed_log_keeps_what_explains_a_rare_change():
    """Key 7 is an event's. Key 9 came only on its first step."""
    time, step, key = np.arange(3), A([0, 0, 1, 2]), A([7, 9, 7, 7])
    log = Log.of(
        Steps(time[:, None], time[:, None], time, time, time, time), Changes(step, key, key, 0 * key)
    )
    assert log.newest(1, key < 0, key == 7).changes.key.tolist() == [7, 9, 7]
    assert log.newest(1, key < 0, key < 0).changes.key.tolist() == [9, 7]


def events_in(policy, quiet, rng, causes=None, searches=1):
    """A log of 128 rises of one slow amount. They come with any action, or only with `causes`."""
    spec = EnvSpec(
        action=Choice(count=len(policy)),
        shapes={"vector": (1,)},
        fields=[Field(kind="box", shape=(1,))],
        extras=[],
    )
    yes, is_quiet = A([True]), np.arange(len(policy)) < quiet
    watch = Watch(
        Factors(spec, ["amounts"]), A([AMOUNT]), A([0.5]), A([0]), np.zeros((0, 3)), yes, yes, yes, is_quiet
    )
    labels = rng.choice(causes, 128) if causes else rng.choice(len(policy), 128, p=policy)
    each, zeros = np.arange(128), np.zeros(128, int)
    steps = Steps(labels[:, None], np.tile(np.float32(policy), (128, 1)), each, zeros + 20, zeros, each)
    events = []
    extend(
        events,
        Log.of(steps, Changes(each, zeros, key_of(zeros, zeros, zeros + 1), zeros)),
        watch,
        10_000,
        searches,
    )
    return events


@pytest.mark.parametrize(
    ("policy", "quiet"),
    [
        ([0.25] * 4, 0),
        ([0.25] * 4, 3),
        ([0.98, 0.01, 0.01], 0),
        ([0.98, 0.01, 0.01], 3),
        ([1 / 128] * 128, 0),
    ],
    ids=["moves", "quiet", "sure moves", "sure quiet", "many"],
)
def test_a_change_that_ignores_the_action_is_seldom_an_event(policy, quiet):
    rng = np.random.default_rng(0)
    assert sum(len(events_in(policy, quiet, rng)) for _ in range(100)) <= 4
    assert sum(len(events_in(policy, quiet, rng, searches=25)) for _ in range(100)) <= 1
    assert len(events_in(policy, quiet, rng, causes=[1])) == 1


def test_random_play_with_two_actions_still_has_a_choice():
    labels, is_held = A([[0], [0], [1], [0]]), A([False, True, False, False])
    probabilities = ActionLabels(Choice(count=2)).of_random_play(labels, is_held, A([True, False]), None)
    np.testing.assert_allclose(probabilities, [[0.75, 0.25]] * 4)


def test_needs_count_only_episodes_in_which_both_events_were_known():
    order = Order.empty()
    for _ in range(50):
        order.add([0], known=1, success=0)
    for _ in range(5):
        order.add([1, 0, 2, 1], known=3, success=1)
    assert [order.needs(event) for event in range(3)] == [[1], [], [0, 1]]
    assert order.outcomes[0].tolist() == [[0, 0], [50, 5]]


def test_the_graph_shows_only_direct_needs_from_top_to_bottom():
    needs = direct_needs({0: [], 1: [0], 2: [0, 1], 3: [0, 1], 4: []})
    assert needs == {0: [], 1: [0], 2: [1], 3: [1], 4: []}
    assert layout(needs) == [[0, 4], [1], [2, 3]]


def test_a_subgoal_that_mixes_two_true_events_is_right_for_only_one():
    scores = Agreement({0: "mixed", 1: "false"})
    scores.add([0, 0, 0, 1, -1, 9], [["wood"], ["wood"], ["stone"], [], ["wood"], []])
    assert (scores.precision(), scores.recall(["wood"]), scores.recall(["stone"])) == (2 / 4, 2 / 3, 0)


def test_true_events_come_from_counters_labels_or_flags():
    counters = [None, {"wood": 1, "health": 9}, None, {"wood": 1, "stone": A([1])}]
    assert true_events("made", counters) == [["wood"], [], ["stone"]]
    assert true_events("event", [None, "key", "", 3, 0, None]) == [["key"], [], ["3"], [], []]
    assert true_events("pushed", [False, np.True_, False]) == [["pushed"], []]
    with pytest.raises(DsrError, match="a label or a dict of counters"):
        true_events("place", [None, np.zeros(2)])
