"""The settings with which recipe=paper matches the code of DS-VIC's authors."""

import math

import pytest
import torch
from helpers import batches_of, tiny
from torch.testing import assert_close

import dsr
from dsr.methods.decision_states.equations import prior_information
from dsr.runs.folder import read_metrics
from dsr.training.policy_gradient import standardized_across_envs

PAPER = "recipe=paper"


@pytest.fixture(scope="module")
def transfer():
    """Episodes of 3 steps, which all time out, in batches of 8."""
    return batches_of(tiny("goal_transfer", f"{PAPER} bonus=count env.max_steps=3 steps=64"))


def test_envs_start_together_and_face_east(transfer):
    batch = transfer[1][0]
    assert (batch["is_init"] == batch["is_init"][0]).all()
    assert (batch["vector"][batch["is_init"][..., 0]] == torch.tensor([1, 0, 0, 0])).all()


def test_a_return_holds_the_entropy_reward_and_ends_at_a_time_out(transfer):
    batch = transfer[1][0]
    last = batch[batch["next", "truncated"][..., 0]]
    reward = last["next", "bonus"][:, 0] - 0.001 * last["action_log_prob"]
    assert len(last) == 8 and last["state_value"].abs().min() > 0
    assert_close(last["value_target"][:, 0], reward)


def test_advantages_are_standardised_at_each_step(transfer):
    assert_close(
        standardized_across_envs(torch.tensor([[1.0, 10], [2, 30], [3, 20]]))[2], torch.tensor([1.0, 0])
    )
    assert standardized_across_envs(torch.tensor([[1.0, 2]])).tolist() == [[1, 2]]
    batch = transfer[1][0]
    raw = (batch["value_target"] - batch["state_value"])[..., 0]
    assert_close(batch["advantage"][..., 0], standardized_across_envs(raw), atol=1e-4, rtol=0)


def test_a_first_visit_pays_as_a_second_would(transfer):
    paid = transfer[1][0]["next", "bonus"]
    assert paid.max() == pytest.approx(0.1 / math.sqrt(2)) and paid.min() == pytest.approx(0.1 / math.sqrt(5))


def test_a_view_is_three_one_hots_for_each_cell(transfer):
    stage, (batch, _) = transfer
    planes = stage.network.encoder.grid(batch["grid"][0]).view(8, 3, 3, 20)
    read = torch.stack([part.argmax(-1) for part in planes.split([11, 6, 3], -1)], -1)
    assert torch.equal(read, batch["grid"][0].long()) and (planes.sum(-1) == 3).all()


@pytest.mark.parametrize("reads", ["history", "view_before"])
@torch.no_grad()
def test_salience_with_the_option_before_the_gru_equals_a_plain_loop(trained, transfer, reads):
    words = f"{PAPER} pretrained={trained('option_discovery', PAPER)} bonus.reads={reads}"
    words += " bonus.normalize=false"
    information = dsr.build_stage(dsr.configure(*tiny("goal_transfer", words))).bonus.eval().salience
    policy, steps, per_env = information.policy, torch.cat(transfer[1], 1), {}
    ours = torch.cat([information(part, per_env) for part in steps.split(5, 1)], 1)

    def remembered(state, option, memory):
        inputs = {key: state[key][None] for key in ("grid", "vector")}
        told = {"option": torch.tensor([option]), "memory": memory, "noise": torch.zeros(1, 4)}
        return policy.step(inputs | told)["next_memory"]

    expected = torch.zeros(steps.shape[1], policy.options)
    for option in range(policy.options):
        for time, step in enumerate(steps[1]):
            if step["is_init"] or reads == "view_before":
                memory = remembered(step, option, torch.zeros(1, 8))
            if reads == "history":
                memory = remembered(step["next"], option, memory)
            expected[time, option] = prior_information(*policy.encoder(memory, None))
    assert_close(ours[1], expected.mean(1))
    assert (expected[:, 0] != expected[:, 1]).all()
    if reads == "view_before":
        goes_on = ~steps["is_init"][:, 1:, 0]
        assert_close(information.of_states_reached(steps)[:, :-1][goes_on], ours[:, 1:][goes_on])


def test_the_untrained_encoder_is_shaped_like_discoverys():
    untrained, discovery = (
        dsr.build_stage(dsr.configure("recipe=paper", *words))
        for words in (["stage=goal_transfer", "bonus=random_encoder"], [])
    )
    ours, theirs = untrained.bonus.salience.encoder.state_dict(), discovery.network.encoder.state_dict()
    assert [key for key in theirs if ours[key].shape != theirs[key].shape] == ["condition.weight"]
    with pytest.raises(dsr.DsrError, match=r"bonus\.encoder\.hidden"):
        dsr.build_stage(
            dsr.configure("stage=goal_transfer", "bonus=random_encoder", "bonus.encoder.hidden=3")
        )


def test_the_classifier_spreads_its_guess_over_all_options(trained):
    first = read_metrics(trained("option_discovery", PAPER))[0]
    assert float(first["empowerment"]) == pytest.approx(math.log(2 / 7), abs=0.2)


def test_a_separate_policy_learns_of_its_option_only_through_z():
    stage, (batch,) = batches_of(tiny("option_discovery", f"{PAPER} steps=32"))
    network = stage.network
    with network.encoder.register_forward_hook(lambda _, __, z: [torch.zeros_like(part) for part in z]):
        network(batch)["logits"].sum().backward()
    assert all(parameter.grad is None for parameter in network.encoder.parameters())
    assert all(parameter.grad is not None for parameter in network.sight.parameters())
