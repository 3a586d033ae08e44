"""What networks and stages may know about an env."""

from typing import Any, Literal

from pydantic import BaseModel

from dsr.errors import DsrError


class Field(BaseModel):
    """One leaf of a stock observation, and how it becomes part of an observation key."""

    path: list[str | int] = []
    kind: Literal["grid", "goal", "frames", "image", "box", "discrete"]
    shape: tuple[int, ...]
    classes: list[int] = []
    """For a discrete leaf: each entry's number of values."""
    first: list[int] = []
    """For a discrete leaf: each entry's lowest value."""


class Position(BaseModel):
    """Where an env's position comes from, and its range."""

    source: Literal["agent", "observation", "info", "vector", "thumbnail"]
    key: str | None = None
    low: list[float]
    high: list[float]
    cell_size: list[float]


class EnvSpec(BaseModel):
    actions: int
    first_action: int = 0
    shapes: dict[str, tuple[int, ...]]
    """The observation: any of `grid` (a MiniGrid view), `pixels`, `vector` and `goal`."""
    fields: list[Field]
    extras: list[str]
    """Privileged keys that no policy reads: any of `position`, `cell`, `room`, `landmark` and `goal`."""
    position: Position | None = None
    frame_stack: int = 1
    has_lives: bool = False
    dying_steps: int = 0
    """How long before a life is counted as lost the player may have died."""
    only_rooms: bool = False
    """The views hold nothing but floor, walls, doors and goals."""
    vector_centre: list[float] = []
    vector_scale: list[float] = []
    dynamics: dict[str, Any] = {}
    """Settings that must not change between a run and the runs that it was pretrained for."""

    @property
    def has_compass(self) -> bool:
        """`vector` is MiniGrid's heading, one-hot."""
        return "grid" in self.shapes and self.shapes.get("vector") == (4,)

    def death_window(self, chosen: int | None) -> int:
        return chosen if chosen is not None and self.has_lives else self.dying_steps

    def single_frame(self) -> "EnvSpec":
        """The spec of one observation, without the stacked history."""
        if self.frame_stack == 1:
            return self
        shapes = self.shapes | {"pixels": (1, *self.shapes["pixels"][1:])}
        return self.model_copy(update={"shapes": shapes, "frame_stack": 1})

    def check_feeds(self, earlier: "EnvSpec") -> None:
        """Raise unless networks made for the `earlier` env can read this one."""
        mine, theirs = self._contract(), earlier._contract()
        for name in {**theirs, **mine}:
            if mine.get(name) != theirs.get(name):
                raise DsrError(
                    f"The pretrained run was made for other observations or actions: its {name} is "
                    f"{theirs.get(name)}, and here it is {mine.get(name)}. Use the same in both stages."
                )
        if "goal" in earlier.shapes and "goal" not in {*self.shapes, *self.extras}:
            raise DsrError("The pretrained run reads the vector to the goal. Use a built-in gridworld.")

    def _contract(self) -> dict[str, Any]:
        contract = {
            f"{key} shape": shape for key, shape in self.shapes.items() if key not in ("goal", "grid")
        }
        if "grid" in self.shapes:
            contract["env.view_size"] = self.shapes["grid"][0]  # type: ignore[assignment]
        return {**contract, **self.dynamics, "number of actions": self.actions}
