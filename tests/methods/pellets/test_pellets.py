"""Partitions, visit counts and pellets (Dann et al., Algorithm 1)."""

import numpy as np
import pytest
import torch
from helpers import CORRIDOR, AfterBatch, fit, tiny
from tensordict import TensorDict
from torch.testing import assert_close

import dsr
from dsr.analysis.episodes import play
from dsr.envs.actions import Choice
from dsr.methods.pellets.actor import EpsilonGreedyActor
from dsr.methods.pellets.partitions import VisitCounts


@pytest.fixture
def pellets():
    """On a line, with E(s, s') = (s' - s, 0), and representatives at 0 and 10."""
    pellets = dsr.build_stage(dsr.configure(*tiny("ee_pretrain", env=CORRIDOR))).bonus
    metric = pellets.partitions.metric
    metric.embed = lambda states: states["vector"].unsqueeze(-1).expand(*states["vector"].shape[:-1], 2, 1)
    metric.effort = lambda a, b: (b[..., 0, :] - a[..., 0, :]) * torch.tensor([1, 0])
    for x in torch.tensor([[0.0], [10.0]]):
        pellets.partitions.add({"vector": x, "position": x})
    return pellets


def episode(xs, life_lost=False):
    places, time = torch.tensor(xs).float().view(1, -1, 1), torch.arange(len(xs)).view(1, -1, 1)
    done = time == len(xs) - 1
    reached = {"vector": places, "position": places, "done": done, "life_lost": done & life_lost}
    return TensorDict({"is_init": time == 0, "next": reached}, [1, len(xs)])


def test_only_the_first_entry_into_a_partition_pays(pellets):
    pellets.visits.counts[:2] = torch.tensor([100.0, 4.0])
    for _ in range(2):
        assert_close(pellets(episode([1, 2, 6, 9, 1])), torch.tensor([[0.1, 0, 0.5, 0, 0]]))


def test_the_farthest_state_becomes_the_next_representative(pellets):
    pellets(episode([1, 13, 6, 9]))
    pellets.grow()
    pellets.grow()
    assert pellets.partitions.rows()["vector"].flatten().tolist() == [0, 10, 6]


@pytest.mark.parametrize(("steady_steps", "chosen"), [(1, 90), (3, 15)])
def test_a_jump_that_does_not_last_gives_no_candidate(pellets, steady_steps, chosen):
    metric = pellets.partitions.metric
    metric.steady_steps, metric.spacing = steady_steps, 5
    pellets(episode([1, 90, 89, 1, 13, 14, 15, 70, 1]))
    pellets.grow()
    assert pellets.partitions.rows()["vector"].flatten().tolist() == [0, 10, chosen]


def test_a_candidate_that_has_since_come_near_is_dropped(pellets):
    pellets(episode([1, 50]))
    metric, embed = pellets.partitions.metric, pellets.partitions.metric.embed
    metric.embed = lambda states: embed(states).clamp(max=8)
    pellets.grow()
    pellets(episode([1, 4]))
    pellets.grow()
    assert pellets.partitions.rows()["vector"].flatten().tolist() == [0, 10, 4]


def test_a_death_window_gives_no_candidates_or_visits(pellets):
    pellets.death_window = 2
    pellets(episode([1, 3, 9, 50], life_lost=True))
    pellets(episode([0, 0, 0, 0]))
    pellets.grow()
    assert pellets.partitions.rows()["vector"].flatten().tolist() == [0, 10, 3]
    assert pellets.visits.counts[:2].tolist() == pytest.approx([2, 0])


@pytest.mark.parametrize("env", ["multiroom", "mountain_car"])
def test_pre_training_copies_the_target_often_enough_to_span_its_longest_pairs(env):
    config = dsr.configure("stage=ee_pretrain", f"env={env}")
    copies = (config.steps - config.replay.warmup) / config.metric.target_every
    assert copies >= config.metric.horizon


def test_inferred_counts_by_hand():
    visits = VisitCounts(limit=3, decay=0.5)
    visits.record(torch.tensor([True]))
    visits.record(torch.tensor([False]))
    assert visits.counts.tolist() == [1, 0, 0]  # A rate of 1/3 over two episodes, but n never falls.
    visits.record(torch.tensor([True, True]))
    # A new partition that every episode has visited counts as if it had always been there.
    assert visits.counts.tolist() == pytest.approx([3 * 0.625 / 0.875, 3, 0])


