"""Each library part that dsr replaces, timed beside its replacement in one run."""

import timeit
from collections.abc import Callable
from typing import Any

import torch
from torchrl.envs import EnvBase
from torchrl.objectives import ClipPPOLoss

import dsr
from dsr.data.collection import collect
from dsr.envs import backend_for
from dsr.models.torchrl_modules import actor_critic_modules


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
    rounds = [[timeit.timeit(work, number=20) / 20 for work in (ours, theirs)] for _ in range(15)]
    mine, other = torch.tensor(rounds).median(0).values.tolist()
    print(f"{name}: {1000 * mine:.2f} ms against the library's {1000 * other:.2f} ms, {other / mine:.1f}x")


if __name__ == "__main__":
    torch.set_num_threads(1)
    stage: Any = dsr.build_stage(
        dsr.configure("stage=goal_transfer", "bonus=none", "env.rooms=5", "env.room_size=4")
    )
    env, stock = (backend_for(stage.config.env).batched(stage.spec, 64, seed=0) for _ in range(2))
    stock.step_and_maybe_reset = lambda step: EnvBase.step_and_maybe_reset(stock, step)
    ours, theirs = (collect(each, stage.make_actor(), 16) for each in (env, stock))
    compare("Collecting 64 x 16 steps", ours.__next__, theirs.__next__)

    batch = next(ours)
    stage.estimate_advantages(batch, batch["next", "reward"])
    minibatch = next(stage.minibatches(batch))
    reference = ClipPPOLoss(
        **actor_critic_modules(stage.network), loss_critic_type="l2", normalize_advantage=True
    )

    def descend(loss: Any) -> None:
        sum(term for name, term in loss(minibatch.copy()).items() if name.startswith("loss")).backward()

    compare("PPO's loss and gradient on 256 steps", lambda: descend(stage.loss), lambda: descend(reference))

    encoder = stage.network.encoder
    layer, inputs = encoder.dense[0], torch.cat(encoder._parts(minibatch), -1)
    compare(
        "The first layer and its gradient on 256 views",
        lambda: layer(inputs).square().sum().backward(),
        lambda: torch.nn.Linear.forward(layer, inputs).square().sum().backward(),
    )
