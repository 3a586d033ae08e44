"""The sections of a config. Values live in `conf/`; types, ranges and meanings live here."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Discount = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class GridSettings(Section):
    name: Literal["multiroom", "four_rooms", "maze"]
    rooms: Count | None = None
    """Number of rooms (`multiroom` only)."""
    room_size: Annotated[int, Field(ge=4)] | None = None
    """Largest side of a room, walls included (`multiroom` only)."""
    grid_size: Annotated[int, Field(ge=5, le=500)]
    """Side of the grid. A maze needs an odd one."""
    max_steps: Count | None
    """Time limit. `null` is 20 steps a room in `multiroom`, and 100 elsewhere."""
    view_size: Annotated[int, Field(ge=3, le=31)]
    """Side of the agent's view; odd."""
    goal_vector: bool
    """Show the policy the vector from the agent to the goal."""
    layout_seed: Whole | None
    """Use this one layout in every episode. `null` draws a new one each time."""
    goal: bool
    """Place a goal square."""
    doors_open: bool
    """Start with the doors open."""
    random_start: bool
    """Start anywhere on the floor, not where the layout says."""

    @model_validator(mode="after")
    def _check_sizes(self) -> "GridSettings":
        if self.view_size % 2 == 0:
            raise ValueError(f"env.view_size must be odd, not {self.view_size}")
        if self.name == "maze" and self.grid_size % 2 == 0:
            raise ValueError(f"a maze needs an odd env.grid_size, not {self.grid_size}")
        if self.name == "multiroom" and not (self.rooms and self.room_size):
            raise ValueError("multiroom needs env.rooms and env.room_size")
        return self

    @property
    def time_limit(self) -> int:
        return self.max_steps or (20 * self.rooms if self.rooms else 100)


class AtariSettings(Section):
    name: Literal["atari"]
    game: str
    """`freeway`, `MontezumaRevenge` and `ALE/Venture-v5` all work."""
    sticky: Share
    """Chance that a frame repeats the previous action."""
    frame_skip: Count
    """Frames in a step."""
    full_action_space: bool
    """All 18 actions, not only those that the game uses."""
    max_steps: Count
    """Time limit of a game, in steps."""


class GymSettings(Section):
    name: Literal["gym", "mountain_car"]
    id: str
    """A Gymnasium id, or `module:Name-v0`."""
    kwargs: dict[str, Any]
    """Passed to `gymnasium.make`."""
    max_steps: Count | None
    """Time limit. `null` is the env's own, or 1,000 steps if it has none."""
    subprocesses: bool
    """Run each env in a process of its own."""
    position_key: str | None
    """The observation or info key that holds position."""
    cell_size: Positive | None
    """Side of the cells in which visits are counted. `null` is 1 for integers, else 1/20 of the range."""


EnvSettings = Annotated[GridSettings | AtariSettings | GymSettings, Field(discriminator="name")]


class Component(Section):
    """A class and its arguments. A user's own class may take arguments that are not listed here."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)
    name: str
    target: str = Field(alias="_target_")
    """The class."""

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name", "target"}, exclude_unset=True)


class LossSettings(Component):
    keys: dict[str, str | list[str]] | None = None
    """Renames the keys that the loss reads, as in `+loss.keys.advantage=value_target`."""
    entropy_coeff: Weight | None = None
    """Weight of the policy's entropy (alpha in Eq. 6)."""
    critic_coeff: Weight | None = None
    """Weight of the critic's squared error."""
    normalize_advantage: bool | None = None
    """Standardise the advantages of each minibatch."""
    clip_epsilon: Positive | None = None
    """PPO's clipping range."""
    gamma: Share | None = None
    """Discount within an option (discovery)."""
    gae_lambda: Share | None = None
    """GAE's lambda within an option (discovery)."""
    monte_carlo_share: Share | None = None
    """Share of the Monte Carlo return in the Q-target (eta)."""
    double: bool | None = None
    """Double Q-learning."""


class BonusSettings(Component):
    scale: Weight
    """The coefficient: kappa in Eq. 8, or beta of the pellets."""
    novelty: Literal["first_visit", "count", "rnd"] | None = None
    """1 on a cell's first visit in the episode, 1 / sqrt(visits in the episode), or RND's error."""
    normalize: bool | None = None
    """Divide salience by its running mean."""
    estimate: Literal["prior", "mixture"] | None = None
    """Measure the encoder's KL against N(0, I), or against the mixture over options."""
    landmark_weight: Weight | None = None
    """Salience of corners and doorways (`heuristic`)."""
    cap: Positive | None = None
    """The most that one pellet pays."""


