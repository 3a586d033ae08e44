"""What older runs lack is found in their stored play: events in format 2, and rules up to format 3."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import torch
from tensordict import TensorDict

from dsr.errors import DsrError
from dsr.methods.subgoals.events.stored_play import StoredPlay
from dsr.methods.subgoals.model import SubgoalModel
from dsr.methods.subgoals.novelty.ruler import RandomSteps
from dsr.runs.folder import CHECKPOINT
from dsr.runs.migrations.format_2 import Q_LEARNING_COLUMNS
from dsr.runs.snapshot import Snapshot
from dsr.training.off_policy import OffPolicyStage

EVENTS = "network.events._extra_state"


def rebuild_events(snapshot: Snapshot, folder: Path, make_stage: Callable[[], OffPolicyStage]) -> None:
    if len(snapshot.weights[EVENTS]) or not snapshot.weights["network.random_steps.before.count"]:
        return
    model = snapshot.network()
    with torch.random.fork_rng(devices=[]):
        history = _replayed(folder, make_stage(), model.random_steps)
    StoredPlay(model.events, _single_steps(model.random_steps) if history is None else history).find_events(
        by_rules=False
    )
    model.events.settled = len(model.events)
    snapshot.weights[EVENTS] = model.events.get_extra_state()


def add_rules(model: SubgoalModel) -> None:
    """First rules for a planner to go by, from the sample of random play that the weights hold."""
    if not model.events.rulebook:
        StoredPlay(model.events, _single_steps(model.random_steps).cpu()).fit_rules()


def _replayed(folder: Path, stage: OffPolicyStage, kept: RandomSteps) -> TensorDict | None:
    """The run's replay, if it is still there. The sample in its weights shows that it is the right one."""
    for path in (folder / CHECKPOINT).parent.glob("replay-*"):
        with suppress(DsrError, OSError):
            replay = stage.make_replay(stage.config.env_count, stage.replay_capacity, 0)
            replay.storage.loads(path, Q_LEARNING_COLUMNS)
            history, drawn = replay.history(), deepcopy(kept)
            drawn.sample(history)
            if torch.equal(drawn.actions, kept.actions):
                return history
    return None


def _single_steps(kept: RandomSteps) -> TensorDict:
    """The sample of random play, each step as an episode. It cannot show which changes last."""
    steps, after = len(kept.before), kept.after.rows()
    columns = {
        key: torch.stack([rows, after[key]], 1).flatten(0, 1) for key, rows in kept.before.rows().items()
    }
    columns["action"] = kept.actions[:steps].repeat_interleave(2, 0)
    columns |= {
        "acted": torch.tensor([True, False]).repeat(steps),
        "step": torch.tensor([1, 2]).repeat(steps),
        "terminated": torch.zeros(2 * steps, dtype=torch.bool),
    }
    return TensorDict(columns, [2 * steps])
