"""Crafter (Hafner 2022): the stock game for scoring, and its compiled twin for training."""

from dsr.envs.crafter.stock import Crafter
from dsr.envs.crafter.tables import DIRECTIONS, TILE_IDS, TILES, VIEW

__all__ = ["DIRECTIONS", "TILES", "TILE_IDS", "VIEW", "Crafter"]
