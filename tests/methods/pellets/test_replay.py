"""The replay, filled with frames that are tagged with their env, episode and step."""

import numpy as np
import pytest
import torch
from helpers import fit, tiny
from tensordict import TensorDict
from torch.testing import assert_close

import dsr
from dsr.data.storage import bytes_per_step
from dsr.envs import backend_for
from dsr.envs.actions import Choice
from dsr.envs.spec import EnvSpec
from dsr.methods.pellets.replay import PelletReplay
from dsr.methods.pellets.returns import Returns
from dsr.methods.pellets.storage import pellet_layout

SPEC = EnvSpec(
    action=Choice(count=3),
    shapes={"pixels": (4, 1, 3)},
    fields=[],
    extras=[],
    frame_stack=4,
    has_lives=True,
)
ENVS, GAMMA = 3, 0.5
VALUES = torch.tensor([100.0, 200.0])


def length_of(env, episode):
    return 1 + (env + 3 * episode) % 9


def terminates(env, episode):
    return (env + episode) % 2 == 0


def stack_at(env, episode, step):
    return [[[env + 1, episode, t]] if t >= 0 else [[0, 0, 0]] for t in range(step - 3, step + 1)]


def filled(steps, capacity=40, death_window=0, length_of=length_of, n_step=1, values=VALUES, **options):
    """Step t pays t + 1 and takes action t % 3; step 2 also collects pellet 1."""
    returns = Returns(n_step, GAMMA, lambda: values)
    replay = PelletReplay(SPEC, ENVS, capacity, seed=0, returns=returns, death_window=death_window, **options)
    clocks = [[0, 0] for _ in range(ENVS)]
    for _ in range(steps):
        rows = []
        for env, (episode, t) in enumerate(clocks):
            done = t + 1 == length_of(env, episode)
            ended = done and terminates(env, episode)
            row = {
                "is_init": [t == 0],
                "action": t % 3,
                "greedy": 1,
                "epsilon": 0.3,
                "pellet": 1 if t == 2 else -1,
            }
            row["pixels"] = np.array(stack_at(env, episode, t)).astype(np.uint8)
            row["next"] = {"reward": [t + 1.0], "terminated": [ended], "life_lost": [ended]}
            row["next"]["pixels"] = np.array(stack_at(env, episode, t + 1)).astype(np.uint8)
            rows.append(TensorDict(row))
            clocks[env] = [episode + 1, 0] if done else [episode, t + 1]
        replay.extend(torch.stack(rows).unsqueeze(1))
    return replay, clocks


def tag(frames):
    env, episode, step = frames[-1, 0].tolist()
    return env - 1, episode, step


def test_stacks_and_returns_equal_a_plain_loop_after_the_ring_has_wrapped():
    replay, clocks = filled(170, n_step=3)
    for sample in replay.sample(400):
        env, episode, t = tag(sample["pixels"])
        finished = episode < clocks[env][0]
        end = length_of(env, episode) if finished else clocks[env][1]
        ends_here = finished and terminates(env, episode)
        rewards = [GAMMA ** (u - t) * (u + 1 + 200 * (u == 2)) for u in range(t, end)]
        n = min(3, end - t)
        assert sample["pixels"].tolist() == stack_at(env, episode, t) and sample["action"] == t % 3
        assert sample["next", "pixels"].tolist() == stack_at(env, episode, t + n)
        assert sample["reward"] == sum(rewards[:3])
        assert sample["discount"] == (0 if ends_here and t + n == end else GAMMA**n)
        assert sample["next", "reward"] == sample["reward"] and sample["steps_to_next_obs"] == n
        assert sample["next", "terminated"] == (ends_here and t + n == end)
        assert sample["collected"].tolist() == [False, t > 2]
        assert sample["next", "collected"].tolist() == [False, t + n > 2]
        # 0.5 ** 7 is the first negligible discount.
        assert sample["monte_carlo_return"] == sum(rewards[:7])
        assert sample["cut_discount"] == (0 if ends_here or end - t >= 7 else GAMMA ** (end - t))
        if sample["cut_discount"]:
            assert sample["cut", "pixels"].tolist() == stack_at(env, episode, end)


def test_pellets_are_valued_when_they_are_sampled():
    def returns(values):
        batch = filled(30, values=values)[0].sample(50)
        return batch["monte_carlo_return"], batch["pixels"][:, -1, 0, 2]

    (before, step), (after, _) = returns(VALUES), returns(VALUES / 2)
    assert (before - after)[step == 2].unique().tolist() == [100]
    assert (before - after)[step == 1].max() == 50 and not (before - after)[step > 2].any()


