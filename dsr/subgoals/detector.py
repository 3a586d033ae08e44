"""Which steps are events: those on which an action that seldom moves the control features does."""

import math

import torch
from torch import Tensor, nn

from dsr.distances.control import ControlDistance
from dsr.subgoals.states import States

SMALLEST_MOVE, SMALLEST_EVENT = 0.25, 0.1
"""As shares of a typical step."""
RARE_RATE = 0.25
SURE = 0.5
CEILING_MARGIN = 1.3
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
        self.register_buffer("lengths", torch.ones(4))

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
        """How far the features usually move at most when nothing is done."""
        return float(self.lengths[3])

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
        rare = [each for each, lengths in by_action.items() if _rate(lengths, smallest) < RARE_RATE]
        # An event that is not yet told passes for noise, so the quietest action is the best witness.
        untold = [length[(action == each) & ~is_told] for each in rare]
        noise = min(untold, key=_loudness, default=torch.zeros(0))
        noise = noise if len(noise) else torch.zeros(1)
        usual_noise = float(noise.quantile(0.98))
        radius = max(smallest, usual_noise)
        ceiling = min(typical, max(SMALLEST_EVENT * typical, CEILING_MARGIN * float(noise.max())))
        self.lengths.copy_(torch.tensor([typical, radius, ceiling, usual_noise]))
        is_rare = [
            each in rare and _rate(by_action[each], ceiling) < RARE_RATE for each in range(len(self.rare))
        ]
        self.rare.copy_(torch.tensor(is_rare))


def _rate(lengths: Tensor, least: float) -> float:
    return float((lengths > least).float().mean())


def _loudness(lengths: Tensor) -> float:
    return float(lengths.max()) if len(lengths) else math.inf
