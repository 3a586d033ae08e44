"""The sections that stages share. Values live in `conf/`; types, ranges and meanings live here."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from dsr.config.types import (
    Count,
    Discount,
    Positive,
    Repeats,
    Section,
    Seed,
    Share,
    Size,
    Weight,
    Whole,
    Width,
)


class Component(Section):
    """A class and its arguments, which the class's constructor declares."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)
    name: str
    target: str = Field(alias="_target_")
    """The class."""

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class LossSettings(Component):
    name: str = ""
    keys: dict[str, str | list[str]] | None = None
    """Renames the keys that the loss reads, as in `loss.keys.advantage=value_target`."""


class ModelSettings(Section):
    hidden: Annotated[list[Width], Field(max_length=16)]
    """Widths of the dense layers that follow the observation."""
    channels: Annotated[list[Repeats], Field(min_length=3, max_length=3)]
    """Widths of the three convolutions."""
    grid_cnn: bool
    """Read a MiniGrid view with the convolutions, not as a flat vector."""
    focus: Weight
    """Weigh a MiniGrid view's cell by its distance from the agent, to the power of minus this."""
    colour_gain: Weight
    """Weight of the colours in a MiniGrid view."""
    full_one_hot: bool
    """Read every cell's type, colour and state as three one-hots, and not only what tells tiles apart."""
    goal_scale: Positive
    """Factor on the vector to the goal, which is in cells."""
    bf16: bool
    """Run image networks in bfloat16 where the hardware has it."""
    recurrent: bool
    """Give the `goal_transfer` policy a GRU. A bottleneck encoder always has one."""
    action_trace: bool
    """Show `goal_transfer`'s policy its latest actions: a little memory, at almost no cost."""
    towers: Width | None
    """Give its actor and its critic a tanh layer each, this wide. With a GRU, they read only that."""
    option_first: bool
    """Tell a bottleneck encoder its option, or goal, before its GRU. Each option then takes a pass."""
    separate_policy: bool
    """Give a bottleneck's policy its own layers for the observation, apart from the encoder's."""
    memory: Width
    """Width of a GRU."""
    latent: Width
    """Dimensions of the bottleneck z."""
    dueling: bool
    """Give the Q-network a dueling head."""
    saturate: bool
    """Scale frames by one deviation and clip them at two, so that a dim sprite counts like a bright one."""
    distance: Literal["effort", "player"]
    """What `ee_pretrain` learns: exploration effort, or where the player is. `loss=` sets it."""
    moments: bool
    """Reduce each last feature map to three sums that say where it fires, in place of all its cells."""


class OptimizerSettings(Section):
    name: Literal["adam", "rmsprop"]
    """The optimiser."""
    lr: Positive
    """Learning rate."""
    eps: Positive
    """The optimiser's epsilon."""
    max_grad_norm: Positive
    """Gradients are clipped to this norm."""


class OptionSettings(Section):
    horizon: Size
    """Steps for which an option is followed (H)."""
    initial: Annotated[int, Field(ge=2, le=1024)]
    """Options at the curriculum's start."""
    max: Annotated[int, Field(ge=2, le=1024)]
    """Options at its end."""
    threshold: Share
    """The classifier's mean confidence at which options are added."""
    mean: Literal["arithmetic", "geometric"]
    """Which mean that is. The geometric one tests the mean log q."""
    position_bins: bool
    """The classifier reads positions in soft bins, with their displacement. Otherwise, raw."""
    softmax: Literal["active", "all"]
    """The options over which the classifier's softmax runs."""
    classifier_lr: Positive
    """Adam's learning rate for the option classifier."""
    classifier_steps: Repeats
    """Classifier updates for each batch."""


class BottleneckSettings(Section):
    beta: Weight
    """Full weight of the information penalty."""
    start: Whole
    """Steps for which z is deterministic and beta zero."""
    ramp: Whole
    """Steps over which beta then grows."""
    after_empowerment: float | None
    """Also wait for this much empowerment before the ramp."""


class EntropySettings(Section):
    boost: Annotated[float, Field(ge=1)]
    """`loss.entropy_coeff` starts at this multiple of its value."""
    steps: Count
    """Steps over which it then falls, linearly, to its value."""


