"""What networks and stages may know about an env."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, model_validator

from dsr.envs.actions import ACTION_MASK, ActionSpec
from dsr.envs.stacks import Stack
from dsr.errors import DsrError

FULL_VIEW = "FullyObsWrapper"
BYTE_KEYS = ("grid", "pixels")
"""The keys of an observation that hold bytes. The others hold float32."""
Form = Literal["amounts", "symbols", "board", "planes", "text", "grid", "image"]
USUAL_FORMS = {
    "discrete": "symbols",
    "ids": "symbols",
    "words": "text",
    "grid": "grid",
    "image": "image",
    "frames": "image",
}


class Field(BaseModel):
    """One leaf of a stock observation, and how it becomes part of an observation key."""

    path: list[str | int] = []
    kind: Literal["grid", "goal", "frames", "image", "box", "discrete", "ids", "words"]
    """How it is stored, and fed to a network."""
    form: Form = "amounts"
    """What one frame of it shows. A board has one symbol in each cell, and `planes` has several layers."""
    stack: Stack | None = None
    """Where time runs in it, if it holds the last few frames."""
    shape: tuple[int, ...]
    classes: list[int] = []
    """For a discrete leaf: each entry's number of values."""
    first: list[int] = []
    """For a discrete leaf: each entry's lowest value."""
    levels: tuple[float, float] = (0, 255)
    """For an image: the values of black and white."""
    vocabulary: list[int] = []
    """For ids and words: those that random play showed, the commonest first."""
    is_centred: bool = False
    """For a board of ids: it is a view that keeps the agent in its middle."""

    @model_validator(mode="before")
    @classmethod
    def _usual_form(cls, values: dict[str, Any]) -> dict[str, Any]:
        is_board = values["kind"] == "ids" and len(values["shape"]) == 2
        return {"form": "board" if is_board else USUAL_FORMS.get(values["kind"], "amounts"), **values}

    def newest(self) -> "Field":
        """The field of its newest frame alone."""
        if not self.stack:
            return self
        values = self.stack.split(np.arange(math.prod(self.shape)))[-1].ravel()
        per_value = {
            name: [each[value] for value in values]
            for name in ("classes", "first")
            if (each := getattr(self, name))
        }
        return self.model_copy(update={"shape": self.stack.shape, "stack": None, **per_value})

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    @property
    def is_board(self) -> bool:
        return self.form in ("board", "planes")

    @property
    def is_verbatim(self) -> bool:
        """Its entries go into `vector` as they are."""
        return self.kind in ("box", "ids")

    @property
    def vector_width(self) -> int:
        return math.prod(self.shape) if self.is_verbatim else sum(self.classes)


def shows_a_scene(fields: list[Field]) -> bool:
    """Do they hold images, planes or boards of ids, and no MiniGrid view? Those need a larger network."""
    forms = {field.form for field in fields}
    has_ids = any(field.form == "board" and field.kind == "ids" for field in fields)
    return "grid" not in forms and (has_ids or bool(forms & {"image", "planes"}))


class Position(BaseModel):
    """Where an env's position comes from, and its range."""

    source: Literal["agent", "observation", "info", "vector", "thumbnail"]
    key: str | None = None
    low: list[float]
    high: list[float]
    cell_size: list[float]
    guessed: list[int] = []
    """The entries with no stated range. Theirs is three times what random play showed."""


class Moments(BaseModel):
    """The running statistics of one wrapper, such as `NormalizeObservation`."""

    mean: list[float]
    variance: list[float]
    count: float


