"""`dsr-solve`: discovery, learning with its subgoals, a baseline, and one report."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from dsr.analysis.records import Record, find_records
from dsr.analysis.report import check_is_replaceable, listed_subgoals, write_report
from dsr.api.build import build_stage, checked_spec
from dsr.api.console import say
from dsr.api.hints import pretraining_words
from dsr.api.jobs import Job
from dsr.api.trainer import make_trainer
from dsr.config.overrides import expanded, key_of, quote_paths, quoted, value_of
from dsr.errors import DsrError
from dsr.runs.folder import CONFIG, REPORT, read_summary
from dsr.runs.settings import SavedSettings, may_change

USUAL = ("stage=goal_transfer", "env=gym", "eval_episodes=100")
MOST_USUAL_STEPS = 500_000
FOLDERS = ("discovery", "subgoals", "baseline", "novelty")
TASKS = ("finding subgoals", "learning with them", "learning with no bonus", "learning with novelty only")
WITH_SUBGOALS, NONE_FOUND, WITH_NOVELTY = "With subgoals", "None found", "Novelty only"
ONLY_NOVELTY = ("bonus.event=0", "bonus.place=0", "bonus.practice=0")
FIXED = ("stage", "env", "env.id", "env.name", "bonus", "bonus.name", "pretrained", "resume")
FOR_ALL = (
    "trainer",
    "threads",
    "logger",
    "checkpoint_seconds",
    "eval_episodes",
    "num_envs",
    "batch_scale",
    "figures",
)
FOR_SUBGOALS = ("bonus", "planner", "hindsight")
FOR_DISCOVERY = ("discovery", "features", "play", "replay")


class Runs(NamedTuple):
    discovery: Job
    subgoals: Job
    baseline: Job
    novelty: Job
    """It is run only on request."""


class Solution:
    """The runs of one `dsr-solve` command. The constructor checks all of them before any starts."""

    def __init__(self, env_id: str, overrides: Sequence[str], config_dir: str | None) -> None:
        _check_words(env_id, overrides)
        self.env_id, self.config_dir = env_id, config_dir
        outs = [value_of(word) for word in overrides if key_of(word) == "out"]
        usual_out = "runs/" + re.sub(r"[^\w.-]+", "-", env_id)
        self.root = Path(outs[-1] if outs and outs[-1] else usual_out).expanduser()
        if (self.root / CONFIG).exists() or self.root.is_file():
            raise DsrError(f"{self.root} is a file, or holds a run of dsr-train. Choose another out.")
        check_is_replaceable(self.root / REPORT)
        self.words = [word for word in overrides if key_of(word) not in ("out", "seed", "novelty")]
        self.task = [*USUAL, f"env.id={quoted(env_id)}"]
        shared = [word for word in self.words if _section(word) not in (*FOR_DISCOVERY, *FOR_SUBGOALS)]
        usual = Job(self.root, [*self.task, *shared, "bonus=subgoals"], config_dir, trust=False).config()
        self.stage = usual.stage_class
        self.task += [f"steps={min(usual.steps, MOST_USUAL_STEPS)}", *shared]
        self.task += self._words_of(*self.stage.baseline_sections)
        self.words = [word for word in self.words if _section(word) not in self.stage.baseline_sections]
        self.has_novelty_run = _wants_novelty(overrides)
        if self.has_novelty_run and not self.pays_for_novelty:
            raise DsrError("A goal env is learnt in hindsight, with no novelty. Leave novelty=true out.")
        seeds = _seeds(overrides)
        self.seeds = {seed: self._planned(seed, self._home(seed, len(seeds))) for seed in seeds}
        first = self.seeds[seeds[0]]
        self._check_other_seeds(first)
        for config in (first.discovery.config(), first.baseline.config()):
            build_stage(config).check(make_trainer(config).world_size)

    @property
    def pays_for_novelty(self) -> bool:
        return self.stage.with_no_subgoals is not None

    def _home(self, seed: int, seeds: int) -> Path:
        """The folder of a seed's runs. A single seed uses the root, and stays there when more are added."""
        if in_root := _begun_runs(self.root):
            is_in_root = in_root[0].values["seed"] == seed
        else:
            is_in_root = seeds == 1 and not any(self.root.glob("seed-*"))
        return self.root if is_in_root else self.root / f"seed-{seed}"

    def _planned(self, seed: int, home: Path) -> Runs:
        def job(name: str, *words: str) -> Job:
            return Job(home / name, [*words, f"seed={seed}"], self.config_dir, trust=False)

        task, found = self.task, quote_paths(f"pretrained={home / FOLDERS[0]}")
        subgoals = job(FOLDERS[1], *task, "bonus=subgoals", found, *self._words_of(*FOR_SUBGOALS))
        learning = subgoals.config()
        own = [re.sub(r"^([+~]*)discovery\.", r"\1", word) for word in self._words_of(*FOR_DISCOVERY)]
        earlier = pretraining_words(learning, "subgoal_discovery", None)
        earlier += self._words_of(*FOR_ALL)
        usual = job(FOLDERS[0], *earlier).config().steps
        steps = learning.stage_class.pretraining_steps(learning, checked_spec(learning), usual)
        discovery = job(FOLDERS[0], *earlier, *[f"steps={steps}"] * ("steps" not in map(key_of, own)), *own)
        finding = discovery.config()
        # The same agent, so that the two curves differ only by the bonus.
        same_agent = f"subgoals_agent={learning.recipe == 'fast'}"
        baseline = job(FOLDERS[2], same_agent, *task, "bonus=none", f"steps={learning.steps + finding.steps}")

        only_novelty = [*self._words_of("bonus"), *ONLY_NOVELTY, *(self.stage.with_no_subgoals or ())]
        novelty = job(FOLDERS[3], *task, "bonus=subgoals", found, *only_novelty)

        runs = Runs(discovery, subgoals, baseline, novelty)
        for each in self._chosen(runs):
            each.check_folder(each.config(), ignored=("pretrained",))
        for learner in (subgoals, novelty):
            if learner.has_begun and not discovery.has_begun:
                raise DsrError(
                    f"{learner.folder} has learnt from {discovery.folder}, which is gone. "
                    f"Restore it, or delete {learner.folder} too."
                )
        done = SavedSettings(discovery.folder).values["steps"] if discovery.has_begun else finding.steps
        if subgoals.has_begun and done != finding.steps:
            raise DsrError(
                f"{subgoals.folder} has begun to learn from {done:,} steps of discovery. "
                f"Give discovery.steps={done}, or another out."
            )
        return runs

    def _chosen(self, runs: Runs) -> Sequence[Job]:
        """Once a folder has a novelty run it keeps one, so that all its curves have one budget."""
        has_one = any(_begun_runs(home, FOLDERS[3:]) for home in self._homes())
        return runs if self.has_novelty_run or has_one else runs[:3]

    def _homes(self) -> list[Path]:
        return [self.root, *sorted(self.root.glob("seed-*"))]

    def _check_other_seeds(self, planned: Runs) -> None:
        """The report averages all the seeds in the folder, so they must be of one experiment."""
        configs = {job.folder.name: job.config() for job in self._chosen(planned)}
        for saved in (run for home in self._homes() for run in _begun_runs(home)):
            for key, (old, new) in saved.differences(configs[saved.folder.name]).items():
                if key not in ("seed", "pretrained") and not (
                    may_change(key) or key.startswith("bonus.loss")
                ):
                    raise DsrError(
                        f"{saved.folder} holds a run with {key}={old}, not {new}. Choose another out."
                    )
        for name, config in configs.items():
            budgets = dict.fromkeys(self.seeds, config.steps)
            for saved in (run for home in self._homes() for run in _begun_runs(home, [name])):
                seed = saved.values["seed"]
                budgets[seed] = max(saved.values["steps"], budgets.get(seed, 0))
            if len(set(budgets.values())) > 1:
                key = "discovery.steps" if name == FOLDERS[0] else "steps"
                raise DsrError(
                    f"The seeds in {self.root} would have different {key}. Give the same to all, as in: "
                    f"seed={','.join(map(str, sorted(budgets)))} {key}={max(budgets.values())}"
                )

    def _records(self) -> list[Record]:
        """The finished runs, ordered by seed. Other runs in the folder are left out of the comparison."""
        records = find_records(
            [run.folder for home in self._homes() for run in _begun_runs(home) if run.summary]
        )
        records.sort(key=lambda record: record.values["seed"])
        learners = [record for record in records if record.folder.name == FOLDERS[1]]
        has_control = any(record.folder.name == FOLDERS[3] for record in records)
        without_subgoals = NONE_FOUND if has_control else WITH_NOVELTY
        has_subgoals = any(map(_has_subgoals, learners)) or not self.pays_for_novelty
        label = WITH_SUBGOALS if has_subgoals else without_subgoals
        labels = {FOLDERS[1]: label, FOLDERS[2]: self.stage.baseline_name, FOLDERS[3]: WITH_NOVELTY}
        labelled = [replace(record, label=labels.get(record.folder.name)) for record in records]
        return sorted(labelled, key=lambda record: FOLDERS.index(record.folder.name))

    def _words_of(self, *sections: str) -> list[str]:
        return [word for word in self.words if _section(word) in sections]

    def run(self) -> int:
        """Returns the exit status. The report is written after each seed."""
        for seed, runs in self.seeds.items():
            jobs = self._chosen(runs)
            for number, (job, task) in enumerate(zip(jobs, TASKS, strict=False), 1):
                is_finished = job.is_finished(job.config())
                say(f"Seed {seed}, step {number} of {len(jobs)}: {task}{' (finished)' * is_finished}")
                if not is_finished and (status := job.run(is_last=False)):
                    say("To go on with all of it, repeat the command.")
                    return status
            records = self._records()
            write_report(records, self.env_id, self.root / REPORT)
        say(f"{_verdict(records, self.pays_for_novelty)}\nReport: {self.root / REPORT}")
        say("To learn for longer, repeat the command with a larger steps=.")
        return 0


