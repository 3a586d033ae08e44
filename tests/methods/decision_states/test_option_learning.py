"""DS-VIC learns a small problem, and a control that lacks the essential part does not."""

import numpy as np
import pytest
import torch
from helpers import final_scores, fit, tiny

import dsr
from dsr.methods.decision_states.equations import prior_information
from dsr.methods.decision_states.scores import doorways_and_junctions


@pytest.mark.slow
def test_discovery_finds_options_unless_the_bottleneck_is_shut(tmp_path):
    task = "env=four_rooms env.grid_size=7 env.view_size=3 steps=160000 num_envs=128 eval_episodes=200"
    task += " options.horizon=8 options.initial=2 options.max=2 bottleneck.ramp=0"
    free = final_scores(f"{task} bottleneck.start=100000", tmp_path / "free")
    shut = final_scores(f"{task} bottleneck.start=0 bottleneck.beta=10", tmp_path / "shut")
    assert free["information"] >= free["information_mixture"] >= free["empowerment"] > 0.3
    assert shut["empowerment"] < 0.05


@pytest.mark.parametrize("salient", [0, 1])
def test_the_agent_goes_where_the_pretrained_encoder_finds_it_salient(salient, tmp_path):
    """Two encoders that differ only in their salient cell. Counts alone cannot tell those cells apart."""
    fork = "env=gym env.id=toys:Fork-v0"
    fit(tiny("option_discovery", "steps=32 options.horizon=1", fork), tmp_path)
    stage = dsr.build_stage(
        dsr.configure(*tiny("goal_transfer", f"pretrained={tmp_path} steps=960 optimizer.lr=0.02", fork))
    )
    encoder = stage.bonus.salience.encoder

    # Teach it a large KL in one cell, and none in the other.
    cells, wanted = torch.eye(3), 2.0 * (torch.arange(2) == salient)
    optimizer = torch.optim.Adam(encoder.requires_grad_(True).parameters(), 0.03)
    for _ in range(100):
        start = encoder.memory.step(encoder.features({"vector": cells[[2, 2]]}), torch.zeros(2, 8))
        memory = encoder.memory.step(encoder.features({"vector": cells[:2]}), start)
        information = prior_information(*encoder(memory.unsqueeze(1), torch.eye(7)[:2])).mean(-1)
        optimizer.zero_grad()
        (information - wanted).square().sum().backward()
        optimizer.step()
    encoder.requires_grad_(False)

    fit(stage)
    assert stage.network.step({"vector": cells[2:]})["logits"].softmax(-1)[0, salient] > 0.9


def test_doorways_and_junctions_come_from_the_layouts_graph():
    plan = np.array([list(row) for row in ("#########", "#..#..#.#", "#..*..**#", "#..#..#.#", "#########")])
    assert (doorways_and_junctions(plan != "#") == (plan == "*")).all()