def test_real_counts_by_hand():
    visits = VisitCounts(limit=3, decay=None)
    for visited in ([True], [False], [True, True]):
        visits.record(torch.tensor(visited))
    assert visits.counts.tolist() == [2, 1, 0]


def test_the_cached_look_up_equals_equations_5_and_6(trained):
    run = dsr.load(trained("ee_pretrain"))
    partitions, env = run.bonus.partitions, run.make_env()
    env.reset(seed=0)
    observations = [env.step(action)[0] for action in (0, 2, 0, 2, 0, 5, 2, 0)]
    states, anchors = (
        TensorDict(s).auto_batch_size_(1) for s in (run._states(observations), partitions.rows())
    )

    def effort(a, b):
        return partitions.metric(torch.stack([a, b]).unsqueeze(0))[0]

    def distance(a, b):
        both_ways = [(effort(r, a) - effort(r, b), effort(a, r) - effort(b, r)) for r in anchors]
        return max(difference.norm() for pair in both_ways for difference in pair)

    table = torch.tensor([[distance(state, anchor) for anchor in anchors] for state in states])
    assert len(anchors) == 5
    assert_close(partitions.nearest(states), tuple(table.min(1)), atol=1e-4, rtol=0)
    assert run.distance(observations[:1], observations[1:2]) == pytest.approx(
        distance(states[0], states[1]).item(), abs=1e-5
    )


@pytest.mark.parametrize(("spell", "random_steps"), [(None, 3), (9, 3), (2, 2)])
def test_after_too_long_without_reward_play_is_random_to_the_end_or_for_a_spell(spell, random_steps):
    actor = EpsilonGreedyActor(Choice(count=2), epsilon=0.25, patience=3, burst=spell)
    epsilons = []
    for event in "..r...r.d.":
        actor.note(torch.tensor([event == "r"]), torch.tensor([event == "d"]))
        epsilons.append(actor(TensorDict(batch_size=[1]))["epsilon"].item())
    assert epsilons == [0.25] * 5 + [1] * random_steps + [0.25] * (5 - random_steps)


def test_a_trained_actor_counts_its_own_rewards_pellets_and_lives():
    actor = EpsilonGreedyActor(Choice(count=2), None, 0.25, lambda step: step["held"], patience=2, burst=2)
    held, turns = torch.zeros(1, 3), ""
    for event in "d.r.p.d.....":
        if event == "p":
            held[0, 0] = 0.5
        step = {"last_reward": [float(event == "r")], "is_init": [[event == "d"]], "held": held}
        turns += "?" if actor(TensorDict(step, [1]))["epsilon"].item() == 1 else "g"
    assert turns == "gggggggg??gg"


def test_scoring_shakes_an_agent_that_earns_nothing(trained):
    def actions(patience):
        words = f"bonus=none epsilon.evaluation=0 epsilon.evaluation_patience={patience}"
        run = dsr.load(trained("pellet_q", words))
        return np.array(play(run, [0])[0].actions)

    greedy, shaken = actions("null"), actions(3)
    assert (greedy[:2] == shaken[:2]).all()
    assert not np.array_equal(greedy, shaken)


def test_a_run_hands_on_the_average_of_its_weights(tmp_path):
    history = []
    note = AfterBatch(lambda stage, _: history.append(stage.network.advantage.weight.detach().clone()))
    fit(tiny("pellet_q", "bonus=none steps=96 q.average=40"), tmp_path, [note])
    # A batch is 4 steps, so learning starts in the 8th, and the span is 10 of them.
    expected = torch.stack(history[7:17]).mean(0)
    for weights in history[17:]:
        expected = 0.9 * expected + 0.1 * weights
    assert_close(dsr.load(tmp_path).snapshot.network().advantage.weight, expected, atol=1e-7, rtol=0)
    assert not torch.allclose(expected, history[-1], atol=1e-4)


def test_the_q_network_sees_the_collected_pellets_values(trained):
    run = dsr.load(trained("pellet_q"))
    network, state = run.snapshot.network(), run._states([run.make_env().reset(seed=0)[0]])
    assert not torch.equal(
        *(network(state | {"pellet_values": torch.full((1, 8), value)}) for value in (0.0, 1.0))
    )


@pytest.mark.parametrize("tandem", [True, False])
def test_the_metric_trains_in_tandem_unless_frozen(trained, tandem):
    before, after = (
        dsr.load(f).bonus.partitions.metric.head.weight
        for f in (trained("ee_pretrain"), trained("pellet_q", f"metric.tandem={tandem}"))
    )
    assert torch.equal(before, after) != tandem