@pytest.mark.parametrize("death_window", [0, 2])
def test_pairs_stay_inside_an_episode_and_out_of_its_death_window(death_window):
    replay, clocks = filled(170, death_window=death_window)
    pairs = replay.sample_pairs(400, horizon=5)
    assert set(pairs["length"].tolist()) == {1, 2, 3, 4}
    assert pairs["action_probs"][0, 0].tolist() == pytest.approx([0.1, 0.8, 0.1])
    for sample in pairs:
        (env, episode, t), k = tag(sample["pair", "pixels"][0]), int(sample["length"])
        assert (
            tag(sample["pair", "pixels"][1]) == tag(sample["next_pair", "pixels"][1]) == (env, episode, t + k)
        )
        assert tag(sample["next_pair", "pixels"][0]) == (env, episode, t + 1)
        assert sample["actions"][:k].tolist() == [u % 3 for u in range(t, t + k)]
        if terminates(env, episode) and episode < clocks[env][0]:
            assert t + k <= length_of(env, episode) - death_window


def test_a_death_window_pays_no_pellet():
    replay, _ = filled(40, death_window=2, length_of=lambda env, episode: 4)
    batch = replay.sample(300)
    paid = {
        (terminates(*tag(s["pixels"])[:2]), float(s["reward"])) for s in batch if tag(s["pixels"])[2] == 2
    }
    assert paid == {(True, 3), (False, 203)}


def test_first_and_last_steps_are_drawn_at_their_fair_rate():
    replay, _ = filled(100, capacity=200, length_of=lambda env, episode: 5)
    steps = replay.sample(20_000)["pixels"][:, -1, 0, 2]
    assert (steps.bincount() / 20_000).tolist() == pytest.approx([0.2] * 5, abs=0.012)


def test_an_endless_episode_keeps_only_the_newest_steps():
    replay, _ = filled(200, length_of=lambda env, episode: 10**9)
    steps = replay.sample(500)["pixels"][:, -1, 0, 2]
    assert len(replay) == ENVS * 36 and (steps.min(), steps.max()) == (164, 199)


def test_an_atari_step_takes_under_7_5_kb():
    config = dsr.configure("stage=pellet_q")
    spec = backend_for(config.env).describe()
    replay = PelletReplay(spec, 2, 50, seed=0, returns=Returns(pellet_values=lambda: torch.zeros(100)))
    stored = sum(array.nbytes for array in replay.storage.arrays.values())
    assert stored / 100 == bytes_per_step(pellet_layout(spec, 100)) < 7500


def test_it_is_a_torchrl_replay_buffer(tmp_path):
    replay, _ = filled(50, priority=0.5)
    everything = replay[:]
    assert len(everything) == len(replay) == len({tag(frames) for frames in everything["pixels"]})
    assert {tag(frames) for frames in replay.sample(2000)["pixels"]} == {tag(f) for f in everything["pixels"]}
    assert torch.equal(replay[-1]["pixels"], everything["pixels"][-1])

    from_memory, from_disk = (filled(0, priority=0.5)[0] for _ in range(2))
    from_memory.load_state_dict(replay.state_dict())
    replay.dumps(tmp_path)
    from_disk.loads(tmp_path)
    expected = replay.sample(50).exclude("cut")
    assert (from_memory.sample(50).exclude("cut") == expected).all()
    assert (from_disk.sample(50).exclude("cut") == expected).all()
    replay.empty()
    assert len(replay) == 0


def test_a_ring_that_is_cut_short_on_disk_is_refused(tmp_path):
    replay, _ = filled(60)
    replay.storage.dumps(tmp_path)
    (tmp_path / "env-1.bin").write_bytes((tmp_path / "env-1.bin").read_bytes()[:-1])
    with pytest.raises(dsr.DsrError, match="damaged"):
        replay.storage.loads(tmp_path)


def test_a_replay_without_images_is_compressed_and_checked(tmp_path):
    storage = fit(tiny("subgoal_discovery", "steps=192")).replay.storage
    saved = storage.state_dict()
    storage.dumps(tmp_path)
    storage.loads(tmp_path)
    assert_close(storage.state_dict(), saved)
    on_disk = sum(path.stat().st_size for path in tmp_path.iterdir())
    assert on_disk < sum(column.nbytes for column in saved.values()) / 2
    damaged = bytearray((tmp_path / "env-1.bin.gz").read_bytes())
    damaged[-6] ^= 1
    (tmp_path / "env-1.bin.gz").write_bytes(damaged)
    with pytest.raises(dsr.DsrError, match="damaged"):
        storage.loads(tmp_path)


def test_priority_follows_the_last_error_and_new_steps_come_first():
    replay, _ = filled(20, priority=1)
    steps = replay[:]
    replay.update_priority(steps["index"], torch.where(steps["action"] == 0, 0.9, 0.1))
    share = (steps["action"] == 0).float().mean().item()
    for replay.sampler.power, weight in ((0.5, 3), (1, 9)):
        drawn = replay.sample(4000)["action"]
        expected = weight * share / (weight * share + 1 - share)
        assert (drawn == 0).float().mean().item() == pytest.approx(expected, abs=0.03)

    newer = (
        steps[:ENVS].select("pixels", "action", "next").set("is_init", torch.zeros(ENVS, 1, dtype=torch.bool))
    )
    replay.extend(newer.unsqueeze(1).expand(ENVS, 40))
    assert (replay.sampler.errors[tuple(replay[:]["index"].numpy().T)] == 1).all()