class ModelSettings(Section):
    hidden: list[Count]
    """Widths of the dense layers that follow the observation."""
    channels: Annotated[list[Count], Field(min_length=3, max_length=3)]
    """Widths of the three convolutions."""
    grid_cnn: bool
    """Read a MiniGrid view with the convolutions, not as a flat vector."""
    bf16: bool
    """Run image networks in bfloat16 where the hardware has it."""
    recurrent: bool
    """Give the `goal_transfer` policy a GRU. A bottleneck encoder always has one."""
    memory: Count
    """Width of a GRU."""
    latent: Count
    """Dimensions of the bottleneck z."""
    dueling: bool
    """Give the Q-network a dueling head."""
    saturate: bool = False
    """Scale frames by one deviation and clip them at two, so that a dim sprite counts like a bright one."""
    moments: bool = False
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
    horizon: Count
    """Steps for which an option is followed (H)."""
    initial: Annotated[int, Field(ge=2)]
    """Options at the curriculum's start."""
    max: Annotated[int, Field(ge=2)]
    """Options at its end."""
    threshold: Share
    """The classifier's mean confidence at which options are added."""
    classifier_lr: Positive
    """Adam's learning rate for the option classifier."""
    classifier_steps: Count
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
    length: Count
    """Steps of each env in a batch."""
    epochs: Count
    """Passes over each batch."""
    minibatches: Count
    """Updates in a pass."""
    gamma: Share
    """Discount."""
    gae_lambda: Share
    """GAE's lambda."""
    value_scale: Positive
    """Factor on reward and bonus alike. It sets the critic's units, and so its pull on the shared layers."""


class ReplaySettings(Section):
    size: Count
    """Steps kept."""
    warmup: Count
    """Random steps before the first update. They also give the input statistics."""


class UpdateSettings(Section):
    batch: Count
    """Samples in an update."""
    every: Count
    """Steps between updates."""
    target_every: Count
    """Steps between copies to the target network."""
    gamma: Discount
    """Discount."""


class MetricSettings(UpdateSettings):
    horizon: Annotated[int, Field(ge=2)]
    """Pairs are fewer than this many steps apart (m)."""
    monte_carlo_share: Share
    """Share of the Monte Carlo return in the target (eta)."""
    clip: Positive
    """Limit of the Monte Carlo error, for each action."""
    reward_scale: Positive
    """Scale of the auxiliary reward (kappa)."""
    lr: Positive
    """Adam's learning rate in `pellet_q`; `ee_pretrain` uses `optimizer.lr`."""
    tandem: bool
    """Go on training the metric in `pellet_q`."""


class QSettings(UpdateSettings):
    n_step: Count
    """Steps before the temporal-difference target bootstraps."""
    clip_reward: bool
    """Learn from task rewards clipped to [-1, 1]. Scores are never clipped."""
    priority: Share = 0.0
    """Replay steps by the `td_error` that the loss last wrote for them, to this power. 0 is uniform."""
    average: Count | None = None
    """Hand on a moving average of the weights over about this many steps. `null` hands on the last ones."""


class EpsilonSettings(Section):
    final: Share
    """Chance of a random action at the end of the decay."""
    steps: Count
    """Length of the decay."""
    patience: Count
    """After this many steps with no reward or pellet, act at random until the episode ends."""
    spell: Count | None = None
    """End that random play after this many steps, if the episode lasts so long. `null` is no limit."""
    evaluation: Share
    """Chance of a random action in evaluation."""


class PartitionSettings(Section):
    initial: Count
    """Partitions that `ee_pretrain` finds, at the end of its budget."""
    max: Count
    """The most partitions there can be."""
    gap: Count
    """Steps before this stage's first new partition."""
    growth: Annotated[float, Field(ge=1)]
    """Factor by which each gap exceeds the last."""
    rate_decay: Discount
    """Decay of the visit rates' moving average, for each episode."""
    death_window: Whole | None
    """Steps before a lost life that give no pairs or pellets. `null` is 30, or 80 on Venture."""


class TrainerSettings(Section):
    model_config = ConfigDict(extra="allow")
    accelerator: str
    """`cpu`, `cuda` or `auto`. Add any other `Trainer` argument with a plus: `+trainer.profiler=simple`."""
    devices: Count | list[Whole] | Literal["auto", -1]
    """Devices on each machine."""
    num_nodes: Count
    """Machines."""
    strategy: str
    """`ddp` for several devices."""
    precision: Literal["32-true", "32", 32, "bf16-mixed"]
    """Precision of the updates."""
