"""The player's distance: its parts against plain oracles, and what it learns."""

import math

import numpy as np
import pytest
import torch
from helpers import fit, tiny, weights
from torch.testing import assert_close
from toys import Arcade

import dsr
from dsr.envs import backend_for
from dsr.methods.pellets.player.differences import differing_patches
from dsr.methods.pellets.player.distance import SCENES_APART, PlayerDistance
from dsr.methods.pellets.player.equations import action_surprise, contingency, finding_error
from dsr.methods.pellets.player.scenes import MOST_SCENES, UNKNOWN, Scenes
from dsr.runs.settings import write_config

ARCADE = "env=gym env.id=toys:Arcade-v0"


@pytest.mark.parametrize("channels", [1, 3])
def test_patches_equal_plain_slices(channels):
    generator = torch.Generator().manual_seed(0)
    frames, noise = torch.randint(256, (2, 4, channels, 9, 12), generator=generator, dtype=torch.uint8)
    others = frames.where(torch.rand(frames.shape, generator=generator) < 0.9, noise)
    others[0] = frames[0]
    patches = differing_patches(frames, others, side=5, most=200)
    both = torch.stack([frames / 64, ((others.float() - frames) / 16).clamp(-2, 2)], 1)
    padded = torch.nn.functional.pad(both, [2] * 4)
    for i in range(4):
        places = (frames[i] != others[i]).any(0).nonzero()
        assert patches.places[i][patches.is_real[i]].tolist() == places.tolist()
        for values, (y, x) in zip(patches.values[i], places, strict=False):
            assert_close(values, padded[i, ..., y : y + 5, x : x + 5].flatten())


def test_too_many_differences_are_thinned_over_the_whole_frame():
    frames = torch.zeros(1, 1, 4, 4, dtype=torch.uint8)
    assert differing_patches(frames, frames + 1, 3, most=4).places.tolist() == [[[y, 0] for y in range(4)]]


def room(shade, *sprites):
    frames = torch.full((len(sprites), 1, 10, 10), shade, dtype=torch.uint8)
    for frame, place in zip(frames, sprites, strict=True):
        frame.view(-1)[place] = 255
    return frames


def test_scenes_keep_backgrounds_and_skip_the_frames_between_rooms():
    scenes = Scenes((1, 10, 10))
    scenes.calibrate(room(0, 1, 2, 3))
    scenes.observe(room(0, 1), room(7, 1))
    assert scenes.count == 1
    scenes.observe(room(9, 0, 1, 2, 3), room(9, 1, 2, 3, 4))
    frames = torch.cat([room(9, 50), room(0, 60), room(7, 70)])
    scene, backgrounds = scenes(frames)
    assert scene.tolist() == [1, 0, UNKNOWN]
    assert (backgrounds[0] == 9).all() and (backgrounds[1] == 0).all() and backgrounds[2].equal(frames[2])


def test_a_busy_scene_stays_one_and_the_number_of_scenes_is_bounded():
    scenes = Scenes((1, 10, 10))
    busy = room(0, *(slice(start, start + 10) for start in range(0, 100, 10)))
    scenes.calibrate(busy)
    scenes.observe(busy, busy)
    assert scenes.count == 1
    for shade in range(1, 2 * MOST_SCENES):
        scenes.observe(room(shade, 0), room(shade, 1))
    assert scenes.count == MOST_SCENES


def test_the_distance_in_training_sees_the_scenes_of_the_one_in_use():
    in_use = PlayerDistance(backend_for(dsr.configure("stage=ee_pretrain").env).describe())
    in_training = in_use.copy_to_train()
    in_use.calibrate(torch.zeros(3, 1, 84, 84, dtype=torch.uint8))
    assert in_training.scenes.count == 1
    assert not set(in_training.parameters()) & set(in_use.parameters())


def test_the_equations_give_worked_numbers():
    log_trust = torch.tensor([[0.75, 0.25]]).log()
    log_odds = torch.tensor([[[0.9, 0.1], [0.5, 0.5]]]).log()
    # The evidence is 0.8 and 0.2. A policy of 0.2 and 0.8 cancels it.
    for policy, chance in (([0.5, 0.5], 0.8), ([0.2, 0.8], 0.5), ([1.0, 0.0], 1.0)):
        surprise = action_surprise(log_trust, log_odds, torch.tensor([policy]), torch.tensor([0]))
        assert surprise.item() == pytest.approx(-math.log(chance), abs=1e-6)
    told = 0.75 * (0.9 * math.log(1.8) + 0.1 * math.log(0.2))
    assert_close(contingency(log_trust, log_odds), torch.tensor([[told, 0.0]]))

    sprites, changed = torch.tensor([[[0, 0], [0, 1], [9, 9]]]), torch.tensor([[[2, 2], [9, 7], [5, 5]]])
    error = finding_error(torch.tensor([[5.0, 3, 1]]).log(), sprites, changed, torch.tensor([[3, 1, 9]]))
    # With "nowhere" the odds sum to 10. The third changed pixel is near no sprite.
    first, second = math.log(8 / 10) + math.log(1 / 2), math.log(1 / 10) + math.log(1 / 9)
    assert error.item() == pytest.approx(-(3 * first + second) / 4)