class RolloutSettings(Section):
    length: Size
    """Steps of each env in a batch."""
    epochs: Repeats
    """Passes over each batch."""
    minibatches: Size
    """Updates in a pass."""
    gamma: Share
    """Discount."""
    gae_lambda: Share
    """GAE's lambda."""
    stagger: bool
    """Cut the envs' first episodes at evenly spread times, so that they are out of step."""
    time_out_ends: bool
    """A time-out is terminal: the return does not bootstrap there."""
    standardize_each_step: bool
    """Standardise the advantages of each time step across the envs."""
    entropy_reward: Weight
    """Add this times -log pi(action) to the reward."""
    value_scale: Positive
    """Factor on reward and bonus alike. It sets the critic's units, and so its pull on the shared layers."""
    largest_return: Positive | None
    """Lower that factor where the mean return would exceed this, as dense rewards do. `null` never does."""


class ReplaySettings(Section):
    size: Count
    """Steps kept."""
    warmup: Count
    """Random steps before the first update. They also give the input statistics."""


class UpdateSettings(Section):
    batch: Size
    """Samples in an update."""
    every: Count
    """Steps between updates."""
    target_every: Count
    """Steps between copies to the target network."""
    gamma: Discount
    """Discount."""


class MetricSettings(UpdateSettings):
    horizon: Annotated[int, Field(ge=2, le=10_000)]
    """Pairs are fewer than this many steps apart (m)."""
    monte_carlo_share: Share
    """Share of the Monte Carlo return in the target (eta)."""
    clip: Positive
    """Limit of the Monte Carlo error, for each action."""
    reward_scale: Positive
    """Scale of the auxiliary reward (kappa)."""


class TandemSettings(MetricSettings):
    loss: LossSettings | None
    """The metric's loss in `pellet_q`. `null` is the pretrained distance's own."""
    tandem: bool
    """Go on training the metric in `pellet_q`."""
    lr: Positive
    """Adam's learning rate for that. `ee_pretrain` has `optimizer.lr`."""


class QSettings(UpdateSettings):
    n_step: Size
    """Steps before the temporal-difference target bootstraps."""
    clip_reward: bool
    """Learn from task rewards clipped to [-1, 1]. Scores are never clipped."""
    normalize_reward: bool
    """Learn from task rewards over the largest one so far, if that exceeds 1."""
    priority: Share
    """Replay steps by the `td_error` that the loss last wrote for them, to this power. 0 is uniform."""
    average: Count | None
    """Hand on a moving average of the weights over about this many steps. `null` hands on the last ones."""


class EpsilonSettings(Section):
    final: Share
    """Chance of a random action at the end of the decay."""
    steps: Count
    """Length of the decay."""
    patience: Count
    """After this many steps with no reward or pellet, act at random until the episode ends."""
    spell: Count | None
    """End that random play after this many steps, if the episode lasts so long. `null` is no limit."""
    guided: Share
    """Share of episodes that may follow a stored route to a rare goal. It needs the player's distance."""
    evaluation: Share
    """Chance of a random action in evaluation."""
    evaluation_patience: Count | None
    """`patience` in evaluation. `null` never gives up on the greedy action."""


class PartitionSettings(Section):
    initial: Width
    """Partitions that `ee_pretrain` finds, at the end of its budget."""
    max: Width
    """The most partitions there can be."""
    gap: Count
    """Steps before this stage's first new partition."""
    growth: Annotated[float, Field(ge=1)]
    """Factor by which each gap exceeds the last."""
    spacing: Positive | None
    """The least distance between representatives. `null` is 0.15 of a frame for the player's, else 0.01."""
    rate_decay: Discount | None
    """Decay of the visit rates' moving average, for each episode. `null` counts real visits instead."""
    death_window: Whole | None
    """Steps before a lost life that give no pairs or pellets. `null` is 30, or 80 on Venture."""


class FigureSettings(Section):
    axes: Annotated[list[Whole], Field(min_length=2, max_length=2)] | None
    """The two entries of position that maps show, counted from 0. `null` is the first two."""
    names: Annotated[list[str], Field(min_length=2, max_length=2)] | None
    """What to call those axes."""
    layout_seed: Seed | None
    """The layout that maps show, where each episode has another. `null` is the first held-out one."""


class TrainerSettings(Section):
    model_config = ConfigDict(extra="allow")
    accelerator: str
    """`cpu`, `cuda` or `auto`. Any other `Trainer` argument may be added, as in `trainer.profiler=simple`."""
    devices: Repeats | list[Whole] | Literal["auto", -1]
    """Devices on each machine."""
    num_nodes: Repeats
    """Machines."""
    strategy: Literal["auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false"]
    """`ddp` for several devices."""
    precision: Literal["32-true", "32", 32, "bf16-mixed"]
    """Precision of the updates."""
