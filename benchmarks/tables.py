"""Keep each given sweep's scores in results/NAME.csv, and rewrite the tables of docs/results from those."""

import argparse
import csv
import math
import re
from pathlib import Path

import atari_ram
import infobot_control
import skill_figures
from first_to_finish import first_to_finish
from names import column_name, row_name, row_order, task_name

from dsr.analysis.records import Record, find_records
from dsr.analysis.scores import number, steps_to_success
from dsr.analysis.statistics import bootstrap_interval

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted(DOCS.glob("results/*.md"))
SPAN = 50_000
TABLE = re.compile(r"(<!-- table (\S+) (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def kept(experiment: str) -> list[dict[str, str]]:
    with (RESULTS / f"{experiment}.csv").open() as file:
        return list(csv.DictReader(file))


def curve(record: Record) -> str:
    """The mean step and score of the logged rows in each span of the whole budget, pre-training included."""
    steps, scores = record.curve("score")
    if earlier := record.summary["pretrained"]:
        steps = steps + earlier["steps"]
    # A row is logged at the end of a batch, so a little after its round number.
    spans = (steps - SPAN // 50) // SPAN
    return " ".join(
        f"{steps[spans == span].mean():.0f}:{scores[spans == span].mean():.4g}" for span in sorted(set(spans))
    )


def keep(sweep: Path) -> None:
    """A job replaces its own row and leaves the others, so a sweep can be run in parts."""
    path = RESULTS / f"{sweep.name}.csv"
    rows = {(row["job"], int(row["seed"])): row for row in (kept(sweep.name) if path.exists() else [])}
    for record in find_records([sweep]):
        if (summary := record.summary) and record.folder.parent == sweep:
            job, seed = re.sub(r"_?seed-.*", "", record.folder.name), summary["seed"]
            scores = {"seconds": summary["seconds"], "steps_to_90": steps_to_success(record)}
            if record.pretraining_steps:
                scores["pretraining_steps"] = record.pretraining_steps
            if summary["stage"] == "goal_transfer" and record.values["recipe"] == "paper":
                scores["first_to_finish"] = first_to_finish(record.folder)
            if record.values["env"]["name"] == "atari":
                scores |= atari_ram.figures_of(record.folder)
            if sweep.name == "infobot_shuffled":
                scores |= infobot_control.figures_of(record.folder)
            if summary["stage"] == "skill_learning":
                scores |= skill_figures.figures_of(record.folder)
            rows[job, seed] = {"job": job, "seed": seed, "steps": summary["steps"]} | {
                name: f"{value:.6g}" for name, value in (summary["metrics"] | scores).items()
            }
            if record.values["env"]["name"] == "atari" and summary["stage"] == "pellet_q":
                rows[job, seed]["curve"] = curve(record)
    with path.open("w") as file:
        columns = {name: None for row in rows.values() for name in row}
        writer = csv.DictWriter(file, list(columns), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[key] for key in sorted(rows))


def thousands(value: float) -> str:
    return f"{value / 1000:,.0f}k" if math.isfinite(value) else "never"


def with_pretraining(run: dict[str, str], name: str) -> str:
    return thousands(float(run[name]) + float(run.get("pretraining_steps") or 0))


def cell(runs: list[dict[str, str]], name: str) -> str:
    """Every seed; for steps to 90% also the mean and its bootstrap 95% interval."""
    if name.endswith("steps_to_90") and not runs[0].get("success_rate"):
        return ""
    if name == "all_steps_to_90":
        return ", ".join(with_pretraining(run, "steps_to_90") for run in runs)
    if name == "all_steps":
        return ", ".join(dict.fromkeys(with_pretraining(run, "steps") for run in runs))
    values = [float(run[name]) for run in runs if run.get(name)]
    if name == "steps":
        return ", ".join(dict.fromkeys(map(thousands, values)))
    if name.endswith("_rank"):
        return ", ".join(f"{value:.0f}" if math.isfinite(value) else "not found" for value in values)
    if name != "steps_to_90":
        return ", ".join(map(number, values))
    each = ", ".join(map(thousands, values))
    if len(values) < 2 or not all(map(math.isfinite, values)):
        return each
    low, high = map(thousands, bootstrap_interval(values))
    return f"{each} (mean {thousands(sum(values) / len(values))}, {low} to {high})"


def table(experiments: list[str], columns: list[str]) -> str:
    """A table of several experiments names each one's task."""
    has_tasks = len(experiments) > 1
    head = ["task"] * has_tasks + ["run", "seeds", *map(column_name, columns)]
    lines = [head, ["---"] * len(head)]
    last_task = None
    for experiment in experiments:
        rows = kept(experiment)
        for job in sorted(dict.fromkeys(row["job"] for row in rows), key=row_order):
            runs = [row for row in rows if row["job"] == job]
            if not any(cells := [cell(runs, name) for name in columns]):  # A file can serve several tables.
                continue
            line = [row_name(experiment, job), ", ".join(run["seed"] for run in runs), *cells]
            if has_tasks:
                task = task_name(experiment)
                line, last_task = ["" if task == last_task else task, *line], task
            lines.append(line)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def page(path: Path) -> str:
    def filled(match: re.Match[str]) -> str:
        return match[1] + table(match[2].split(","), match[3].split()) + match[4]

    return TABLE.sub(filled, path.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", type=Path)
    for folder in parser.parse_args().sweeps:
        keep(folder)
    for path in PAGES:
        path.write_text(page(path))
