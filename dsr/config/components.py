"""Turning a `_target_` into an object."""

import importlib
import inspect
from typing import Any, TypeVar

from dsr.config.sections import Component
from dsr.errors import DsrError, unknown

T = TypeVar("T")


def find_class(group: str, target: str) -> type:
    module, _, name = target.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise DsrError(
            f"Cannot import {group}._target_={target} ({error}). "
            "Name it as module.Class, with the module in this folder or on PYTHONPATH."
        ) from None
    if not isinstance(found, type):
        raise DsrError(f"{group}._target_={target} is not a class. Name it as module.Class.")
    return found


def accepted_arguments(cls: type) -> set[str]:
    """The constructor's named arguments, with those that it passes up through `**kwargs`."""
    names: set[str] = set()
    for base in cls.__mro__:
        if "__init__" in vars(base):
            parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            names |= {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
            if all(p.kind is not p.VAR_KEYWORD for p in parameters):
                break
    return names


def drop_inherited_arguments(group: str, values: dict[str, Any], given: set[str]) -> dict[str, Any]:
    """A user's class replaces the default one, whose arguments it gets only if it asks for them."""
    cls = find_class(group, values["_target_"])
    keep = accepted_arguments(cls) | {"_target_", "scale", "keys"}
    kept = {key: value for key, value in values.items() if key in keep or f"{group}.{key}" in given}
    return {"name": cls.__name__, **kept}


def build(group: str, component: Component, base: type[T], **offered: Any) -> T:
    """The component's object. Of `offered`, its constructor gets what it names."""
    cls = find_class(group, component.target)
    if not issubclass(cls, base):
        raise DsrError(
            f"{group}._target_={component.target} must subclass {base.__module__}.{base.__name__}."
        )
    accepted = accepted_arguments(cls)
    arguments = {key: value for key, value in component.arguments.items() if key != "keys"}
    for key in arguments.keys() - accepted:
        raise unknown(f"argument of {cls.__name__}", key, accepted - offered.keys())
    arguments |= {key: value for key, value in offered.items() if key in accepted}
    try:
        inspect.signature(cls).bind(**arguments)
    except TypeError as error:
        raise DsrError(f"Cannot build {cls.__name__}: {error}. Add it with +{group}.NAME=VALUE.") from None
    return cls(**arguments)