@pytest.mark.parametrize("deaf", [False, True])
def test_it_follows_a_dim_dot_only_if_actions_move_it(deaf, tmp_path):
    more = f"loss=player env.kwargs.deaf={deaf} steps=2400 num_envs=16 metric.batch=32 optimizer.lr=0.01"
    fit(tiny("ee_pretrain", f"{more} replay.size=4000", ARCADE), tmp_path)
    run, env = dsr.load(tmp_path), Arcade()
    frames, infos = zip(*(env.reset(seed=seed) for seed in range(200)), strict=True)
    dots = np.array([info["position"] for info in infos])
    true = np.linalg.norm(dots[:100] - dots[100:], axis=1) / 24
    right = np.isclose(run.distance(frames[:100], frames[100:]), true, atol=1e-4).mean()
    assert right < 0.2 if deaf else right > 0.9
    hidden = np.where(frames[0] == 40, 0, frames[0])
    assert deaf or run.distance([hidden], frames[:1]) > 1.4
    assert run.distance([Arcade(floor=90).reset(seed=0)[0]], frames[:1]) == SCENES_APART


def test_q_learning_goes_on_with_the_pretrained_distance(tmp_path):
    still = "env=gym env.id=toys:Corridor-v0 env.kwargs.view=image"
    fit(tiny("ee_pretrain", "loss=player steps=160", still), tmp_path / "ee")
    words = tiny("pellet_q", f"pretrained={tmp_path / 'ee'} steps=160", still)
    stage = fit(words, tmp_path / "q")
    assert stage.bonus.spacing == 0.15
    assert "loss_player" in stage.latest and "loss_effort" not in stage.latest
    before = weights(tmp_path / "ee")
    assert not torch.equal(stage.learner.network.scenes.votes, before["network.scenes.votes"])
    assert not torch.equal(stage.learner.network.finder[0].weight, before["network.finder.0.weight"])


def test_a_frozen_distance_still_learns_of_new_scenes(tmp_path):
    fit(tiny("ee_pretrain", "loss=player steps=96", ARCADE), tmp_path)
    words = f"pretrained={tmp_path} steps=96 metric.tandem=false env.kwargs.floor=90"
    partitions = fit(tiny("pellet_q", words, ARCADE)).bonus.partitions
    assert partitions.metric.embed(partitions.rows())[:, 0].unique().tolist() == [0, 1]


def test_no_representative_comes_nearer_than_the_spacing():
    # An untrained finder is seldom steady, so each turn needs much play to have a candidate.
    words = "loss=player steps=1280 num_envs=16 partitions.gap=128"
    counts = [
        len(fit(tiny("ee_pretrain", f"{words} partitions.spacing={spacing}", ARCADE)).bonus.partitions)
        for spacing in (0.1, 2)
    ]
    assert counts == [5, 1]


@pytest.mark.parametrize(
    ("words", "distance"),
    [
        ("env.game=venture", "player"),
        ("env.game=space_invaders", "player"),
        ("env.game=freeway", "effort"),
        ("env.game=freeway loss=player", "player"),
        ("env.game=robotank", "effort"),
        ("env.game=robotank env.sticky=0", "effort"),
        ("env.game=battle_zone", "effort"),
        ("env.game=battle_zone loss=player", "player"),
        ("env.game=venture loss=effort", "effort"),
        ("env.game=venture loss._target_=toy_parts.NearIsNear", "effort"),
        ("env.game=venture recipe=paper", "effort"),
    ],
)
def test_games_with_lives_and_a_still_view_follow_the_player_unless_the_user_has_chosen(words, distance):
    config = dsr.configure("stage=ee_pretrain", *words.split())
    assert config.model.distance == distance
    assert (config.loss.name == "player") == (distance == "player")


@pytest.mark.parametrize(("loss", "rate"), [("effort", 1e-4), ("player", 1e-3)])
def test_a_distance_goes_on_learning_at_its_own_rate(loss, rate, tmp_path):
    write_config(tmp_path, dsr.configure("stage=ee_pretrain", "env.game=venture", f"loss={loss}"))
    assert dsr.configure("stage=pellet_q", f"pretrained={tmp_path}").metric.lr == rate


@pytest.mark.parametrize(
    ("words", "message"),
    [("loss=player env=mountain_car", "needs images"), ("model.distance=player", "cannot train")],
)
def test_a_distance_that_cannot_work_is_refused(words, message):
    with pytest.raises(dsr.DsrError, match=message):
        dsr.build_stage(dsr.configure("stage=ee_pretrain", *words.split()))


@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("loss: player\nwhen: {env=atari: {loss: effort}}", "effort"),
        ("when: {env=atari: {loss: {_target_: dsr.losses.EffortLoss}}}", "EffortLoss"),
        ("when: {env=atari: {loss: {name: effort}}}", "effort"),
    ],
)
def test_a_users_condition_can_choose_the_loss(text, loss, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(f"# @package _global_\n{text}")
    config = dsr.configure("stage=ee_pretrain", "env.game=venture", "experiment=mine", config_dir=tmp_path)
    assert (config.loss.name, config.model.distance) == (loss, "effort")
