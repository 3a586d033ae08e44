"""Turning a `_target_` into an object. A class's constructor declares its arguments, and their ranges."""

import importlib
import inspect
from collections.abc import Collection
from functools import cache
from typing import Annotated, Any, TypeVar, get_origin

from pydantic import TypeAdapter, ValidationError

from dsr.config.sections import Component
from dsr.config.trees import Tree
from dsr.config.variables import revealed, variables_in
from dsr.errors import DsrError, unknown

T = TypeVar("T")
OWN_KEYS = ("name", "_target_", "keys")


def find_class(key: str, target: str) -> Any:
    """Import a class. `key` is the setting that names it, for error messages."""
    module, _, name = str(target).rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise DsrError(
            f"Cannot import {key}={target} ({error}). "
            "Name it as module.Class, with the module in this folder or on PYTHONPATH."
        ) from None
    if not isinstance(found, type):
        raise DsrError(f"{key}={target} is not a class. Name it as module.Class.")
    return found


def find_subclass(group: str, target: str, base: type) -> Any:
    found = find_class(f"{group}._target_", target)
    if not issubclass(found, base):
        raise DsrError(f"{group}._target_={target} must subclass {base.__module__}.{base.__name__}.")
    return found


@cache
def parameters_of(cls: type) -> dict[str, inspect.Parameter]:
    """The constructor's named arguments, with those that it passes up through `**kwargs`."""
    found: dict[str, inspect.Parameter] = {}
    for base in cls.__mro__:
        if "__init__" in vars(base):
            _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
            found = named | found
            if all(p.kind is not p.VAR_KEYWORD for p in parameters):
                break
    return found


def fit_to_class(group: str, values: Tree, given: Collection[str]) -> Tree:
    """Keep the arguments that the class takes.

    A default of ours that it does not take is dropped. One that the user gave is an error.
    """
    if "_target_" not in values:
        return values
    cls = find_class(f"{group}._target_", values["_target_"])
    parameters, kept = parameters_of(cls), {}
    for key, value in values.items():
        if key in OWN_KEYS:
            kept[key] = value
        elif key in parameters:
            kept[key] = _checked(f"{group}.{key}", parameters[key].annotation, value)
        elif any(f"{name}.".startswith(f"{group}.{key}.") for name in given):
            raise unknown(f"argument of {cls.__name__}", key, parameters)
    if f"{group}._target_" in given and f"{group}.name" not in given:
        kept["name"] = cls.__name__
    return kept


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    return TypeAdapter(annotation)


def _checked(key: str, annotation: Any, value: Any) -> Any:
    if get_origin(annotation) is not Annotated or variables_in(value):
        return value
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        raise bad_value(key, error.errors()[0]) from None


def bad_value(key: str, problem: Any) -> DsrError:
    shown = repr(problem["input"])[:80]
    return DsrError(f"Bad value {key}={shown}: {problem['msg'].replace('Input', 'it')}.")


def build(group: str, component: Component, base: type[T], **offered: Any) -> T:
    """Construct the component's class, with those of the `offered` arguments that its constructor names."""
    cls = find_subclass(group, component.target, base)
    parameters = parameters_of(cls)
    arguments = {key: value for key, value in offered.items() if key in parameters}
    for key, value in revealed(component.arguments).items():
        if key not in parameters or key in arguments:
            raise unknown(f"argument of {cls.__name__}", key, parameters.keys() - offered.keys())
        arguments[key] = _checked(f"{group}.{key}", parameters[key].annotation, value)
    lacks_some = any(each.default is each.empty and key not in arguments for key, each in parameters.items())
    try:
        return cls(**arguments)
    except TypeError as error:
        # A subclass may fill in some of its parent's arguments, so only the call can tell.
        if not (lacks_some and "required" in str(error)):
            raise
        raise DsrError(
            f"Cannot build {cls.__name__}: {error}. Add it with {group}.NAME=VALUE, "
            "or begin your YAML with `defaults: [ONE_OF_OURS, _self_]`."
        ) from None


def does_nothing(cls: type) -> bool:
    """Is it the class of a bonus that never pays?"""
    return hasattr(cls, "pays_nothing") and cls.pays_nothing()
