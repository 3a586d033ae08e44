"""Rewrite the tables of config.md from the config's types."""

import re
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from dsr.config.schema import SCHEMAS

HERE = Path(__file__).parent


def _sections(annotation: Any) -> list[type[BaseModel]]:
    kinds = get_args(annotation) or [annotation]
    return [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]


def meanings() -> dict[str, dict[str, str]]:
    """For each section, each key's description."""
    found: dict[str, dict[str, str]] = {"General": {}}
    for schema in SCHEMAS.values():
        for name, field in schema.model_fields.items():
            sections = _sections(field.annotation)
            if not sections:
                found["General"][name] = field.description or ""
            for section in sections:
                title = (
                    f"`{name}`"
                    if len(sections) == 1
                    else f"`env`: {', '.join(get_args(section.model_fields['name'].annotation))}"
                )
                described = {
                    f"{name}.{inner.alias or key}": inner.description
                    for key, inner in section.model_fields.items()
                    if inner.description
                }
                found.setdefault(title, {}).update(described)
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
