"""`dsr-eval`: score a run on fresh episodes, and record a GIF."""

import argparse
from pathlib import Path

from dsr.api.console import describe_caveats, describe_metrics
from dsr.cli.process import importing, prepare_process, short_errors
from dsr.errors import DsrError

MOST_EPISODES, LAST_SEED = 1_000_000, 10**9


def main() -> None:
    parser = argparse.ArgumentParser(description="Score a run on fresh episodes, and record a GIF.")
    parser.add_argument("folder", metavar="run", type=Path, help="a run folder")
    scoring = parser.add_mutually_exclusive_group()
    scoring.add_argument("--episodes", type=int, help="how many (default: the run's eval_episodes)")
    scoring.add_argument("--only-gif", action="store_true", help="record the GIF, and score nothing")
    parser.add_argument(
        "--seed", type=int, help="the first episode (default: the one after those in summary.json)"
    )
    parser.add_argument(
        "--truth", metavar="KEY", help="score its events against info[KEY], a label or a dict of counters"
    )
    parser.add_argument("--subgoal", metavar="ID", help="ask a skills run for this subgoal, by id or name")
    parser.add_argument("--gif", type=Path, help="where it goes (default: figures/evaluation.gif in the run)")
    parser.add_argument("--trust", action="store_true", help="allow the code that a stranger's run names")
    arguments = parser.parse_args()
    prepare_process()
    with short_errors():
        _evaluate(**vars(arguments))


def _evaluate(
    folder: Path,
    episodes: int | None,
    seed: int | None,
    gif: Path | None,
    only_gif: bool,
    truth: str | None,
    subgoal: str | None,
    trust: bool,
) -> None:
    if not (1 <= (1 if episodes is None else episodes) <= MOST_EPISODES and 0 <= (seed or 0) <= LAST_SEED):
        raise DsrError(f"--episodes must be from 1 to {MOST_EPISODES:,}, and --seed from 0 to {LAST_SEED:,}.")
    if truth is not None and (gif or only_gif):
        raise DsrError("--truth records no GIF. Run the two apart.")
    if truth is not None and subgoal is not None:
        raise DsrError("--truth scores all events, and --subgoal one skill. Run the two apart.")
    if gif and gif.suffix.lower() != ".gif":
        raise DsrError(f"--gif writes a GIF, so its name must end in .gif, and {gif} does not.")

    with importing():
        from dsr.analysis.episodes import FIRST_HELD_OUT_SEED
        from dsr.analysis.evaluation import evaluate
        from dsr.analysis.gif import record_gif
        from dsr.analysis.run import load_finished
        from dsr.analysis.skills import describe_skills, skill_scores
        from dsr.analysis.truth import agreement
        from dsr.runs.folder import FIGURES

        run = load_finished(folder.expanduser(), trust)
    episodes = run.config.eval_episodes if episodes is None else episodes
    seed = run.config.eval_episodes if seed is None else seed
    seeds = range(FIRST_HELD_OUT_SEED + seed, FIRST_HELD_OUT_SEED + seed + episodes)
    if truth is not None:
        scores = agreement(run, truth, seeds)
        print(f"Events against info[{truth!r}], on {episodes} fresh episodes:\n{scores}")
        return
    wanted = None if subgoal is None else run.skill_id(subgoal)
    heading = f"After {run.steps:,} steps. On {episodes} fresh episodes:"
    if not only_gif and wanted is None:
        evaluation = evaluate(run, episodes, seed)
        scored = describe_metrics(evaluation.metrics) + describe_skills(evaluation.skills)
        print(f"{heading}\n{scored}{describe_caveats(evaluation.caveats)}", flush=True)
    elif not only_gif:
        (score,) = skill_scores(run, [each for each in run.skills() if each.id == wanted], seeds)
        known = {name: value for name, value in score.items() if isinstance(value, float)}
        print(
            f"Asked for subgoal {wanted}, {score['name']}. {heading}\n{describe_metrics(known)}", flush=True
        )
    gif = (gif or folder / FIGURES / "evaluation.gif").expanduser()
    gif.parent.mkdir(parents=True, exist_ok=True)
    recorded = record_gif(run, seeds[0], gif, wanted)
    print(f"GIF: {gif}" if recorded else "No GIF: this env has no rgb_array render mode.")
