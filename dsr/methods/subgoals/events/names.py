"""Events in words, such as "do: wood rises", with the env's own names wherever it has any."""

import numpy as np
from minigrid.core.constants import IDX_TO_OBJECT

from dsr.envs.observations import Arrays, stack
from dsr.methods.subgoals.events.changes import AMOUNT, STATE_NUMBER, Watch
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.factors import GRID_STATES, Part
from dsr.methods.subgoals.events.search import ANY_ACTION

DOOR_STATES = ("open", "closed", "locked")
LONGEST_MESSAGE = 50


def names_of(events: Events) -> dict[int, str]:
    """For each event that has an example. A name that an earlier event has gets a number."""
    names: dict[int, str] = {}
    for index in sorted(events.examples):
        name = _change(events, index)
        if (action := events.known[index].action) != ANY_ACTION:
            given = events.spec.action_names
            name = f"{given[action] if given else f'action {events.actions.to_env(action)}'}: {name}"
        alike = sum(other == name or other.startswith(f"{name} (") for other in names.values())
        names[index] = f"{name} ({alike + 1})" if alike else name
    return names


def changed_factor(events: Events, index: int) -> int:
    """The factor that shows the event in its example. On a still board, the key does not say which cell."""
    watch, event = events.watch, events.known[index]
    assert watch
    before, after = (stack([state]) for state in events.examples[index])
    changes = watch.changes(before, after, np.array([event.action * (event.action != ANY_ACTION)]))
    return int(next(cell for key in event.keys + event.signs for cell in changes.cell[changes.key == key]))


def _change(events: Events, index: int) -> str:
    watch, example = events.watch, events.examples[index]
    assert watch
    if message := _new_message(watch, *example):
        return f'"{message}"'
    factor = changed_factor(events, index)
    part, values = watch.factors.part_of(factor), watch.factors.values(stack(list(example)))
    old, new = values[:, factor]
    is_still = bool(watch.board_widths[factor])
    if part.form == "image":
        row, column = np.unravel_index(factor - part.first, part.shape)
        return f"the picture changes at row {row}, column {column}"
    if watch.types[factor] == AMOUNT:
        return f"{_entry_name(part, factor)} {'rises' if new > old else 'falls'}"
    if watch.types[factor] == STATE_NUMBER or part.form == "text":
        return f"{_entry_name(part, factor)} changes"
    if part.form == "grid":
        return _change_of_a_tile(old, new, "") if is_still else _change_in_view(part, factor, values)
    was, now = (_symbol_name(events, part, factor, state) for state in example)
    if is_still and not part.field.path:
        return f"{was} to {now}"
    return f"{part.field.name if is_still else _entry_name(part, factor)}, {was} to {now}"


def _entry_name(part: Part, factor: int) -> str:
    index = [int(each) for each in np.unravel_index(factor - part.first, part.shape or (1,))]
    return part.field.name + (str(index) if np.prod(part.shape) > 1 else "")


def _new_message(watch: Watch, before: Arrays, after: Arrays) -> str:
    """What an env writes as the event happens usually says it best."""
    for part in watch.factors.parts:
        if part.form == "text":
            width = part.field.shape[-1]
            old, new = (state["vector"][part.entries].reshape(-1, width) for state in (before, after))
            for line in new[(old != new).any(1) & new.any(1)]:
                return _decoded(line.astype(np.int64)).strip("\0 ")[:LONGEST_MESSAGE]
    return ""


def _decoded(line: np.ndarray) -> str:
    """A line holds UTF-8, unless it has numbers that no byte can."""
    if line.max() > 255:
        return line.astype("<u4").tobytes().decode("utf-32-le", "replace")
    return line.astype(np.uint8).tobytes().decode("utf-8", "replace")


def _symbol_name(events: Events, part: Part, factor: int, state: Arrays) -> str:
    states, cell = stack([state]), factor - part.first
    if part.form == "planes":
        planes = part.planes(states["vector"][:, part.entries])
        channels = planes.reshape(-1, planes.shape[-1])[cell]
        if channels.max() > 1:
            return str(channels.astype(int).tolist())
        return "+".join(f"plane {plane}" for plane in np.flatnonzero(channels)) or "nothing"
    value, tiles = part.values(states)[0, cell], events.spec.tile_names
    return tiles[int(value)] if part.is_board and 0 <= value < len(tiles) else f"{value:g}"


def _change_in_view(view: Part, factor: int, values: np.ndarray) -> str:
    """MiniGrid's view has the agent at the middle of its last row, and shows there what it carries."""
    width, height = view.shape
    hand = view.first + width // 2 * height + height - 1
    factor = hand if values[0, hand] != values[1, hand] else factor
    where = {hand: " in hand", hand - 1: " ahead"}.get(factor, "")
    return _change_of_a_tile(values[0, factor], values[1, factor], where)


def _change_of_a_tile(old: float, new: float, where: str) -> str:
    was, now = (IDX_TO_OBJECT[int(symbol) // GRID_STATES] for symbol in (old, new))
    if was == now == "door":
        old_state, new_state = (DOOR_STATES[int(symbol) % GRID_STATES] for symbol in (old, new))
        return f"the door{where}, {old_state} to {new_state}"
    if was == "empty":
        return f"a {now}{where}"
    return f"the {was}{where} goes" if now == "empty" else f"the {was}{where} becomes a {now}"
