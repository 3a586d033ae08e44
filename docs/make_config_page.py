"""Rewrite the tables of config.md from the config's types."""

import re
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import dsr
from dsr.config.components import find_class, parameters_of
from dsr.config.files import CONF
from dsr.methods.subgoals.planned_transfer import PlannedConfig
from dsr.methods.subgoals.reaching.stage import ReacherConfig

HERE = Path(__file__).parent
Tables = dict[str, dict[str, str]]


def _sections(annotation: Any) -> list[type[BaseModel]]:
    kinds = get_args(annotation) or [annotation]
    return [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]


def _meaning(field: FieldInfo) -> str:
    """A field's description, with its upper limit if that is one that a user could meet."""
    limits = [rule.le for rule in field.metadata if 1 < getattr(rule, "le", 0) < 10**9]
    return f"{field.description} At most {limits[0]:,}." if limits else field.description or ""


def _add_schema(found: Tables, schema: type[BaseModel]) -> None:
    for name, field in schema.model_fields.items():
        sections = _sections(field.annotation)
        if not sections:
            found["General"][field.alias or name] = _meaning(field)
        for section in sections:
            title = f"`{name}`"
            if len(sections) > 1:
                title += f": {', '.join(get_args(section.model_fields['name'].annotation))}"
            for key, inner in section.model_fields.items():
                if inner.description:
                    found.setdefault(title, {})[f"{name}.{inner.alias or key}"] = _meaning(inner)


def _add_arguments(found: Tables, group: str) -> None:
    """The classes of a group declare their own arguments."""
    meanings: dict[tuple[str, str], list[str]] = {}
    for path in sorted((CONF / group).glob("*.yaml")):
        values = yaml.safe_load(path.read_text())
        values = values.get(group, values)
        usual = "TorchRL's argument of that name." if values["_target_"].startswith("torchrl.") else ""
        for key, parameter in parameters_of(find_class(group, values["_target_"])).items():
            if key in values:
                meaning = FieldInfo.from_annotation(parameter.annotation).description or usual
                meanings.setdefault((key, meaning), []).append(f"`{path.stem}`")
    for (key, meaning), names in meanings.items():
        takers = "" if key == "scale" else f" For {', '.join(names)}."
        found[f"`{group}`"][f"{group}.{key}"] = meaning + takers


def meanings() -> Tables:
    """For each section, each key's description."""
    found: Tables = {"General": {}}
    for path in sorted((CONF / "stage").glob("*.yaml")):
        _add_schema(found, type(dsr.configure(f"stage={path.stem}")))
    _add_schema(found, PlannedConfig)
    _add_schema(found, ReacherConfig)
    _add_arguments(found, "loss")
    _add_arguments(found, "bonus")
    return found


def key_tables() -> str:
    parts = []
    for title, keys in meanings().items():
        rows = "".join(f"| `{key}` | {text} |\n" for key, text in keys.items())
        parts.append(f"### {title}\n\n| key | meaning |\n|---|---|\n{rows}")
    return "\n".join(parts)


def config_page() -> str:
    return re.sub(
        r"(?s)(<!-- keys -->\n).*", lambda match: match[1] + key_tables(), (HERE / "config.md").read_text()
    )


if __name__ == "__main__":
    (HERE / "config.md").write_text(config_page())
