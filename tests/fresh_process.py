"""What test_fresh_process.py checks in a process that has imported nothing yet."""

import gc
import logging
import multiprocessing
import os
import sys
import traceback
from pathlib import Path


def settings():
    return multiprocessing.get_start_method(allow_none=True), os.getcwd(), logging.root.manager.disable


def imports_leave_the_process_alone():
    before = settings()
    import dsr

    for name in dsr.__all__:
        getattr(dsr, name)
    assert settings() == before


def the_device_refuses_cpu_tensors():
    import pytest
    import torch
    from second_device import DEVICE

    with pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2, device=DEVICE) + torch.ones(2)


def trains_stops_and_resumes(name, stage, more):
    import pytest
    import torch
    from conftest import draw_nothing
    from helpers import AfterBatch, fit, interrupt_at, tiny, weights
    from second_device import DEVICE, trainer_options

    import dsr

    draw_nothing(pytest.MonkeyPatch())
    words, devices = tiny(stage, f"steps=96 {more}", "" if "env=" in more else ROOMS), set()
    watch = AfterBatch(lambda stage, _: devices.add(next(stage.network.parameters()).device))
    fit(words, Path(name), [watch, interrupt_at(64)], **trainer_options())
    stopped = weights(Path(name))
    fit(words, Path(name), [watch], resume=True, **trainer_options())
    assert devices == {DEVICE} and dsr.load(name).summary["steps"] >= 96
    assert any(not torch.equal(value, stopped[key]) for key, value in weights(Path(name)).items())


ROOMS = "env=multiroom env.rooms=2 env.room_size=4 env.grid_size=9 env.view_size=3 env.max_steps=20"
ONE_UPDATE = "rollout.epochs=1 rollout.minibatches=2"
BY_PPO = "agent=explorer_vector rollout.length=8 rollout.epochs=1 rollout.minibatches=2"
IMAGES = "env=gym env.id=toys:Corridor-v0 env.kwargs.view=image"
BELL = "env=gym env.id=bell_and_gem:BellAndGem-v0"
YARD = "env=gym env.id=toys:Yard-v0"
ON_THE_DEVICE = {
    "options": ("option_discovery", "bottleneck.start=0 bottleneck.ramp=0"),
    "transfer": (
        "goal_transfer",
        f"pretrained=options model.recurrent=true bonus.estimate=mixture {ONE_UPDATE}",
    ),
    "infobot": ("infobot_pretrain", f"bonus=rnd {ONE_UPDATE}"),
    "metric": ("ee_pretrain", IMAGES),
    "pellets": ("pellet_q", f"pretrained=metric q.priority=0.5 epsilon.steps=9 {IMAGES}"),
    "pellets_for_ppo": ("goal_transfer", f"pretrained=metric bonus=pellets {ONE_UPDATE} {IMAGES}"),
    "player": ("ee_pretrain", f"loss=player {IMAGES}"),
    "player_pellets": ("pellet_q", f"pretrained=player epsilon.steps=9 {IMAGES}"),
    "features": ("subgoal_discovery", IMAGES),
    "subgoals": ("goal_transfer", f"pretrained=features bonus=subgoals {ONE_UPDATE} {IMAGES}"),
    "bell": ("subgoal_discovery", BELL),
    "planner": ("skill_learning", f"pretrained=bell {BELL}"),
    "planned": ("goal_transfer", f"pretrained=planner bonus=subgoals {BELL} env.kwargs.prize=1"),
    "skills": ("skill_learning", f"pretrained=bell model.recurrent=true {BY_PPO} {BELL}"),
    "on_a_board": ("subgoal_discovery", "steps=1600 replay.size=4096"),
    "routes": ("skill_learning", "pretrained=on_a_board steps=96"),
    "served": (
        "goal_transfer",
        f"pretrained=skills bonus=subgoals model.recurrent=true {BELL} env.kwargs.prize=1",
    ),
    "forces": ("subgoal_discovery", YARD),
    "control": ("goal_transfer", f"pretrained=forces bonus=subgoals {ONE_UPDATE} {YARD}"),
    "efforts": ("ee_pretrain", YARD),
    "choices": ("option_discovery", f"{YARD} env.kwargs.actions=choices"),
    "etd": ("goal_transfer", f"bonus=etd {ONE_UPDATE}"),
    "dqn": ("pellet_q", f"bonus=count loss._target_=torchrl.objectives.DQNLoss {IMAGES}"),
}
CHECKS = {
    "imports": imports_leave_the_process_alone,
    "strictness": the_device_refuses_cpu_tensors,
    **{
        name: lambda name=name: trains_stops_and_resumes(name, *ON_THE_DEVICE[name]) for name in ON_THE_DEVICE
    },
}

if __name__ == "__main__":
    gc.set_threshold(50_000)
    for name, check in CHECKS.items():
        try:
            check()
            print(f"passed {name}", flush=True)
        except Exception:
            traceback.print_exc(file=sys.stdout)