class EnvSpec(BaseModel):
    action: ActionSpec
    shapes: dict[str, tuple[int, ...]]
    """The observation: any of `grid` (a MiniGrid view), `pixels`, `vector`, `words` and `goal`."""
    fields: list[Field]
    extras: list[str]
    """Privileged keys that no policy reads: any of `position`, `cell`, `room`, `landmark` and `goal`."""
    position: Position | None = None
    has_action_mask: bool = False
    """Each state comes with `action_mask`, which is true for the actions that it allows."""
    has_mask_method: bool = False
    """The env gives that through `action_masks()`, and not in `info`."""
    frame_stack: int = 1
    has_lives: bool = False
    dying_steps: int = 0
    """How long before a life is counted as lost the player may have died."""
    episode_steps: int = 0
    """About how long an untrained agent's episodes last; 0 if unknown."""
    added_time_limit: int | None = None
    """The limit that dsr puts on an env that states none."""
    shares_state: bool = False
    """Two copies of the env disturb each other if they are in one process."""
    statistics: list[Moments] = []
    """Of the stock env's normalising wrappers, outermost first."""
    only_rooms: bool = False
    """Networks read only the floor, walls, doors and goals of a view."""
    objects: list[str] = []
    """The other objects that the views show, such as keys and lava."""
    wrappers: list[str] | None = None
    """The wrappers through which the stock env is seen; `None` if unknown."""
    vector_centre: list[float] = []
    vector_scale: list[float] = []
    compresses_outliers: bool = False
    """Networks compress the entries of `vector` that lie far outside their expected range."""
    clocks: list[int] = []
    """The entries of `vector` that change by the same amount at every step, whatever is done."""
    moving: list[int] = []
    """The entries of `vector`, as `coordinates.decoded` counts them, that could be the agent's position."""
    action_names: list[str] = []
    """The env's own name for each of its `Discrete` actions, if it has them."""
    tile_names: list[str] = []
    """The env's own name for each id that its boards can show, if it has them."""
    value_names: dict[str, list[str]] = {}
    """For a `Discrete` part, the env's own name for each of its values, if it has them."""
    entry_names: dict[str, list[str]] = {}
    """Likewise for each entry of an array."""
    achievements: list[str] = []
    """The names of the counters in the env's `info["achievements"]`.

    A collected batch says under `next.achievements` which of them the episode has had so far.
    """
    is_goal_env: bool = False
    """It shows an `achieved_goal` and a `desired_goal`, and has a `compute_reward`."""
    layout_varies: bool = False
    """Each episode is known to begin in another world."""
    dynamics: dict[str, Any] = {}
    """Settings that must not change between a run and the runs that it was pretrained for."""

    @property
    def kind(self) -> str:
        """`grid`, `pixels` or `vector`: what the env mainly shows."""
        return next((key for key in BYTE_KEYS if key in self.shapes), "vector")

    @property
    def is_scene(self) -> bool:
        return shows_a_scene(self.fields)

    @property
    def has_compass(self) -> bool:
        """`vector` is MiniGrid's heading, one-hot."""
        return "grid" in self.shapes and self.shapes.get("vector") == (4,)

    @property
    def has_coordinates(self) -> bool:
        """Can its position be drawn on a map? A thumbnail, the number of a state, or a board's ids cannot."""
        if not self.position or self.position.source == "thumbnail":
            return False
        if self.position.source != "vector" or len(self.moving) >= 2:
            return True
        if any(field.is_verbatim and field.form != "amounts" for field in self.fields):
            return False
        has_numbers = any(field.is_verbatim for field in self.fields)
        return has_numbers or sum(len(field.classes) for field in self.fields) > 1

    @property
    def map_axes(self) -> list[int]:
        """The entries of position that maps show by default."""
        is_vector = self.position is not None and self.position.source == "vector"
        return self.moving[:2] if is_vector and len(self.moving) >= 2 else [0, 1]

    @property
    def mask_keys(self) -> list[str]:
        return [ACTION_MASK] if self.has_action_mask else []

    def without_words(self) -> "EnvSpec":
        shapes = {key: shape for key, shape in self.shapes.items() if key != "words"}
        fields = [field for field in self.fields if field.kind != "words"]
        return self.model_copy(update={"shapes": shapes, "fields": fields})

    def bytes_in_a_batch(self) -> int:
        """A rough estimate of the memory for one collected step, including a network's activations."""
        entries = sum(math.prod(shape) for shape in self.shapes.values())
        return 2000 + 16 * entries

    def death_window(self, chosen: int | None) -> int:
        return chosen if chosen is not None and self.has_lives else self.dying_steps

    def single_frame(self) -> "EnvSpec":
        """The spec of one observation, without the stacked history."""
        if self.frame_stack == 1:
            return self
        shapes = self.shapes | {"pixels": (1, *self.shapes["pixels"][1:])}
        return self.model_copy(update={"shapes": shapes, "frame_stack": 1})

    def timeless(self) -> "EnvSpec":
        """The spec with its clocks scaled to zero.

        To a network that saw a clock, every state would be new.
        """
        scale = [math.inf if entry in self.clocks else each for entry, each in enumerate(self.vector_scale)]
        return self.single_frame().model_copy(update={"vector_scale": scale})

    def check_feeds(self, earlier: "EnvSpec") -> None:
        """Raise unless networks made for the `earlier` env can read this one."""
        mine, theirs = self._contract(), earlier._contract()
        if "grid" in self.shapes and self.wrappers is not None and earlier.wrappers is not None:
            # A whole level can have the shape of the agent's view.
            mine["full view"], theirs["full view"] = (FULL_VIEW in spec.wrappers for spec in (self, earlier))  # type: ignore[operator]
        for name in {**theirs, **mine}:
            if mine.get(name) != theirs.get(name):
                raise DsrError(
                    f"The pretrained run was made for other observations or actions: its {name} is "
                    f"{theirs.get(name)}, and here it is {mine.get(name)}. Use the same in both stages."
                )
        earlier.check_sees(self.objects)
        if "goal" in earlier.shapes and "goal" not in {*self.shapes, *self.extras}:
            raise DsrError("The pretrained run reads the vector to the goal. Use a built-in gridworld.")

    def read_as(self, earlier: "EnvSpec") -> "EnvSpec":
        """The spec with the codes for ids and tiles that a network made for the `earlier` env has learnt."""
        theirs = {field.name: field for field in earlier.fields if field.kind == "ids"}
        if theirs.keys() != {field.name for field in self.fields if field.kind == "ids"}:
            raise DsrError(
                f"The pretrained run read these parts as ids: {list(theirs)}. Name them in env.categorical."
            )
        fields = [theirs.get(field.name, field) for field in self.fields]
        return self.model_copy(update={"fields": fields, "only_rooms": earlier.only_rooms})

    def check_sees(self, objects: list[str]) -> None:
        if self.only_rooms and objects:
            raise DsrError(
                f"The run was trained on plain rooms, and is blind to this env's {', '.join(objects)}. "
                "Train it on this env."
            )

    def _contract(self) -> dict[str, Any]:
        contract: dict[str, Any] = {
            f"{key} shape": shape for key, shape in self.shapes.items() if key in ("vector", "pixels")
        }
        if "grid" in self.shapes:
            width, height, _ = self.shapes["grid"]
            contract["env.view_size"] = width if width == height else (width, height)
        return {**contract, **self.dynamics, "action": str(self.action)}
