"""The event detector. An action is *rare* if it seldom moves the control features, as "pick up" seldom does.
An *event* is a step on which a rare action does move them.

The constants were chosen on MiniGrid with and without flicker, and those for continuous actions on
MountainCarContinuous and the point mazes.
"""

import math

import torch
from torch import Tensor, nn

from dsr.envs.actions import ActionSpec, Amounts, Choice, Choices
from dsr.methods.subgoals.equations import slow_directions
from dsr.methods.subgoals.features import FEATURES, ControlDistance
from dsr.models.states import States

SMALLEST_MOVE = 0.25
"""A step moves the features if it changes them by this share of a typical step."""
LOWEST_CEILING = 0.1
"""Even with no noise, the noise ceiling is at least this share of a typical step."""
CEILING_MARGIN = 1.3
"""The noise ceiling is this many times the largest change that noise has made."""
RARE_RATE = 0.25
"""An action is rare if it moves the features on less than this share of its steps."""
SURE = 0.5
"""An action counts as predicted if the inverse model gives it this probability."""
FINEST_STEP = 0.003
"""The `floor` of `slow_directions`, as a share of a typical step."""
RADII_IN_A_SPAN = 6
"""With continuous actions, two states of an episode of random play usually lie this many radii apart."""
MOST_COMBINATIONS = 64
"""A `MultiDiscrete` space with more actions than this has no rare ones."""
MOST_STEPS, MOST_ENTRIES, FEWEST_STEPS = 4096, 1_000_000, 256
"""The sample of random play has as many steps as fit in `MOST_ENTRIES` numbers, within these two limits."""


class RandomSteps(nn.Module):
    """A sample of random play. Rates are measured on it, since a trained agent seldom wastes an action."""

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


class Detector(nn.Module):
    rare: Tensor
    lengths: Tensor
    slow: Tensor | None

    def __init__(self, features: ControlDistance) -> None:
        super().__init__()
        self.features, action = features, features.action
        combinations = math.prod(action.sizes)
        are_few = isinstance(action, Choices) and combinations <= MOST_COMBINATIONS
        self.has_action_indices = isinstance(action, Choice) or are_few
        rows = combinations if self.has_action_indices else 1
        self.register_buffer("rare", torch.zeros(rows, dtype=torch.bool))
        self.register_buffer("lengths", torch.ones(4))
        self.register_buffer("slow", torch.eye(FEATURES) if isinstance(action, Amounts) else None)

    @property
    def typical(self) -> float:
        """The length of a step that does something."""
        return float(self.lengths[0])

    @property
    def radius(self) -> float:
        """States that lie nearer than this count as the same."""
        return float(self.lengths[1])

    @property
    def ceiling(self) -> float:
        """Noise alone moves the features less than this."""
        return float(self.lengths[2])

    @property
    def noise(self) -> float:
        """The 98th percentile of the changes that noise alone makes."""
        return float(self.lengths[3])

    def project(self, features: Tensor) -> Tensor:
        """The features in the space in which states are compared, for novelty and for places."""
        return features if self.slow is None else features @ self.slow.to(features.device)

    def action_index(self, action: Tensor) -> Tensor:
        """Each action's row of `rare`, on the CPU. Continuous ones all share one, so none of them is rare."""
        labels = self.features.action.labels(action.cpu())
        if not self.has_action_indices:
            return torch.zeros(labels.shape[:-1], dtype=torch.int64)
        strides = torch.tensor([1, *self.features.action.sizes[:-1]]).cumprod(0)
        return (labels * strides).sum(-1)

    def measure(self, before: Tensor, after: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """How far each step moved the features, and whether its action is predicted. Both are on the CPU."""
        is_predicted = self.features.action_error(before, after, action).cpu() < -math.log(SURE)
        return self.features.paired(before, after).float().cpu(), is_predicted

    def events(self, before: Tensor, after: Tensor, action: Tensor) -> Tensor:
        """Which steps are events. The action must be predicted, or the change be too large for noise."""
        length, is_predicted = self.measure(before, after, action)
        is_real = (length > self.ceiling) | (is_predicted & (length > SMALLEST_MOVE * self.typical))
        return self.rare.cpu()[self.action_index(action)] & is_real

    @torch.no_grad()
    def calibrate(self, steps: RandomSteps) -> None:
        """Find the rare actions, and measure a typical step and the noise."""
        taken = steps.actions[: len(steps.before)]
        before, after = (self.features.embed(states.rows()) for states in (steps.before, steps.after))
        length, is_predicted = self.measure(before, after, taken)
        action = self.action_index(taken)
        by_action = {int(each): length[action == each] for each in action.unique()}
        typical = max(1e-6, *(float(lengths.quantile(0.75)) for lengths in by_action.values()))
        smallest = SMALLEST_MOVE * typical
        usual_tries = len(taken) / len(by_action)

        def is_seldom_longer(action: int, least: float) -> bool:
            # Compare with at least the mean number of tries. Otherwise an action that a mask allows only
            # where it works would always have an effect, and could never be rare.
            lengths = by_action[action]
            return int((lengths > least).sum()) < RARE_RATE * max(len(lengths), usual_tries)

        rare = [each for each in by_action if is_seldom_longer(each, smallest)]
        # Estimate noise from steps whose action is not predicted. Some of those are real events, so use
        # the action with the smallest changes.
        unpredicted = [length[(action == each) & ~is_predicted] for each in rare]
        noise = min(unpredicted, key=_largest, default=torch.zeros(0))
        noise = noise if len(noise) else torch.zeros(1)
        usual_noise = float(noise.quantile(0.98))
        radius = max(smallest, usual_noise)
        ceiling = min(typical, max(LOWEST_CEILING * typical, CEILING_MARGIN * float(noise.max())))
        self.lengths.copy_(torch.tensor([typical, radius, ceiling, usual_noise]))
        is_rare = [each in rare and is_seldom_longer(each, ceiling) for each in range(len(self.rare))]
        self.rare.copy_(torch.tensor(is_rare))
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
