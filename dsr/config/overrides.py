"""Words of the command line, in Hydra's grammar."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, product
from typing import Any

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
    """Quote a path, since Hydra's grammar gives its commas, brackets and spaces a special meaning."""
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
    """The words of each job of a sweep. Of two words with one key, the later counts."""
    try:
        overrides = OverridesParser.create().parse_overrides(words)
        choices = {override.get_key_element(): _choices(override) for override in overrides}
    except (HydraException, ValueError, AssertionError) as error:
        raise DsrError(f"Cannot read the sweep: {str(error).splitlines()[0]}. Write key=a,b,c.") from None
    if math.prod(map(len, choices.values())) > MOST_JOBS:
        raise DsrError(f"A sweep may have at most {MOST_JOBS:,} jobs. Split it.")
    return [list(job) for job in product(*choices.values())]


def _choices(override: Override) -> list[str]:
    key = override.get_key_element()
    if not override.is_sweep_override():
        return [f"{key}={override.get_value_element_as_str()}"]
    return [f"{key}={value}" for value in islice(override.sweep_string_iterator(), MOST_JOBS + 1)]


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
