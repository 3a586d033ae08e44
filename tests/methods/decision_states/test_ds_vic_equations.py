"""The equations and objectives of DS-VIC, against worked numbers and plain loops."""

import itertools
import math

import pytest
import torch
from helpers import batches_of, tiny
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from dsr.methods.decision_states.equations import (
    annealed_beta,
    empowerment_bound,
    mean_mixture_information,
    mixture_information,
    next_option_count,
    prior_information,
)
from dsr.methods.decision_states.losses import DIAYNLoss, DSVICLoss, VICLoss

T = torch.tensor


def test_the_curriculum_sequence():
    counts = itertools.accumulate(range(7), lambda k, _: next_option_count(k, 32), initial=2)
    assert list(counts) == [2, 4, 7, 11, 17, 26, 32, 32]


def test_beta_grows_linearly():
    assert [annealed_beta(4, t, ramp=100) for t in (-5, 0, 25, 100, 900)] == [0, 0, 1, 4, 4]
    assert annealed_beta(4, 0, ramp=0) == 4


def test_prior_information_is_the_gaussian_kl():
    mean, log_std = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0))
    expected = kl_divergence(Normal(mean, log_std.exp()), Normal(0.0, 1.0)).sum(-1)
    assert_close(prior_information(mean, log_std), expected)


def _information(joint):
    return float(torch.xlogy(joint, joint / (joint.sum(0) * joint.sum(1, keepdim=True))).sum())


@pytest.mark.parametrize("separation", [0.0, 0.5, 1.5, 4.0])
def test_the_sandwich_on_a_walk_with_exact_mutual_information(separation):
    """Two options, three steps; z ~ N(+-separation, 1), and the agent steps right when z > 0."""
    steps, means = 3, T([[-separation], [separation]])
    right = Normal(0.0, 1.0).cdf(means)
    rights = torch.arange(steps + 1)
    joint = 0.5 * T([1, 3, 3, 1]) * right**rights * (1 - right) ** (steps - rights)
    exact = _information(joint)

    def lower(classifier):
        return float((joint * empowerment_bound(classifier.clamp(min=1e-30).log(), 2)).sum())

    noise = Normal(0.0, 1.0).icdf((torch.arange(2000) + 0.5) / 2000).view(-1, 1, 1).expand(-1, 2, 1)
    tight = steps * float(mixture_information(means, torch.zeros(2, 1), noise).mean())
    upper = steps * float(prior_information(means, torch.zeros(2, 1)).mean())
    assert lower(joint / joint.sum(0)) == pytest.approx(exact, abs=1e-5)
    assert lower(T([[0.7, 0.6, 0.4, 0.3], [0.3, 0.4, 0.6, 0.7]])) < exact
    assert steps * mean_mixture_information(means, torch.zeros(2, 1), noise).item() == pytest.approx(
        tight, abs=2e-3
    )
    assert exact <= tight + 1e-5 <= min(upper, steps * math.log(2)) + 1e-4


def test_mixture_information_equals_a_plain_sum_over_options():
    generator = torch.Generator().manual_seed(0)
    mean, log_std = 0.5 * torch.randn(2, 4, 3, generator=generator)
    noise = torch.randn(5, 4, 3, generator=generator)
    for option, value in enumerate(mixture_information(mean, log_std, noise)):
        z = mean[option] + log_std[option].exp() * noise[:, option]
        density = Normal(mean, log_std.exp()).log_prob(z.unsqueeze(1)).sum(-1).exp()
        assert_close(value, (density[:, option] / density.mean(1)).log().mean(), atol=1e-4, rtol=0)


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
    stage, batches = batches_of(tiny("infobot_pretrain", "reward_unit=7 bottleneck.beta=0.5"))
    batch = batches[-1]
    cost = 0.5 * stage.network(batch)["information"].mean()
    assert_close(stage.loss(batch)["loss_information"], cost / (batch["advantage"] / 7).std())
