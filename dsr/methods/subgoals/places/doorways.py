"""Finding doorways in a plane of positions.

Lay a straight band across the plane, and mark where paths cross it. A doorway is a short run of such marks
with none beside it, which leads from a much longer run on one parallel band to another such. An open room
has no doorway: between two wide cross-sections of a convex room, every cross-section is wide.

Lengths are in typical steps. The constants were chosen on rooms with thin walls, and on PointMaze.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

ANGLES, MOST_BANDS = 12, 100
"""Bands are laid at this many angles, and at most this many at each. They overlap by half."""
FEWEST_THROUGH, FEWEST_EACH_WAY = 8, 2
"""The episodes that must pass a doorway, in all and in each direction."""
WIDENING = 2.5
"""Each of the two rooms is this many times as wide as the doorway."""
FEWEST_IN_A_ROOM, FEWEST_IN_BOTH = 5, 15
"""The episodes that must cross each room, and the two together, where the wall lets none through."""
FEWEST_AT_AN_EDGE = 10
"""In each room, at the world's edge. Paths that slide along an outer wall can look like a doorway."""
FARTHEST_ROOM = 2
"""A room begins at most this many of the doorway's widths away, and as many steps more."""


class Doorway(NamedTuple):
    centre: np.ndarray
    width: float
    room_width: float
    """That of the narrower of the two rooms."""
    visits: int


class Band(NamedTuple):
    """Its crossings, in order along it."""

    middle: float
    along: np.ndarray
    rows: np.ndarray
    """The state at which each crossing ends."""
    turns: np.ndarray
    """The same in order of time, with the crossings that mark no spot."""


class Opening(NamedTuple):
    """A run of crossings of one band."""

    middle: float
    low: float
    high: float
    rows: np.ndarray

    @property
    def width(self) -> float:
        return self.high - self.low


class Room(NamedTuple):
    episodes: int
    """Those that cross it beside the doorway."""
    width: float


def doorways_in(points: np.ndarray, episode: np.ndarray) -> list[Doorway]:
    """The narrowest first. `points` [states, 2] hold the episodes one after another."""
    angles = np.arange(ANGLES) * np.pi / ANGLES
    found = [doorway for angle in angles for doorway in _Scan(points, episode, angle).doorways()]
    found.sort(key=lambda each: each.width)
    doorways = []
    while found:
        # Neighbouring bands and angles find the same doorway, and wider cuts of the way to it.
        first = found[0]
        gaps = np.array([np.linalg.norm(each.centre - first.centre) for each in found])
        widths = np.array([each.width for each in found])
        is_same = gaps <= 1 + first.width + widths
        centres = np.array([each.centre for each in found])[is_same & (widths <= first.width + 1)]
        doorways.append(first._replace(centre=np.median(centres, axis=0)))
        found = [each for each, same in zip(found, is_same, strict=True) if not same]
    return doorways


