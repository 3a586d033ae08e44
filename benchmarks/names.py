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
    "subgoals_cook": "Cook",
    "crafter_iron": "Crafter, iron",
    "skills_crafter": "Symbols",
    "skills_crafter_300k": "Symbols",
    "skills_babyai": "BabyAI-PutNextLocal",
    "crafter_baselines": "Symbols",
    "skills_crafter_pixels": "Pixels",
    "skills_corridor_s6": "KeyCorridorS6R3",
    "skills_corridor_s4": "KeyCorridorS4R3",
    "skills_four_rooms": "Four rooms",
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
    **dict.fromkeys(("skills_crafter", "skills_corridor_s6", "skills_babyai", "crafter_iron"), "Planner"),
    **dict.fromkeys(("skills_crafter_pixels", "skills_four_rooms"), "PPO"),
    "infobot_shuffled": "InfoBot, shuffled",
    "point_count": "Position counts",
    "point_pellets": "Pellets",
}
"""For the sweeps over seeds alone."""
OWN_SETTINGS = {
    "crafter_baselines": {"bonus-none": "The game's reward"},
    "paper_small": {
        r"_bonus\.novelty-first_visit": ", first visits only,",
        r"_bonus\._target_-.*Shuffled": ", shuffled,",
    },
    "robots_fetch": {"bonus-subgoals": "The reacher", "bonus-none": "Plain hindsight"},
    "robots_skills": {r"env\.id-(\w+)-v\d": r"\1"},
}
"""In these experiments, some settings have other names than in `SETTINGS`."""
SETTINGS = {
    r"bonus\.estimate-mixture.*": "Decision states, by the mixture",
    r"(?:pretraining\.)?bottleneck\.beta-(.*)": r"Beta \1",
    r"env\.rooms-(\d+)": r"on N\1S4",
    r"env\.id-(?:benchmarks\.\w+_envs-)?(\w+)-v\d": r"on \1",
    **{rf"_env\.game-{game}": f" on {title}" for game, title in GAMES.items()},
    **{rf"env\.game-{game}": title for game, title in GAMES.items()},
    r"bonus\.place-0_": "Places unpaid ",
    r"bonus\.place-0\.05_": "Places paid ",
    r"agent-explorer_\w+": "PPO",
    r"planner\.enabled-[Tt]rue": "Planner",
    r"planner\.enabled-[Ff]alse": "Its learner alone",
    r"_planner\.patience-0": ", PPO alone",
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
    "bonus-icm": "ICM",
    "bonus-pellets": "Pellets",
    "bonus-none": "No bonus",
}
"""From the parts of a job's folder name, in the order of a table's rows."""
COLUMNS = {
    "success_rate": "success",
    "steps_to_90": "steps to 90%",
    "all_steps_to_90": "the same, with pre-training",
    "all_steps": "steps in all",
    "goal_success": "the env's own goals",
    "position_success": "positions on request",
    "position_success_by_chance": "by chance",
    "achievement_score_of_training": "official score",
    "achievement_score": "score at the end",
    "own_subgoals": "achievements that are their own subgoal",
    "reliable": "of those, reached on request in 70% of games",
    "right_recipes": "recipes right, of 17",
    "asked_make_stone_pickaxe": "stone pickaxe",
    "asked_collect_iron": "iron",
    "asked_make_iron_pickaxe": "iron pickaxe",
    "asked_collect_diamond": "diamond",
    "kind_first": "asked for a kind",
    "thing_first": "asked for a kind and a colour",
    "kind_first_unasked": "that kind, unasked",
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
    name = job or ONLY_ROWS[experiment]
    for pattern, words in [*OWN_SETTINGS.get(experiment, {}).items(), *SETTINGS.items()]:
        name = re.sub(pattern, words, name)
    return name.replace("_", " ")


def row_order(job: str) -> tuple[str, int]:
    """The rows of one env stand together, in the order of the bonuses in `SETTINGS`."""
    bonuses = [pattern for pattern in SETTINGS if pattern.startswith("bonus-")]
    rank = next((rank for rank, bonus in enumerate(bonuses) if job.startswith(bonus)), 0)
    return re.sub(r"^(.*?env\.(id|game)-|.*)", "", job), rank


def column_name(name: str) -> str:
    return COLUMNS.get(name, name.replace("_", " "))
