"""The losses against oracles, and the networks' wiring."""

import pytest
import torch
from helpers import CORRIDOR, AfterBatch, batches_of, differing, fit, tiny
from lightning.pytorch import Callback
from torch.testing import assert_close
from torchrl import objectives

from dsr.models.torchrl_modules import actor_critic_modules

T = torch.tensor


@pytest.mark.parametrize("name", ["a2c", "ppo"])
def test_a2c_and_ppo_equal_torchrls(name):
    stage, batches = batches_of(
        tiny("goal_transfer", f"bonus=count loss={name} loss.normalize_advantage=false optimizer.lr=0.1")
    )
    batch = batches[0].reshape(-1)
    oracle = (objectives.A2CLoss if name == "a2c" else objectives.ClipPPOLoss)(
        **actor_critic_modules(stage.network),
        entropy_coeff=stage.loss.entropy_coeff,
        critic_coeff=stage.loss.critic_coeff,
        loss_critic_type="l2",
    )
    ours, theirs = stage.loss(batch), oracle(batch.clone())
    for term in ("loss_objective", "loss_entropy", "loss_critic"):
        assert_close(ours[term], theirs[term])


@pytest.mark.parametrize(
    ("stage", "more"),
    [
        ("goal_transfer", "bonus=count"),
        ("goal_transfer", "bonus=count model.recurrent=true recipe=paper"),
        ("infobot_pretrain", ""),
        ("option_discovery", ""),
        ("option_discovery", "recipe=paper"),
    ],
)
def test_the_collectors_probabilities_are_the_learners(stage, more):
    errors = []

    class Compare(Callback):
        def on_train_batch_start(self, trainer, stage, batch, index):
            log_prob = torch.distributions.Categorical(logits=stage.network(batch)["logits"]).log_prob(
                batch["action"]
            )
            errors.append((log_prob - batch["action_log_prob"]).abs().max().item())

    fit(tiny(stage, f"{more} optimizer.lr=0.01"), callbacks=[Compare()])
    assert len(errors) == 20 and max(errors) < 1e-4


@pytest.mark.parametrize("stage", ["option_discovery", "ee_pretrain"])
def test_task_reward_has_no_effect_on_a_reward_free_stage(stage):
    runs = [
        batches_of(tiny(stage, f"env.kwargs.length=2 env.kwargs.prize={prize}", CORRIDOR))
        for prize in (0, 50)
    ]
    assert max(batch["next", "reward"].max() for batch in runs[1][1]) == 50
    assert not differing(*(stage.state_dict() for stage, _ in runs))


def test_a_compiled_loss_learns_the_same_weights():
    graphs = []

    def run_as_traced(graph, inputs):
        graphs.append(graph)
        return graph.forward

    plain = fit(tiny("goal_transfer", "bonus=count steps=64"))
    with torch.compiler.set_stance(force_backend=run_as_traced):
        compiled = fit(tiny("goal_transfer", "bonus=count steps=64 compile=true"))
    assert graphs and not differing(plain.state_dict(), compiled.state_dict())


def test_the_entropy_weight_falls_to_its_value():
    weights = []
    words = tiny(
        "goal_transfer", "bonus=none steps=160 loss.entropy_coeff=0.1 entropy.boost=3 entropy.steps=64"
    )
    fit(words, callbacks=[AfterBatch(lambda stage, _: weights.append(stage.loss.entropy_coeff))])
    assert weights == pytest.approx([0.3, 0.2, 0.1, 0.1, 0.1])