class _Scan:
    """The parallel bands of one angle."""

    def __init__(self, points: np.ndarray, episode: np.ndarray, angle: float) -> None:
        self.axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        (self.across, self.along), self.episode = self.axes @ points.T, episode
        self.corners = np.stack([points.min(0), points.max(0)])
        self.spacing = max(0.5, np.ptp(self.across) / MOST_BANDS)
        middles = np.arange(self.across.min(), self.across.max(), self.spacing)
        self.bands = list(map(self._band, middles))

    def _band(self, middle: float) -> Band:
        """A path that wanders along a band before it has crossed marks no spot."""
        starts, turns = self._crossings(middle - self.spacing, middle + self.spacing)
        is_direct = np.abs(self.along[turns] - self.along[starts]) <= 3 * self.spacing
        starts, ends = starts[is_direct], turns[is_direct]
        spots = (self.along[starts] + self.along[ends]) / 2
        order = spots.argsort()
        return Band(middle, spots[order], ends[order], turns)

    def _crossings(self, first: float, second: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows at which a path leaves one of two lines, and those at which it then reaches the other."""
        rounding = self.spacing / 100
        is_beyond = self.across > second - rounding
        outside = np.flatnonzero(is_beyond | (self.across < first + rounding))
        turns = np.flatnonzero(np.diff(is_beyond[outside]))
        starts, ends = outside[turns], outside[turns + 1]
        is_one_episode = self.episode[starts] == self.episode[ends]
        return starts[is_one_episode], ends[is_one_episode]

    def _openings(self, band: Band, least_gap: float) -> Iterator[Opening]:
        gaps = np.flatnonzero(np.diff(band.along) > least_gap) + 1
        for along, rows in zip(np.split(band.along, gaps), np.split(band.rows, gaps), strict=True):
            if len(rows):
                yield Opening(band.middle, along[0] - self.spacing, along[-1] + self.spacing, rows)

    def doorways(self) -> Iterator[Doorway]:
        for index, band in enumerate(self.bands):
            for opening in self._openings(band, 3 * self.spacing):
                has_walls = np.count_nonzero(_beyond(opening, band.along) <= 1) == len(opening.rows)
                is_used = self._episodes(opening.rows) >= FEWEST_THROUGH
                if has_walls and is_used and (found := self._tested(index, opening)):
                    yield found

    def _tested(self, index: int, opening: Opening) -> Doorway | None:
        is_forth = self.across[opening.rows] > opening.middle
        if min(self._episodes(opening.rows[way]) for way in (is_forth, ~is_forth)) < FEWEST_EACH_WAY:
            return None
        farthest = round(FARTHEST_ROOM * (opening.width + 1) / self.spacing)
        sides = self.bands[:index][::-1][:farthest], self.bands[index + 1 :][:farthest]
        near, far = (self._room(bands, opening, self.bands[index].turns) for bands in sides)
        centre = np.array([opening.middle, (opening.low + opening.high) / 2]) @ self.axes
        is_at_an_edge = np.abs(centre - self.corners).min() <= opening.width / 2
        fewest = FEWEST_AT_AN_EDGE if is_at_an_edge else FEWEST_IN_A_ROOM
        if min(near.episodes, far.episodes) < fewest or near.episodes + far.episodes < FEWEST_IN_BOTH:
            return None
        return Doorway(centre, opening.width, min(near.width, far.width), self._episodes(opening.rows))

    def _room(self, bands: list[Band], opening: Opening, turns: np.ndarray) -> Room:
        """Among these bands, the wide run before the opening that most episodes cross beside it."""
        by_opening, rooms = np.isin(turns, opening.rows), [Room(0, 0.0)]
        for band in bands:
            if len(_beside(opening, band)) < FEWEST_IN_A_ROOM:
                continue
            linked = self._linked(band, turns, by_opening)
            for run in self._openings(linked, max(opening.width, 3 * self.spacing)):
                is_ahead = run.low < (opening.low + opening.high) / 2 < run.high
                if is_ahead and run.width >= WIDENING * opening.width:
                    beside = np.intersect1d(_beside(opening, linked), run.rows)
                    rooms.append(Room(self._episodes(beside), run.width))
        return max(rooms)

    def _linked(self, band: Band, turns: np.ndarray, by_opening: np.ndarray) -> Band:
        """Only the crossings of paths that have come by the opening, or leave by it.

        A corner is narrow too, and behind its thin wall may lie a room to which it does not lead.
        """
        following = np.searchsorted(turns, band.rows, "right")
        nearest = np.stack([following - 1, following]).clip(0, len(turns) - 1)
        is_same_episode = self.episode[turns[nearest]] == self.episode[band.rows]
        is_linked = (by_opening[nearest] & is_same_episode).any(0)
        return band._replace(along=band.along[is_linked], rows=band.rows[is_linked])

    def _episodes(self, rows: np.ndarray) -> int:
        return len(np.unique(self.episode[rows]))


def _beyond(opening: Opening, along: np.ndarray) -> np.ndarray:
    """How far each spot lies outside the opening, in its widths. It is negative inside."""
    return np.maximum(opening.low - along, along - opening.high) / opening.width


def _beside(opening: Opening, band: Band) -> np.ndarray:
    """The band's crossings that lie outside the opening, by at most its width."""
    beyond = _beyond(opening, band.along)
    return band.rows[(beyond > 0) & (beyond <= 1)]
