"""Keep each given sweep's scores in results/NAME.csv, and rewrite docs/results.md's tables from those."""

import argparse
import csv
import math
import re
from pathlib import Path

from dsr.analysis.records import Record, find_records
from dsr.analysis.scores import number, steps_to_success
from dsr.analysis.statistics import bootstrap_interval

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parents[1] / "docs/results.md"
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
            if record.head_start:
                scores["pretraining_steps"] = record.head_start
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


def cell(values: list[float], name: str) -> str:
    """Every seed; for steps to 90% also the mean and its bootstrap 95% interval."""
    if name.endswith("_rank"):
        return ", ".join(f"{value:.0f}" if math.isfinite(value) else "not found" for value in values)
    if name != "steps_to_90":
        return ", ".join(map(number, values))
    each = ", ".join(f"{value / 1000:.0f}k" if math.isfinite(value) else "never" for value in values)
    if len(values) < 2 or not all(map(math.isfinite, values)):
        return each
    low, high = bootstrap_interval(values)
    return f"{each} (mean {sum(values) / len(values) / 1000:.0f}k, {low / 1000:.0f}k to {high / 1000:.0f}k)"


def table(experiment: str, columns: list[str]) -> str:
    rows = kept(experiment)
    lines = [["run", "seeds", *(f"`{name}`" for name in columns)], ["---"] * (len(columns) + 2)]
    for job in {row["job"]: None for row in rows}:
        runs = [row for row in rows if row["job"] == job]
        cells = [cell([float(run[name]) for run in runs if run[name]], name) for name in columns]
        if not any(cells):  # A file can serve several tables.
            continue
        lines.append([f"`{job or experiment}`", ", ".join(run["seed"] for run in runs), *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def page() -> str:
    return TABLE.sub(lambda match: match[1] + table(match[2], match[3].split()) + match[4], PAGE.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", type=Path)
    for folder in parser.parse_args().sweeps:
        keep(folder)
    PAGE.write_text(page())
