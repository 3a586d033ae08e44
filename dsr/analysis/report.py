"""One self-contained HTML page for any set of runs."""

import base64
import io
import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, Template

from dsr.analysis.curves import curve_figure
from dsr.analysis.records import Record, differing_keys
from dsr.analysis.scores import number, score_tables
from dsr.analysis.sections import Section, sections_of
from dsr.analysis.skills import PLAYERS, outcome
from dsr.analysis.subgoal import usual_name
from dsr.config.trees import flatten
from dsr.errors import DsrError
from dsr.files import write_text
from dsr.runs.folder import FIGURES, SUBGOALS

PICTURES = {".png": "image/png", ".gif": "image/gif"}
FIRST_PICTURES = ("needs", "skills", "map", "events", "success", "subgoals")
MOST_LISTED, MOST_COORDINATES = 32, 4
"""A report lists this many subgoals, with this many entries of each position."""


def check_is_replaceable(path: Path) -> None:
    if path.exists() and b"<title>dsr: " not in path.read_bytes():
        raise DsrError(f"{path} is not a report of dsr's, and would be lost. Write to another place.")


def write_report(records: list[Record], title: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, render(records, title))


def render(records: list[Record], title: str, trust: bool = False) -> str:
    sections = sections_of(records, trust)
    return _page().render(
        title=title,
        overview=[row for section in sections for row in _overview(section)],
        showcases=_showcases(records),
        sections=[_section(section) for section in sections],
        single=len(records) == 1,
    )


@cache
def _page() -> Template:
    loader = PackageLoader("dsr.analysis", "")
    pages = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters["number"] = number
    return pages.get_template("report.html")


def _overview(section: Section) -> list[dict[str, Any]]:
    """Groups of one env, budget and seeds share a row."""
    rows: dict[tuple[Any, ...], list[str]] = {}
    for label, records in section.groups.items():
        first, seeds = records[0], tuple(sorted({each.values["seed"] for each in records}))
        rows.setdefault((first.env_name, first.settings["steps"], first.pretraining_steps, seeds), []).append(
            label
        )
    return [
        {"labels": labels, "env": env, "steps": steps, "pretraining_steps": pretraining_steps, "seeds": seeds}
        for (env, steps, pretraining_steps, seeds), labels in rows.items()
    ]


def _showcases(records: list[Record]) -> list[dict[str, Any]]:
    """Each kind of subgoal is shown from one run, if possible one that has learnt its task."""

    def merit(candidate: tuple[Record, list[dict[str, Any]]]) -> tuple[bool, int]:
        record, subgoals = candidate
        metrics = record.summary["metrics"] if record.summary else {}
        return metrics.get("success_rate", 0) >= 0.5, len(subgoals)

    showcases, shown_kinds = [], set[str]()
    candidates = [(record, listed_subgoals(record)) for record in records]
    for record, subgoals in sorted(candidates, key=merit, reverse=True):
        kinds = dict.fromkeys(each["kind"] for each in subgoals)
        if kinds and shown_kinds.isdisjoint(kinds):
            shown_kinds.update(kinds)
            pictures = _pictures(record)
            first = {name: pictures[name] for name in FIRST_PICTURES if name in pictures}
            title = " and ".join(f"{kind.replace('_', ' ')}s" for kind in kinds)
            showcase = {"title": title, "record": record, "pictures": first, "subgoals": subgoals}
            if rules := [each for each in subgoals if each["chance"]]:
                rules.sort(key=lambda each: (len(each["needs"]), each["number"]))
                showcase |= {"rules": rules, "tree": first.pop("needs", None)}
            showcases.append(showcase)
    return showcases


def listed_subgoals(record: Record) -> list[dict[str, Any]]:
    """The rows of `subgoals.json`.

    A missing or damaged file gives none, so that the scores are still reported.
    """
    with suppress(OSError, ValueError, TypeError, KeyError):
        if _lies_in(file := record.folder / SUBGOALS, record.folder):
            return [
                _listed(row, rank) for rank, row in enumerate(json.loads(file.read_bytes())[:MOST_LISTED])
            ]
    return []


def _listed(row: dict[str, Any], rank: int) -> dict[str, Any]:
    position = row["position"] or []
    shown = [number(round(entry, 2)) for entry in position[:MOST_COORDINATES]]
    place = ", ".join(shown + ["…"] * (len(position) > MOST_COORDINATES))
    # A subgoal with no name of its own is called after its kind and rank, and figures show that rank.
    name = str(row.get("name", ""))
    is_named = name not in ("", usual_name(str(row["kind"]), rank))
    shown_as = {
        "number": row["id"] if is_named else rank + 1,
        "name": name * is_named,
        "needs": list(row.get("needs", [])),
        "conditions": list(row.get("conditions", [])),
        "effects": list(row.get("effects", [])),
        "chance": f"{row['chance']:.0%}" if row.get("chance") else "",
    }
    return row | shown_as | {"kind": str(row["kind"]), "position": place, "score": number(row["score"])}


def _section(section: Section) -> dict[str, Any]:
    every_group = section.every_group
    records = [record for members in every_group.values() for record in members]
    differences = {
        key: [members[0].settings.get(key, "") for members in every_group.values()]
        for key in differing_keys(records)
    }
    return {
        "stage": section.stage,
        "has_pretraining": any(record.pretraining_steps for record in records),
        "has_bands": any(len(members) > 1 for members in section.groups.values()),
        "curves": _curves(section),
        "tables": score_tables(section.groups),
        "labels": list(every_group),
        "differences": differences,
        "runs": [_run(label, record) for label, members in every_group.items() for record in members],
    }


def _curves(section: Section) -> str | None:
    if not section.curves:
        return None
    curve_figure(section.curves, list(section.groups)).savefig(image := io.BytesIO(), format="png", dpi=110)
    return _data_url("image/png", image.getvalue())


def _run(label: str, record: Record) -> dict[str, Any]:
    return {
        "name": record.folder.resolve().name,
        "label": label,
        "pretraining_steps": record.pretraining_steps,
        "seed": record.values["seed"],
        "repeats": record.repeats and record.repeats.resolve().name,
        "caveats": record.summary["caveats"] if record.summary else [],
        "summary": record.summary,
        "skills": _skills(record),
        "settings": flatten(record.values),
        "pictures": _pictures(record),
    }


def _skills(record: Record) -> list[tuple[Any, ...]]:
    scores = record.summary.get("skills", []) if record.summary else []
    return [(each["id"], each["name"], *(outcome(each, prefix) for prefix in PLAYERS)) for each in scores]


def _pictures(record: Record) -> dict[str, str]:
    files = [file for file in sorted((record.folder / FIGURES).glob("*")) if file.suffix in PICTURES]
    return {
        file.stem: _data_url(PICTURES[file.suffix], file.read_bytes())
        for file in files
        if _lies_in(file, record.folder)
    }


def _lies_in(file: Path, folder: Path) -> bool:
    """A link in a stranger's folder could point at any of the reader's files."""
    return file.resolve().is_relative_to(folder.resolve())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
