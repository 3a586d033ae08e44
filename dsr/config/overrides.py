"""Words of the command line, in Hydra's grammar."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from dsr.config.trees import Tree, leaves, nest
from dsr.errors import DsrError

PATH_KEYS = ("out", "pretrained", "resume")
MOST_JOBS = 10_000


def key_of(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")


def value_of(word: str) -> str:
    return word.partition("=")[2].strip("'\"")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def quote_paths(word: str, sweep: bool = False) -> str:
    """Spare users Hydra's grammar in paths, where it surprises."""
    key, _, value = word.partition("=")
    if key not in PATH_KEYS or value == "null" or value.startswith(("'", '"')):
        return word
    paths = value.split(",") if sweep and key != "out" else [value]
    return f"{key}={','.join(map(quoted, paths))}"


def parse(words: Sequence[str]) -> list[Override]:
    return [_parse(word) for word in words]


@lru_cache(1024)
def _parse(word: str) -> Override:
    try:
        (override,) = OverridesParser.create().parse_overrides([quote_paths(word)])
    except HydraException:
        raise DsrError(f"Cannot read '{word}'. Write key=value, and quote odd values.") from None
    if override.is_sweep_override():
        raise DsrError(f"A list of values is a sweep: {word}. Add -m to run one job for each.")
    return override


def expanded(words: list[str]) -> list[list[str]]:
    """The words of each job of a sweep."""
    try:
        overrides = OverridesParser.create().parse_overrides(words)
        jobs = 1
        for override in filter(lambda each: each.is_sweep_override(), overrides):
            jobs *= sum(1 for _ in zip(range(MOST_JOBS + 1), override.sweep_iterator(), strict=False))
        if jobs > MOST_JOBS:
            raise DsrError(f"A sweep may have at most {MOST_JOBS:,} jobs. Split it.")
        return BasicSweeper.split_arguments(overrides, None)[0]
    except (HydraException, ValueError, AssertionError) as error:
        raise DsrError(f"Cannot read the sweep: {str(error).splitlines()[0]}. Write key=a,b,c.") from None


def as_tree(overrides: Sequence[Override]) -> Tree:
    return nest({each.key_or_group: each.value() for each in overrides if not each.is_delete()})


def as_words(tree: Tree) -> list[str]:
    """The overrides that set these values."""
    return [f"{'.'.join(place)}={_spelt(value)}" for place, value in leaves(tree)]


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelt, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_spelt(entry)}" for key, entry in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    try:
        is_plain = parse([f"key=[{value}]"])[0].value() == [value]
    except DsrError:
        is_plain = False
    return value if is_plain else quoted(value)
