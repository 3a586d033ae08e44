"""Which steps are events: those on which an action that seldom moves the control features does."""

import math

import torch
from torch import Tensor, nn

from dsr.distances.control import ControlDistance
from dsr.subgoals.states import States

SMALLEST_MOVE = 0.25
"""As a share of a typical step."""
RARE_RATE = 0.25
SURE = 0.5
CEILING_MARGIN = 1.2
MOST_STEPS, MOST_ENTRIES, FEWEST_STEPS = 4096, 1_000_000, 256


class RandomSteps(nn.Module):
    """A sample of random play. Rates and noise are measured on it, since a learner makes nothing rare."""

    actions: Tensor

    def __init__(self, shapes: dict[str, tuple[int, ...]]) -> None:
        super().__init__()
        entries = sum(math.prod(shape) for shape in shapes.values())
        self.limit = min(MOST_STEPS, max(FEWEST_STEPS, MOST_ENTRIES // entries))
        self.before, self.after = States(shapes, self.limit), States(shapes, self.limit)
        self.register_buffer("actions", torch.zeros(self.limit, dtype=torch.int64))


class Detector(nn.Module):
    rare: Tensor
    lengths: Tensor

    def __init__(self, features: ControlDistance, actions: int) -> None:
        super().__init__()
        self.features = features
        self.register_buffer("rare", torch.zeros(actions, dtype=torch.bool))
        self.register_buffer("lengths", torch.ones(3))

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

    def measure(self, before: Tensor, after: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """How far each step moved the features, and whether they tell its action. Both are on the CPU."""
        probs = self.features.action_logits(before, after).softmax(-1).cpu()
        is_told = probs.gather(-1, action.cpu().unsqueeze(-1)).squeeze(-1) > SURE
        return self.features.paired(before, after).float().cpu(), is_told

    def events(self, before: Tensor, after: Tensor, action: Tensor) -> Tensor:
        """A change that the features have never met still counts, if it is too large for noise."""
        length, is_told = self.measure(before, after, action)
        is_real = (length > self.ceiling) | (is_told & (length > SMALLEST_MOVE * self.typical))
        return self.rare.cpu()[action.cpu()] & is_real

    @torch.no_grad()
    def calibrate(self, steps: RandomSteps) -> None:
        action = steps.actions[: len(steps.before)].cpu()
        before, after = (self.features.embed(states.rows()) for states in (steps.before, steps.after))
        length, is_told = self.measure(before, after, action)
        by_action = {int(each): length[action == each] for each in action.unique()}
        typical = max(1e-6, *(float(lengths.quantile(0.75)) for lengths in by_action.values()))
        smallest = SMALLEST_MOVE * typical
        rare = torch.zeros(len(self.rare), dtype=torch.bool)
        for each, lengths in by_action.items():
            rare[each] = (lengths > smallest).float().mean() < RARE_RATE
        noise = torch.cat([length[rare[action] & ~is_told], torch.zeros(1)])
        radius = max(smallest, float(noise.quantile(0.98)))
        ceiling = max(smallest, CEILING_MARGIN * float(noise.quantile(0.999)))
        self.rare.copy_(rare)
        self.lengths.copy_(torch.tensor([typical, radius, min(ceiling, typical)]))