def _begun_runs(home: Path, names: Sequence[str] = FOLDERS) -> list[SavedSettings]:
    return [SavedSettings(home / name) for name in names if (home / name / CONFIG).exists()]


def _has_subgoals(learner: Record) -> bool:
    """Did its discovery find any, or its features, which went on learning?"""
    discovery = read_summary(learner.folder.parent / FOLDERS[0])
    return bool((discovery and any(discovery["metrics"].values())) or listed_subgoals(learner))


def _section(word: str) -> str:
    return key_of(word).split(".")[0]


def _check_words(env_id: str, overrides: Sequence[str]) -> None:
    if "=" in env_id:
        raise DsrError("Name a Gymnasium id first, as in: dsr-solve MiniGrid-DoorKey-8x8-v0 steps=1e5")
    for word in overrides:
        key = key_of(word).removeprefix("discovery.")
        is_shared = key != key_of(word) and key.split(".")[0] in ("env", "seed", "out")
        if key in FIXED or is_shared:
            raise DsrError(f"dsr-solve sets {key_of(word)} itself. Leave it out, or use dsr-train.")
        if key not in ("seed", "out") and len(expanded([word])) > 1:
            raise DsrError(
                f"dsr-solve takes a list only of seeds, not {word}. For a sweep, use dsr-train -m."
            )


