"""A user's own Trainer, bonus, loss and YAML."""

import shutil

import pytest
import torch
from helpers import CORRIDOR, ROOT, differing, fit, tiny

import dsr


def test_discovery_finds_its_subgoals_with_no_checkpoint(trained):
    alone = fit(tiny("subgoal_discovery")).network.state_dict()
    saved = dsr.load(trained("subgoal_discovery")).snapshot.part("network")
    torch.testing.assert_close(dict(alone), saved)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_copy_of_a_bonuss_file_gets_the_same_agent(renamed, tmp_path):
    (tmp_path / "bonus").mkdir()
    copy = shutil.copy(ROOT / "conf/bonus/subgoals.yaml", tmp_path / "bonus/mine.yaml")
    if renamed:
        copy.write_text(copy.read_text().replace("name: subgoals", "name: mine"))
    ours, theirs = (
        dsr.configure("stage=goal_transfer", f"bonus={name}", config_dir=tmp_path).plain()
        for name in ("subgoals", "mine")
    )
    assert ours | {"bonus": None} == theirs | {"bonus": None}


def test_a_loss_that_was_swapped_in_pretraining_goes_on_training(tmp_path):
    fit(tiny("ee_pretrain", "steps=96 loss._target_=toy_parts.NearIsNear"), tmp_path)
    stage = fit(tiny("pellet_q", f"pretrained={tmp_path} steps=64"))
    assert "loss_near" in stage.latest and "loss_effort" not in stage.latest


@pytest.mark.parametrize(
    ("stage", "more"), [("goal_transfer", "bonus=rnd"), ("pellet_q", "bonus=none"), ("option_discovery", "")]
)
def test_a_users_encoder_is_trained_and_needs_trust(stage, more, tmp_path):
    words = tiny(stage, f"{more} steps=96 model._target_=toy_parts.Waves", CORRIDOR)
    before, after = dsr.build_stage(dsr.configure(*words)).state_dict(), fit(words, tmp_path).state_dict()
    assert any("users_encoder" in key and key.startswith("network.") for key in differing(before, after))
    with pytest.raises(dsr.DsrError, match="trust=True"):
        dsr.load(tmp_path)
    run = dsr.load(tmp_path, trust=True)
    assert run.policy()(run.make_env().reset(seed=0)[0]) in (0, 1)
