"""The settings of each kind of env."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from dsr.config.types import Positive, Repeats, Section, Seed, Share, TimeLimit

Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


class GridSettings(Section):
    name: Literal["multiroom", "four_rooms", "maze", "loop_maze"]
    rooms: Repeats | None = None
    """Number of rooms (`multiroom` only)."""
    room_size: Annotated[int, Field(ge=4, le=500)] | None = None
    """Largest side of a room, walls included (`multiroom` only)."""
    grid_size: Annotated[int, Field(ge=5, le=500)]
    """Side of the grid. A maze needs an odd one."""
    max_steps: TimeLimit | None
    """Time limit. `null` is 20 steps a room in `multiroom`, and 100 elsewhere."""
    view_size: Annotated[int, Field(ge=3, le=31)]
    """Side of the agent's view; odd."""
    goal_vector: bool
    """Show the policy the vector from the agent to the goal."""
    layout_seed: Seed | None
    """Use this one layout in every episode. `null` draws a new one each time."""
    goal: bool
    """Place a goal square."""
    doors_open: bool
    """Start with the doors open."""
    random_start: bool
    """Start anywhere on the floor, not where the layout says."""
    face_east: bool
    """Start facing east, not any way."""

    @model_validator(mode="after")
    def _check_sizes(self) -> "GridSettings":
        if self.view_size % 2 == 0:
            raise ValueError(f"env.view_size must be odd, not {self.view_size}")
        if self.name in ("maze", "loop_maze") and self.grid_size % 2 == 0:
            raise ValueError(f"a maze needs an odd env.grid_size, not {self.grid_size}")
        if self.name == "multiroom" and not (self.rooms and self.room_size):
            raise ValueError("multiroom needs env.rooms and env.room_size")
        if self.name != "multiroom" and (self.rooms or self.room_size):
            raise ValueError("env.rooms and env.room_size are only for env=multiroom")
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
    frame_skip: Annotated[int, Field(ge=1, le=100)]
    """Frames in a step."""
    full_action_space: bool
    """All 18 actions, not only those that the game uses."""
    max_steps: TimeLimit
    """Time limit of a game, in steps."""


class GymSettings(Section):
    name: Literal["gym", "mountain_car"]
    id: str
    """A Gymnasium id, or `module:Name-v0`."""
    kwargs: dict[str, Any]
    """Passed to `gymnasium.make`."""
    max_steps: TimeLimit | None
    """Time limit. `null` is the env's own, or 1,000 steps if it never ends an episode."""
    subprocesses: bool | Literal["each"]
    """`true` steps the envs in one process for each core, and `each` gives every env its own."""
    keys: Names | None = None
    """The parts of a `Dict` or `Tuple` observation to read, as in `[image,inventory.wood]`. `null` is all."""
    categorical: Names | None = None
    """The parts whose integers are ids, or `[observation]` for the whole. `null` decides by their values."""
    position_key: str | None
    """The observation or info key that holds position."""
    cell_size: Positive | None
    """Side of the cells in which visits are counted. `null` is 1 for integers, else 1/20 of the range."""
    layout_seed: Seed | None
    """Reset with this seed in every episode, so that a procedural env keeps one layout."""
    success: str | None
    """The key of `info` that marks success, or `reward`: the episode terminated with a positive one."""
    success_at: Literal["last", "any"] | None = None
    """The steps of an episode that count. `null` is `last` for the key `is_success`, and else `any`."""

    @model_validator(mode="after")
    def _check_time_limit(self) -> "GymSettings":
        if self.max_steps and self.kwargs.get("max_episode_steps", self.max_steps) != self.max_steps:
            raise ValueError("env.max_steps and env.kwargs.max_episode_steps differ; give only one")
        return self

    def arguments(self) -> dict[str, Any]:
        """What `gymnasium.make` passes to the env."""
        return self.kwargs


class CrafterSettings(GymSettings):
    name: Literal["crafter"]  # type: ignore[assignment]
    observation: Literal["pixels", "symbols"]
    """Crafter's frames, or the same view as tile ids with each item by name."""

    def arguments(self) -> dict[str, Any]:
        return self.kwargs | {"observation": self.observation}


EnvSettings = Annotated[
    GridSettings | AtariSettings | GymSettings | CrafterSettings, Field(discriminator="name")
]
