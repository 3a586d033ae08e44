"""Events in words, such as "do: wood rises", with the env's own names wherever it has any."""

import numpy as np

from dsr.envs.observations import Arrays, stack
from dsr.methods.subgoals.events.changes import AMOUNT, STATE_NUMBER, Watch, factor_of, reverse_of
from dsr.methods.subgoals.events.events import Events
from dsr.methods.subgoals.events.factors import SYMBOLS, Part
from dsr.methods.subgoals.events.rules.motion import NO_TILE
from dsr.methods.subgoals.events.rules.reading import OWN_CELL
from dsr.methods.subgoals.events.rules.rule import Rule
from dsr.methods.subgoals.events.rules.rulebook import Rulebook
from dsr.methods.subgoals.events.search import ANY_ACTION, Event
from dsr.methods.subgoals.events.words import RuleWords, entry_name, grid_thing, value_name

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
    cells = [cell for key in event.keys + event.signs for cell in changes.cell[changes.key == key]]
    if cells or (factor := factor_of(np.array(event.keys[0]))) < watch.factors.count:
        return int(cells[0] if cells else factor)
    assert events.rulebook and events.rulebook.reading.body
    board = watch.factors.parts[events.rulebook.reading.body.board]
    values = watch.values(stack(list(events.examples[index])))[:, board.factors]
    return board.first + int(np.argmax(np.abs(values[1] - values[0]) > 0))


def _gain(book: Rulebook, event: Event, rule: Rule) -> str:
    """What the rule says is gained. It is empty where the event's own change says that as well."""
    words, key = RuleWords(book.reading), np.array(event.keys[0])
    own_cell = len(book.reading.entry_factors) - 1
    if words.board and words.board.form != "grid" and not rule.is_a_step:
        for effect in (each for each in rule.effects if each.entry == own_cell):
            return words.effect(effect)
    rises = [each for each in rule.effects if each.is_added and each.value > 0]
    if rises:
        return f"{words.entry(rises[0].entry)} rises"
    if rule.spends and rule.made != NO_TILE:
        return f"{words.tile(rule.made)} appears"
    is_in_a_grid = words.board and words.board.form == "grid" and event.action != ANY_ACTION
    if factor_of(key) < book.reading.factors.count or is_in_a_grid:
        return ""
    if factor_of(key) == book.reading.factors.count + OWN_CELL:
        own = len(book.reading.entry_factors) - 1
        was, now = (words.symbol(own, int(each % SYMBOLS)) for each in (reverse_of(key), key))
        return f"{words.entry(own)}, {was} to {now}"
    tile = words.tile(int(key % SYMBOLS))
    return f"{tile} to {words.tile(rule.made)}" if rule.made in book.built else f"{tile} goes"


def _change(events: Events, index: int) -> str:
    watch, example, book = events.watch, events.examples[index], events.rulebook
    assert watch
    if (thing := events.thing_of(index)) and thing.entries:
        return f"{thing.name(events.spec)} moves"
    if message := _new_message(watch, *example):
        return f'"{message}"'
    if book and index < len(book.rules) and (gain := _gain(book, events.known[index], book.rules[index])):
        return gain
    factor = changed_factor(events, index)
    part, values = watch.factors.part_of(factor), watch.factors.values(stack(list(example)))
    old, new = values[:, factor]
    is_still = bool(watch.board_widths[factor])
    if part.form == "image":
        row, column = np.unravel_index(factor - part.first, part.shape)
        return f"the picture changes at row {row}, column {column}"
    if watch.types[factor] == AMOUNT:
        return f"{entry_name(events.spec, part, factor)} {'rises' if new > old else 'falls'}"
    if watch.types[factor] == STATE_NUMBER or part.form == "text":
        return f"{entry_name(events.spec, part, factor)} changes"
    if part.form == "grid":
        return _change_of_a_tile(old, new, "") if is_still else _change_in_view(part, factor, values)
    was, now = (_symbol_name(events, part, factor, state) for state in example)
    if is_still and not part.field.path:
        return f"{was} to {now}"
    return f"{part.field.name if is_still else entry_name(events.spec, part, factor)}, {was} to {now}"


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
    return value_name(events.spec, part, part.values(states)[0, cell])


def _change_in_view(view: Part, factor: int, values: np.ndarray) -> str:
    """MiniGrid's view has the agent at the middle of its last row, and shows there what it carries."""
    width, height = view.shape
    hand = view.first + width // 2 * height + height - 1
    factor = next((cell for cell in (hand, hand - 1) if values[0, cell] != values[1, cell]), factor)
    where = {hand: " in hand", hand - 1: " ahead"}.get(factor, "")
    return _change_of_a_tile(values[0, factor], values[1, factor], where)


def _change_of_a_tile(old: float, new: float, where: str) -> str:
    (was, old_state), (now, new_state) = grid_thing(old), grid_thing(new)
    if old_state and new_state:
        return f"the {was}{where}, {old_state} to {new_state}"
    if was == "empty":
        return f"a {now}{where}"
    return f"the {was}{where} goes" if now == "empty" else f"the {was}{where} becomes a {now}"
