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
from dsr.config.trees import flatten
from dsr.errors import DsrError
from dsr.files import write_text
from dsr.runs.folder import FIGURES, SUBGOALS

PICTURES = {".png": "image/png", ".gif": "image/gif"}
FIRST_PICTURES = ("map", "events", "subgoals")
METHODS = {"event": "Events and places", "place": "Events and places"}
METHODS |= {"decision_state": "Decision states", "pellet": "Pellets"}
MOST_LISTED, MOST_COORDINATES = 10, 4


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
        rows.setdefault((first.env_name, first.settings["steps"], first.head_start, seeds), []).append(label)
    return [
        {"labels": labels, "env": env, "steps": steps, "head_start": head_start, "seeds": seeds}
        for (env, steps, head_start, seeds), labels in rows.items()
    ]


def _showcases(records: list[Record]) -> list[dict[str, Any]]:
    """For each method, the subgoals of one run: if possible, of one whose episodes pass them to the goal."""
    found: dict[str, list[tuple[Record, list[dict[str, Any]]]]] = {}
    for record in records:
        if subgoals := listed_subgoals(record):
            found.setdefault(subgoals[0]["method"], []).append((record, subgoals))

    def merit(candidate: tuple[Record, list[dict[str, Any]]]) -> tuple[bool, int]:
        record, subgoals = candidate
        metrics = record.summary["metrics"] if record.summary else {}
        return metrics.get("success_rate", 0) >= 0.5, len(subgoals)

    showcases = []
    for method in dict.fromkeys(name for name in METHODS.values() if name in found):
        record, subgoals = max(found[method], key=merit)
        pictures = _pictures(record)
        shown = {name: pictures[name] for name in FIRST_PICTURES if name in pictures}
        showcases.append({"method": method, "record": record, "pictures": shown, "subgoals": subgoals})
    return showcases


def listed_subgoals(record: Record) -> list[dict[str, Any]]:
    """None, if the file is missing or damaged: the scores still stand."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        if _lies_in(file := record.folder / SUBGOALS, record.folder):
            return [_listed(row) for row in json.loads(file.read_bytes())[:MOST_LISTED]]
    return []


def _listed(row: dict[str, Any]) -> dict[str, Any]:
    position = row["position"] or []
    shown = [number(round(entry, 2)) for entry in position[:MOST_COORDINATES]]
    place = ", ".join(shown + ["…"] * (len(position) > MOST_COORDINATES))
    return row | {"method": METHODS[row["kind"]], "position": place, "score": number(row["score"])}


def _section(section: Section) -> dict[str, Any]:
    every_group = section.every_group
    records = [record for members in every_group.values() for record in members]
    differences = {
        key: [members[0].settings.get(key, "") for members in every_group.values()]
        for key in differing_keys(records)
    }
    return {
        "stage": section.stage,
        "has_head_starts": any(record.head_start for record in records),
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
        "head_start": record.head_start,
        "seed": record.values["seed"],
        "repeats": record.repeats and record.repeats.resolve().name,
        "caveats": record.summary["caveats"] if record.summary else [],
        "summary": record.summary,
        "settings": flatten(record.values),
        "pictures": _pictures(record),
    }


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
