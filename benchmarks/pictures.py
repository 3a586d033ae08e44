"""Redraw a picture in docs/pictures: `beta` and `games` from results/, and the others from their sweeps."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from names import GAMES
from PIL import Image
from tables import DOCS, kept

from dsr.runs.folder import FIGURES, read_summary

BETAS = ("0", "0.0001", "0.001", "0.01", "0.1")
CURVES = {"bonus-none": ("C1", "No bonus"), "bonus-pellets": ("C0", "Pellets by exploration effort")}
BY_THE_PLAYER = "C2", "Pellets by the player's distance"


def sheet(rows: list[list[tuple[str, Path]]]) -> Figure:
    """Runs' own pictures at one height, each under a title."""
    images = [[Image.open(file) for _, file in row] for row in rows]
    widths = [image.width / image.height for image in images[0]]
    figure = Figure((3.2 * sum(widths), 3.5 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(widths), squeeze=False, width_ratios=widths)
    for panels, row, pictures in zip(grid, rows, images, strict=True):
        for axes, (title, _), picture in zip(panels, row, pictures, strict=True):
            axes.imshow(picture)
            axes.set_title(title, fontweight="bold")
            axes.axis("off")
    return figure


def heatmaps(runs: Path) -> Figure:
    def panel(method: str, folder: str) -> tuple[str, Path]:
        nats = read_summary(runs / folder)["metrics"]["empowerment"]
        return f"{method}: {nats:z.2f} nats", runs / folder / FIGURES / "decision_states.png"

    return sheet(
        [
            [
                panel("beta 1e-3", f"heatmaps/bottleneck.beta-0.001_env-{env}_seed-10"),
                panel("beta 1", f"heatmaps/bottleneck.beta-1_env-{env}_seed-10"),
                panel("DIAYN", f"heatmaps_diayn/env-{env}_seed-10"),
            ]
            for env in ("four_rooms", "maze")
        ]
    )


def mountain_car(runs: Path) -> Figure:
    folder = runs / "mountain_car_options/seed-0" / FIGURES
    return sheet(
        [[("", folder / f"{name}.png") for name in ("option_paths", "option_ends", "decision_states")]]
    )


def beta(runs: Path) -> Figure:
    figure = Figure((11, 3), layout="constrained")
    for axes, (experiment, column, title) in zip(
        figure.subplots(1, 3),
        (
            ("beta", "empowerment", "Empowerment, nats"),
            ("beta", "information", "Information, nats"),
            ("beta_transfer", "success_rate", "Success on N6S25"),
        ),
        strict=True,
    ):
        rows = kept(experiment)
        values = np.array(
            [[float(row[column]) for row in rows if row["job"].endswith(f"beta-{b}")] for b in BETAS]
        )
        axes.plot(BETAS, values.mean(1))
        axes.plot(BETAS, values, ".", color="C0")
        axes.set(title=title, xlabel="beta", yscale="log" if column == "information" else "linear")
    return figure


def games(runs: Path) -> Figure:
    figure = Figure((12, 6), layout="constrained")
    *panels, key = figure.subplots(2, 3).flat
    for axes, (game, title) in zip(panels, GAMES.items(), strict=True):
        for row in (row for row in kept("atari") + kept("lives") if row["job"].endswith(f"env.game-{game}")):
            steps, scores = np.array([point.split(":") for point in row["curve"].split()], float).T
            colour, label = CURVES.get(row["job"].partition("_")[0], BY_THE_PLAYER)
            axes.plot(steps / 1e6, scores, color=colour, label=label)
        axes.set(title=title, xlabel="million steps", ylabel="score of training games", xlim=(0, None))
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    key.legend(handles=list(lines.values()), loc="center")
    key.axis("off")
    return figure


if __name__ == "__main__":
    drawings = {draw.__name__: draw for draw in (heatmaps, mountain_car, beta, games)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", choices=drawings)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the folder that holds the sweeps")
    arguments = parser.parse_args()
    figure = drawings[arguments.picture](arguments.runs)
    figure.savefig(DOCS / f"pictures/{arguments.picture}.png", dpi=100)
