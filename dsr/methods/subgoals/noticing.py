"""An actor that follows which subgoals its own steps reach."""

import numpy as np
import torch
from tensordict import TensorDict

from dsr.envs.observations import Arrays
from dsr.methods.subgoals.events.events import Transitions
from dsr.methods.subgoals.novelty.feature_bonus import FeatureBonus
from dsr.methods.subgoals.tracker import nothing_had, track
from dsr.models.actors import SkillActor


class NoticingActor(SkillActor):
    """`per_env["had"]` has a flag for each id that the episode has reached."""

    subgoals: FeatureBonus

    def notice(self, step: TensorDict) -> np.ndarray:
        state, events = self.per_env, self.subgoals.model.events
        if "unjudged_action" not in state:
            return state.get("reached", nothing_had(len(step))).numpy()
        after, labels = self.states_of(step), events.actions.of(state.pop("unjudged_action"))
        before = {key: state[f"seen_{key}"].numpy() for key in after}
        is_first, had = state["was_init"].numpy(), state["had"].numpy()
        is_last = step.get("is_last").numpy() if "is_last" in step else np.zeros_like(is_first)
        steps = Transitions(before, after, labels, is_first, is_last)
        reached = track(self.subgoals.model, self.subgoals.ruler, steps, step, had).mask()[:, 0]
        state["reached"] = torch.from_numpy(reached)
        return reached

    def keep_for_notice(self, step: TensorDict, is_init: torch.Tensor) -> None:
        """Call it once the step has its action."""
        self.per_env.update(
            {f"seen_{key}": torch.tensor(value) for key, value in self.states_of(step).items()}
        )
        self.per_env.update(unjudged_action=step.get("action"), was_init=is_init)

    def states_of(self, step: TensorDict) -> Arrays:
        states = self.subgoals.model.events.states(step)
        return {key: value for key, value in states.items() if key != "position"}