def _wants_novelty(overrides: Sequence[str]) -> bool:
    answers = ["false", *(value_of(word).lower() for word in overrides if key_of(word) == "novelty")]
    if answers[-1] not in ("true", "false"):
        raise DsrError(f"Cannot read novelty={answers[-1]}. Give true or false.")
    return answers[-1] == "true"


def _seeds(overrides: Sequence[str]) -> list[int]:
    given = [word for word in overrides if key_of(word) == "seed"] or ["seed=0"]
    values = [value_of(word) for (word,) in expanded(given[-1:])]
    if not (values and all(value.isdecimal() for value in values)):
        raise DsrError(f"Cannot read {given[-1]}. Give whole numbers, as in seed=0,1,2.")
    return list(dict.fromkeys(map(int, values)))


def _verdict(records: list[Record], pays_for_novelty: bool) -> str:
    """The closing lines: the scores with and without the bonus, for the same seeds in the same order."""
    learners, baselines, controls = (
        {each.values["seed"]: each for each in records if each.folder.name == name} for name in FOLDERS[1:]
    )
    seeds = sorted(learners.keys() & baselines.keys())
    kinds = [runs for runs in (learners, controls, baselines) if runs.keys() >= set(seeds)]
    compared = [[runs[seed] for seed in seeds] for runs in kinds]
    scores = [[each.summary["metrics"] for each in runs if each.summary] for runs in compared]
    name = "success_rate" if all("success_rate" in each for each in chain(*scores)) else "return"
    lines = [f"Seeds {', '.join(map(str, seeds))}"] if len(seeds) > 1 else []
    width = max(len(f"{label}:") for label in (WITH_SUBGOALS, *(runs[0].label for runs in compared)))
    for runs, metrics in zip(compared, scores, strict=True):
        values = [each[name] for each in metrics]
        each_seed = f" ({', '.join(f'{value:.3g}' for value in values)})" if len(values) > 1 else ""
        lines.append(f"{f'{runs[0].label}:':<{width}} {name} {mean(values):.3g}{each_seed}")
    if pays_for_novelty and (without := [str(seed) for seed in seeds if not _has_subgoals(learners[seed])]):
        lines.append(
            f"No subgoal was found with seed {', '.join(without)}, so the bonus paid only for new states."
        )
    return "\n".join(lines)
