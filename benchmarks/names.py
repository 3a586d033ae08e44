"""What the tables of results call their rows and columns."""

import re

TASKS = {
    "subgoals_n6s25": "N6S25",
    "subgoals_corridor_s4": "KeyCorridorS4R3",
    "subgoals_corridor_s6": "KeyCorridorS6R3",
    "subgoals_obstructed_full": "ObstructedMaze-Full",
    "subgoals_door_key": "DoorKey-16x16",
    "subgoals_memory": "MemoryS7",
    "subgoals_deep_sea": "DeepSea",
    "subgoals_key_room": "MiniHack KeyRoom",
    "skills_crafter": "Symbols",
    "crafter_baselines": "Symbols",
    "skills_crafter_pixels": "Pixels",
    "skills_corridor_s6": "KeyCorridorS6R3",
    "skills_corridor_s4": "KeyCorridorS4R3",
    "skills_four_rooms": "Four rooms",
    "skills_point_maze": "PointMaze_Medium",
    "subgoals_point": "Point maze",
    "continuous_car": "MountainCarContinuous",
    "continuous_key": "Point maze, continuous",
    "rooms": "N4S5",
    "mountain_car": "Mountain Car",
    "point_pellets": "Point maze",
    "n5s4": "N5S4",
    "n6s25": "N6S25",
}
GAMES = {
    "montezuma_revenge": "Montezuma's Revenge",
    "venture": "Venture",
    "freeway": "Freeway",
    "battle_zone": "Battlezone",
    "robotank": "Robot Tank",
}
ONLY_ROWS = {
    "n2s10": "DS-VIC on N2S10",
    "mountain_car_options": "DS-VIC on Mountain Car",
    "loop_maze": "DS-VIC on the maze with loops",
    "freeway_metric": "Exploration effort",
    **dict.fromkeys((name for name in TASKS if name.startswith("skills_")), "Skills"),
    "point_count": "Position counts",
    "point_pellets": "Pellets",
}
"""For the sweeps over seeds alone."""
SETTINGS = {
    r"bonus\.estimate-mixture.*": "Decision states, by the mixture",
    r"(?:pretraining\.)?bottleneck\.beta-(.*)": r"Beta \1",
    r"env\.rooms-(\d+)": r"on N\1S4",
    r"env\.id-(?:benchmarks\.\w+_envs-)?(\w+)-v\d": r"on \1",
    **{rf"_env\.game-{game}": f" on {title}" for game, title in GAMES.items()},
    **{rf"env\.game-{game}": title for game, title in GAMES.items()},
    r"bonus\.place-0_": "Places unpaid ",
    r"bonus\.place-0\.05_": "Places paid ",
    r"bonus\.practice-0$": "No goals",
    r"bonus\.practice-.*": "Skills",
    r"pretraining\.stage-subgoal_discovery": "From scratch",
    r"pretraining\.stage-skill_learning": "From a skills run",
    "bonus-subgoals": "Subgoals",
    "bonus-observation_count": "Observation counts",
    "bonus-etd": "ETD",
    "bonus-count": "Position counts",
    "bonus-decision_states": "Decision states",
    "bonus-diayn": "DIAYN",
    "bonus-heuristic": "Corners and doorways",
    "bonus-infobot": "InfoBot",
    "bonus-random_encoder": "Untrained encoder",
    "bonus-rnd": "RND",
    "bonus-pellets": "Pellets",
    "bonus-none": "No bonus",
}
"""From the parts of a job's folder name, in the order of a table's rows."""
COLUMNS = {
    "success_rate": "success",
    "steps_to_90": "steps to 90%",
    "all_steps_to_90": "the same, with pre-training",
    "achievement_score_of_training": "official score",
    "achievement_score": "score at the end",
    "own_subgoals": "achievements that are their own subgoal",
    "reliable": "of those, reached on request in 70% of games",
    "skill_success": "mean success on request",
    "worst_skill": "the worst skill's",
    "unasked_success": "mean success unasked",
    "random_success": "mean success of random play",
    "skill_first": "came first on request",
    "random_first": "came first in random play",
    "first_to_finish": "the authors' score",
    "same_place": "in one place",
    "far_ends": "at far ends",
    "mean_same_place": "in one place, mean",
    "mean_far_ends": "at far ends, mean",
    "auroc": "AUROC",
    "auroc_random_encoder": "AUROC, untrained",
    "auroc_mixture": "AUROC by the mixture",
    "auroc_mixture_random_encoder": "by the mixture, untrained",
    "information_mixture": "information by the mixture",
    "rank_correlation": "rank correlation from the start",
    "rank_correlation_pairs": "between pairs",
    "rank_correlation_pixels": "of plain pixel distance",
}


def task_name(experiment: str) -> str:
    return TASKS[experiment]


def row_name(experiment: str, job: str) -> str:
    if (experiment, job) == ("crafter_baselines", "bonus-none"):
        return "The game's reward"
    name = job or ONLY_ROWS[experiment]
    for pattern, words in SETTINGS.items():
        name = re.sub(pattern, words, name)
    return name.replace("_", " ")


def row_order(job: str) -> tuple[str, int]:
    """The rows of one env stand together, in the order of the bonuses in `SETTINGS`."""
    bonuses = [pattern for pattern in SETTINGS if pattern.startswith("bonus-")]
    rank = next((rank for rank, bonus in enumerate(bonuses) if job.startswith(bonus)), 0)
    return re.sub(r"^(.*?env\.(id|game)-|.*)", "", job), rank


def column_name(name: str) -> str:
    return COLUMNS.get(name, name.replace("_", " "))
