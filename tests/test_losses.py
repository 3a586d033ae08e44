"""The losses against oracles, and the networks' wiring."""

import pytest
import torch
from helpers import CORRIDOR, BeforeBatch, batches_of, differing, fit, tiny
from lightning.pytorch import Callback
from tensordict import TensorDict
from torch.testing import assert_close
from torchrl import objectives

import dsr
from dsr.losses import DIAYNLoss, DSVICLoss, EffortLoss, MixedQLoss, VICLoss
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


@pytest.fixture(scope="module")
def discovery():
    stage, batches = batches_of(tiny("option_discovery"))
    return stage.network, batches[-1]


def test_with_z_fixed_the_option_cannot_change_the_action(discovery):
    network, batch = discovery
    other = batch.clone().set("option", (batch["option"] + 1) % network.options)
    assert not torch.equal(network(batch)["logits"], network(other)["logits"])
    z = network.encoder(batch["next_memory"], network.condition(batch))
    with network.encoder.register_forward_hook(lambda *_: z):
        assert torch.equal(network(batch)["logits"], network(other)["logits"])


def test_the_classifier_covers_only_the_active_options(discovery):
    network, batch = discovery
    three, all_seven = (
        network.classifier(batch["position"], batch["position"], count).exp() for count in (3, 7)
    )
    assert three.shape == (4, 8, 3) and all_seven[..., 3:].sum(-1).min() > 0.01
    assert_close(three, all_seven[..., :3] / all_seven[..., :3].sum(-1, keepdim=True))


@pytest.mark.parametrize("kind", [VICLoss, DSVICLoss, DIAYNLoss])
def test_the_discovery_objective_equals_a_plain_loop(discovery, kind):
    network, batch = discovery
    batch = batch.clone()
    batch["alive"][0, 5:] = False
    terms = kind(network, 0.0, 0.0, normalize_advantage=False, gamma=1.0, gae_lambda=1.0)(batch)
    outputs = network(batch)
    value = network.value(batch, batch["position"], batch["option"], every_step=kind is DIAYNLoss)
    cost = outputs["information"] * (0 if kind is VICLoss else network.beta)
    objective = 0
    for row, steps in enumerate(batch["alive"].sum(1).tolist()):
        first = None if kind is DIAYNLoss else batch["position"][row, :1].expand(8, -1)
        log_q = network.classifier(first, batch["next", "position"][row], network.options)[
            :, batch["option"][row, 0]
        ]
        paid = log_q + T(network.options).log()
        for t in range(steps):
            future = (paid[t:steps].sum() if kind is DIAYNLoss else paid[steps - 1]) - cost[
                row, t:steps
            ].sum()
            objective += outputs["logits"][row, t].log_softmax(-1)[batch["action"][row, t]] * (
                future - value[row, t]
            )
    assert_close(terms["loss_objective"], -objective / batch["alive"].sum(), atol=1e-5, rtol=1e-4)
    assert_close(terms["loss_information"], cost[batch["alive"]].mean())
    assert kind is VICLoss or terms["loss_information"] > 0


def test_diayn_never_asks_its_classifier_about_the_start(discovery):
    network, batch = discovery
    starts = []
    with network.classifier.register_forward_pre_hook(lambda _, inputs: starts.append(inputs[0])):
        DIAYNLoss(network, 0.0, 0.5, normalize_advantage=True, gamma=1.0, gae_lambda=0.9)(batch)
    assert starts == [None, None]


def test_a_nat_costs_infobot_beta_in_reward_whatever_the_advantages_scale():
    stage, batches = batches_of(tiny("infobot_pretrain", "rollout.value_scale=7 bottleneck.beta=0.5"))
    batch = batches[-1]
    cost = 0.5 * stage.network(batch)["information"].mean()
    assert_close(stage.loss(batch)["loss_information"], cost / (batch["advantage"] / 7).std())


@pytest.mark.parametrize("stage", ["option_discovery", "ee_pretrain"])
def test_task_reward_has_no_effect_on_a_reward_free_stage(stage):
    runs = [
        batches_of(tiny(stage, f"env.kwargs.length=2 env.kwargs.prize={prize}", CORRIDOR))
        for prize in (0, 50)
    ]
    assert max(batch["next", "reward"].max() for batch in runs[1][1]) == 50
    assert not differing(*(stage.state_dict() for stage, _ in runs))


def test_the_effort_target_by_hand():
    """E is 0 and the lagged E is 1. Under a uniform policy, action 0 earns (0.5, -0.5)."""
    metric = dsr.configure("stage=ee_pretrain", "metric.gamma=0.5", "metric.monte_carlo_share=0.1").metric
    loss = EffortLoss(lambda pair: torch.zeros(1, 2), lambda pair: torch.ones(1, 2), metric)

    def error(length):
        pairs = {"pair": [0], "next_pair": [0], "length": [length], "actions": [[0, 0, 1]]}
        return loss(TensorDict(pairs | {"action_probs": torch.full((1, 3, 2), 0.5)}, [1]))["loss_effort"]

    assert error(1) == pytest.approx(0.25)
    # One step: (1, 0). Monte Carlo: (0.75, -0.75), clipped to (0.5, -0.5). Mixed: (0.95, -0.05).
    assert error(2) == pytest.approx((0.95**2 + 0.05**2) / 2)
    metric.monte_carlo_share = 1
    assert error(2) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("double", "target"), [(True, 0.9 * 0.2 + 0.1 * 1.3), (False, 0.9 * 0.4 + 0.1 * 1.3)]
)
def test_the_q_target_by_hand(double, target):
    """The online net prefers action 0, which the lagged one values at 0.2; its own best is worth 0.6."""
    loss = MixedQLoss(
        lambda s: T([[0.0, -1.0]]), lambda s: T([[0.2, 0.6]]), monte_carlo_share=0.1, double=double
    )
    returns = {"reward": [0.1], "discount": [0.5], "monte_carlo_return": [1.0], "cut_discount": [0.5]}
    batch = TensorDict(returns | {"action": [0], "next": [0], "cut": [0]}, [1])
    assert loss(batch)["loss_q"] == pytest.approx(target**2 / 2)
    assert batch["td_error"].item() == pytest.approx(target)


def test_target_networks_follow_on_schedule():
    copied = []
    watch = BeforeBatch(
        lambda s, _: differing(s.network.state_dict(), s.lagged.state_dict()) or copied.append(s.steps)
    )
    fit(tiny("pellet_q", "bonus=none steps=160"), callbacks=[watch])
    assert [steps for steps in copied if steps >= 32 and steps % 16 == 0] == [48, 96, 144]


def test_a_compiled_loss_learns_the_same_weights():
    graphs = []

    def run_as_traced(graph, inputs):
        graphs.append(graph)
        return graph.forward

    plain = fit(tiny("goal_transfer", "bonus=count steps=64"))
    with torch.compiler.set_stance(force_backend=run_as_traced):
        compiled = fit(tiny("goal_transfer", "bonus=count steps=64 compile=true"))
    assert graphs and not differing(plain.state_dict(), compiled.state_dict())
