"""The scale of the control features: how far apart two states must lie to count as different.

The constants were chosen on MiniGrid with and without flicker, and those for continuous actions on
MountainCarContinuous and the point mazes.
"""

import math

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from dsr.envs.actions import ActionSpec, Amounts
from dsr.methods.subgoals.events.labels import ActionLabels
from dsr.methods.subgoals.novelty.equations import slow_directions
from dsr.methods.subgoals.novelty.features import FEATURES, ControlDistance
from dsr.models.encoders import Observation
from dsr.models.precision import full_precision
from dsr.models.states import States

CHUNK = 1024
"""States that go through a network at once."""
SMALLEST_MOVE = 0.25
"""A step moves the features if it changes them by this share of a typical step."""
IDLE_RATE = 0.25
"""An action is idle if it moves the features on less than this share of its steps."""
SURE = 0.5
"""An action counts as predicted if the inverse model gives it this probability."""
FINEST_STEP = 0.003
"""The `floor` of `slow_directions`, as a share of a typical step."""
RADII_IN_A_SPAN = 6
"""With continuous actions, two states of an episode of random play usually lie this many radii apart."""
MOST_STEPS, MOST_ENTRIES, FEWEST_STEPS = 4096, 1_000_000, 256
"""The sample of random play has as many steps as fit in `MOST_ENTRIES` numbers, within these two limits."""


class RandomSteps(nn.Module):
    """A sample of random play. Lengths are measured on it, since a trained agent seldom wastes an action."""

    actions: Tensor
    gaps: Tensor

    def __init__(self, shapes: dict[str, tuple[int, ...]], action: ActionSpec) -> None:
        super().__init__()
        entries = sum(math.prod(shape) for shape in shapes.values())
        self.limit = min(MOST_STEPS, max(FEWEST_STEPS, MOST_ENTRIES // entries))
        self.before, self.after = States(shapes, self.limit), States(shapes, self.limit)
        self.register_buffer("actions", action.batched(self.limit).zero())
        is_continuous = isinstance(action, Amounts)
        self.later = States(shapes, self.limit) if is_continuous else None
        """For each step, a state from the rest of its episode, `gaps` steps after `before`."""
        self.register_buffer("gaps", torch.ones(self.limit) if is_continuous else None)

    def sample(self, history: TensorDict) -> None:
        """Draw it from stored play, without the steps that repeat the action before them.

        Holding "forward" against a wall changes nothing, so "forward" would seem to be idle.
        """
        action = history["action"]
        is_held = (action == action.roll(1, 0)).view(len(action), -1).all(1) & history["acted"].roll(1)
        rows = (history["acted"] & ~is_held).nonzero().flatten()
        generator = torch.Generator().manual_seed(0)
        rows = rows[torch.randperm(len(rows), generator=generator)[: self.limit]]
        self.before.fill(history[rows])
        self.after.fill(history[rows + 1])
        self.actions.zero_()[: len(rows)] = action[rows].to(self.actions.device)
        if self.later is not None:
            ends = (~history["acted"]).nonzero().flatten()
            steps_left = ends[torch.searchsorted(ends, rows)] - rows
            gaps = 1 + (torch.rand(len(rows), generator=generator) * steps_left).long()
            self.later.fill(history[rows + gaps])
            self.gaps[: len(rows)] = gaps.to(self.gaps)


class Ruler(nn.Module):
    lengths: Tensor
    slow: Tensor | None

    def __init__(self, features: ControlDistance) -> None:
        super().__init__()
        self.features = features
        self.register_buffer("lengths", torch.ones(3))
        self.register_buffer("slow", torch.eye(FEATURES) if isinstance(features.action, Amounts) else None)

    @property
    def typical(self) -> float:
        """The length of a step that does something."""
        return float(self.lengths[0])

    @property
    def radius(self) -> float:
        """States that lie nearer than this count as the same."""
        return float(self.lengths[1])

    @property
    def noise(self) -> float:
        """The 98th percentile of the changes that noise alone makes."""
        return float(self.lengths[2])

    def project(self, features: Tensor) -> Tensor:
        """The features in the space in which states are compared, for novelty and for places."""
        return features if self.slow is None else features @ self.slow.to(features.device)

    @torch.no_grad()
    def points(self, states: Observation) -> Tensor:
        """The projected features of any number of states, on the CPU and in typical steps."""
        device, parts = self.lengths.device, self.features.single(states)
        chunks = zip(*(part.split(CHUNK) for part in parts.values()), strict=True)
        with full_precision(device):
            features = [
                self.features.embed({key: rows.to(device) for key, rows in zip(parts, chunk, strict=True)})
                .float()
                .cpu()
                for chunk in chunks
            ]
            return self.project(torch.cat(features)) / self.typical

    @torch.no_grad()
    def calibrate(self, steps: RandomSteps) -> None:
        """Measure a typical step, and the noise."""
        taken, actions = steps.actions[: len(steps.before)], ActionLabels(self.features.action)
        before, after = (self.features.embed(states.rows()) for states in (steps.before, steps.after))
        length = self.features.paired(before, after).float().cpu()
        is_predicted = self.features.action_error(before, after, taken).cpu() < -math.log(SURE)
        action = torch.from_numpy(actions.of(taken)[:, 0] * actions.is_one_choice)
        rows = [action == each for each in action.unique()]
        typical = max(1e-6, *(float(length[each].quantile(0.75)) for each in rows))
        smallest, usual_tries = SMALLEST_MOVE * typical, len(taken) / len(rows)
        idle = [
            each
            for each in rows
            if (length[each] > smallest).sum() < IDLE_RATE * max(each.sum(), usual_tries)
        ]
        # Noise is what moves the features under an idle action that cannot be told from them. Some of those
        # steps are events, so use the action with the smallest changes.
        noise = min((length[each & ~is_predicted] for each in idle), key=_largest, default=torch.zeros(0))
        usual_noise = float(noise.quantile(0.98)) if len(noise) else 0.0
        self.lengths.copy_(torch.tensor([typical, max(smallest, usual_noise), usual_noise]))
        if self.slow is not None and steps.later is not None:
            spans = self.features.embed(steps.later.rows()) - before
            self.slow.copy_(
                self._slow_map((after - before).cpu(), spans.cpu(), steps.gaps[: len(spans)].cpu())
            )

    def _slow_map(self, steps: Tensor, spans: Tensor, gaps: Tensor) -> Tensor:
        """Give less weight to features that change fast, such as a speed, or every state would look new."""
        directions = slow_directions(steps, spans, gaps, FINEST_STEP * self.typical)
        usual_span = float((spans @ directions).norm(dim=1).median())
        return (
            directions * (self.radius * RADII_IN_A_SPAN / usual_span) if usual_span else torch.eye(FEATURES)
        )


def _largest(lengths: Tensor) -> float:
    return float(lengths.max()) if len(lengths) else math.inf
