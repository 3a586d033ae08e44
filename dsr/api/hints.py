"""The commands that make a run's earlier and later stages, on the same env."""

from pathlib import Path

from dsr.api.configure import Facts
from dsr.commands import command
from dsr.config.compose import Composition
from dsr.config.env import GridSettings
from dsr.config.files import CONF
from dsr.config.overrides import as_words
from dsr.config.schema import Config, stage_class_of
from dsr.config.trees import Tree
from dsr.envs.actions import Choice
from dsr.envs.logged import LOGGED_ENV
from dsr.envs.spec import EnvSpec
from dsr.training.stage import Stage

ALWAYS_NAMED = ("id", "game", "view_size")
LEVEL_KEYS = ("layout_seed", "goal", "doors_open", "random_start", "max_steps", "goal_vector")


def _defaults(stage: str, config: Config) -> tuple[type[Stage], Tree]:
    """A stage's class, and the settings that it would give the config's env."""
    if not (CONF / "stage" / f"{stage}.yaml").is_file():  # A user's own.
        return Stage, {}
    words = [f"stage={stage}", *_recipe(config), f"env={config.env.name}"]
    composition = Composition(words, None)
    facts = Facts(composition.merged() | {"env": config.env.model_dump()})
    values = composition.merged(facts)
    return stage_class_of(values), values["env"]


def _recipe(config: Config) -> list[str]:
    return ["recipe=paper"] if config.recipe == "paper" else []


def _env_words(config: Config, defaults: Tree) -> list[str]:
    env = config.env.model_dump(exclude_unset=True)
    named = {key for key in env if key in ALWAYS_NAMED or env[key] != defaults.get(key)} - {"name"}
    if named & {"rooms", "room_size"}:
        named |= {"rooms", "room_size"}
    return [f"env={env['name']}", *as_words({"env": {key: env[key] for key in env if key in named}})]


def pretraining_words(config: Config, stage: str, loss: str | None) -> list[str]:
    """The overrides of `pretrained=auto`: the same env and seed, and the earlier stage's own defaults."""
    earlier, defaults = _defaults(stage, config)
    if earlier.has_own_level and isinstance(config.env, GridSettings):
        level = {key: defaults[key] for key in LEVEL_KEYS}
        if config.env.layout_seed is not None:
            del level["layout_seed"]
        config = config.model_copy(update={"env": config.env.model_copy(update=level)})
    words = [f"stage={stage}", *_recipe(config), *([f"loss={loss}"] if loss else [])]
    return [*words, *_env_words(config, defaults), f"seed={config.seed}"]


def earlier_command(config: Config, stage: str, loss: str | None) -> str:
    """The command that makes a pretrained run to suit this config."""
    words = [f"stage={stage}", *_recipe(config), *([f"loss={loss}"] if loss else [])]
    earlier, defaults = _defaults(stage, config)
    if earlier.has_own_level and isinstance(config.env, GridSettings):
        defaults = config.env.model_dump()
    is_new = config.pretrained and not Path(config.pretrained).expanduser().exists()
    out = config.pretrained if is_new else f"runs/{stage}"
    return command("train", *words, *_env_words(config, defaults), f"out={out}")


def later_command(config: Config, spec: EnvSpec, folder: Path) -> str:
    """What to do with a finished run."""
    stage = config.stage_class
    for name in stage.next_stages:
        later, defaults = _defaults(name, config)
        if isinstance(spec.action, Choice) or not later.needs_one_choice:
            break
    else:
        return command("eval", folder)
    words = [f"stage={name}", f"pretrained={folder}", *_recipe(config)]
    words.append(f"bonus={stage.handed_bonus(config)}")
    if stage.has_own_level and isinstance(config.env, GridSettings):
        _, defaults = _defaults(config.stage, config)  # Only what the user chose carries over.
    if getattr(config.env, "id", None) == LOGGED_ENV:
        words += ["env=gym", "env.id=YOUR_ENV"]
    elif later.inherits_env != "always":
        words += _env_words(config, defaults)
    return command("train", *words)
