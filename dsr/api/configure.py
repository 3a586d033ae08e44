"""From command-line overrides to a validated config."""

import importlib
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dsr.config.components import find_class, fit_to_class
from dsr.config.compose import Composition
from dsr.config.env import EnvSettings, GymSettings
from dsr.config.facts import SettingFacts
from dsr.config.files import CONF, Layer
from dsr.config.overrides import as_tree, as_words, key_of, parse, value_of
from dsr.config.schema import AUTO, RESUME_KEYS, Config, explain, stage_class_of, validate
from dsr.config.shipped import is_as_shipped
from dsr.config.trees import Tree, dotted, flatten, leaves, nest, put
from dsr.config.typos import check_for_typos
from dsr.config.variables import resolve
from dsr.errors import DsrError, DsrWarning
from dsr.runs.settings import SavedSettings, may_change
from dsr.runs.trust import env_risks, is_foreign, risks, untrusted

_ENV_SETTINGS: TypeAdapter = TypeAdapter(EnvSettings)


def configure(*overrides: str, config_dir: str | Path | None = None, trust: bool = False) -> Config:
    """The config that `dsr-train` would use for these overrides, such as `"stage=goal_transfer"`."""
    return config_of(Composition(overrides, config_dir), trust)


def config_of(composition: Composition, trust: bool = False) -> Config:
    check_for_typos(composition)
    stage = stage_class_of(composition.merged())
    if stage.inherits_env != "never":
        _inherit_env(composition, trust, stage.inherits_env == "always")
    _take_env_from_data(composition)
    _inherit_loss(composition, trust)
    facts = Facts(composition.merged(), {"chosen": composition.settled()})
    facts.read(composition.merged(facts))
    while composition.choose_by(facts):  # An agent may choose a bonus or a loss in its turn.
        facts.read(composition.merged())
    _inherit_agent(composition, trust)
    facts.read(composition.merged())
    merged = composition.merged(facts)
    given = composition.given()
    if "hydra" in composition.command.values:
        raise DsrError(
            "Hydra's own settings are only for the launcher of a sweep, with -m. For a folder, give out=."
        )
    _check_loss_suits(stage_class_of(merged), merged, given)
    values = resolve(merged)
    for group in ("loss", "bonus"):
        if isinstance(values.get(group), dict):
            values[group] = fit_to_class(group, values[group], given)
    config = validate(values)
    _check_given_keys_count(config, given, facts)
    return config


class Facts(SettingFacts):
    """Also answers questions about the env and the pretrained run, which it looks at only when asked."""

    def __call__(self, key: str) -> Any:
        if key in ("kind", "scene", "actions", "one_choice", "goal_env", "view_moves", "pretrained_loss"):
            return getattr(self, key)
        if key in ("task", "room_size", "lives"):
            return self.task.get(key)
        return super().__call__(key)

    @cached_property
    def backend(self) -> Any:
        from dsr.envs import backend_for

        env = resolve(self.values, only="env")["env"]
        try:
            return backend_for(_ENV_SETTINGS.validate_python(env))
        except ValidationError as error:
            raise explain(error, self.values | {"env": env}, under=("env",)) from None

    @cached_property
    def kind(self) -> str:
        return self.backend.kind()

    @cached_property
    def scene(self) -> bool:
        return self.backend.shows_a_scene()

    @cached_property
    def actions(self) -> str:
        return self.backend.actions()

    @cached_property
    def one_choice(self) -> bool:
        return self.backend.takes_one_choice()

    @cached_property
    def goal_env(self) -> bool:
        return self.backend.is_goal_env()

    @cached_property
    def view_moves(self) -> bool:
        return self.backend.view_moves()

    @cached_property
    def task(self) -> dict[str, Any]:
        return self.backend.task()

    @cached_property
    def pretrained_loss(self) -> str | None:
        if earlier := _pretrained_settings(self.values):
            return earlier.values["loss"].get("name")
        bonus = (
            find_class("bonus._target_", self.values["bonus"]["_target_"]) if "bonus" in self.values else None
        )
        if self.values.get("pretrained") != AUTO or not (stage := getattr(bonus, "needs", None)):
            return None
        words = [
            f"stage={stage}",
            f"recipe={self.values['recipe']}",
            *as_words(self.values.get("pretraining", {})),
        ]
        planned = Composition(words, None)
        planned.choose_by(Facts(planned.merged() | {"env": self.values["env"]}))
        return planned.merged()["loss"].get("name")


def _pretrained_settings(values: Tree) -> SavedSettings | None:
    if (pretrained := resolve(values, only="pretrained")["pretrained"]) in (None, "", AUTO):
        return None
    try:
        return SavedSettings(Path(str(pretrained)).expanduser())
    except DsrError:
        return None  # Building the stage reports it, with the command that makes such a run.


def _inherit_env(composition: Composition, trust: bool, always: bool) -> None:
    """Take over the pretrained run's env. It overrides our defaults, and the user's settings override it."""
    values = composition.merged()
    if not (earlier := _pretrained_settings(values)):
        return
    env = earlier.values["env"]
    if not always and ("grid_size" in env or _names_an_env(composition, values["env"], env)):
        return
    if "env" not in composition.chosen:
        composition.choose(env=env["name"])
        values = composition.merged()
    if values["env"]["name"] != env["name"] or values["env"].get("id") not in ("???", env.get("id")):
        return  # Another env has other arguments.
    composition.inherited = [Layer(str(earlier.folder / "config.yaml"), {"env": env})]
    if not (trust or earlier.is_own):
        composition.merged()
        kept = {
            dotted(place[1:]): value
            for place, value in leaves({"env": env})
            if composition.origins[place] in composition.inherited
        }
        interpolations = [f"the interpolation {value}" for value in kept.values() if "${" in str(value)]
        for risk in env_risks(kept, earlier.folder) + interpolations:
            raise untrusted(risk)


def _take_env_from_data(composition: Composition) -> None:
    """A stage that reads logged episodes has their env, unless the user names one."""
    values = composition.merged()
    if not values.get("data") or _names_an_env(composition, values["env"], GymSettings.model_fields):
        return
    importlib.import_module("dsr.envs.gym.backend")  # It registers the envs that dsr knows.
    from dsr.envs.logged import env_of

    data = str(resolve(values, only="data")["data"])
    composition.choose(env="gym")
    composition.inherited = [Layer(f"data={data}", {"env": env_of(data)})]


def _inherit_loss(composition: Composition, trust: bool) -> None:
    """A network that goes on learning keeps the loss that the user chose for its pre-training."""
    values = composition.merged()
    earlier = _pretrained_settings(values)
    if not earlier or is_foreign(earlier.values["_target_"]):
        return
    key, loss = stage_class_of(earlier.values).later_loss_key, earlier.values["loss"]
    if key not in flatten(values) or is_as_shipped("loss", loss):
        return
    if not (trust or earlier.is_own):
        for risk in risks({"loss": loss}, earlier.folder):
            raise untrusted(risk)
    if not any(f"{name}.".startswith(f"{key}.") for name in composition.given()):
        composition.inherited.append(Layer(str(earlier.folder / "config.yaml"), nest({key: loss})))


def _inherit_agent(composition: Composition, trust: bool) -> None:
    """A stage that goes on training the pretrained run's policy keeps that agent's settings."""
    values = composition.merged()
    earlier = _pretrained_settings(values)
    if not earlier or is_foreign(earlier.values["_target_"]):
        return
    names = stage_class_of(earlier.values).handed_settings
    if not names or not all(name.split(".")[0] in values for name in names):
        return
    own, theirs = flatten(values), flatten(earlier.values)
    # A whole section is taken as it is, and a single key only where this loss or bonus has it too.
    handed = {name: earlier.values[name] for name in names if "." not in name}
    handed |= nest(
        {name: theirs[name] for name in names if "." in name and name in own.keys() & theirs.keys()}
    )
    if not (trust or earlier.is_own):
        interpolations = [f"the interpolation {value}" for _, value in leaves(handed) if "${" in str(value)]
        for risk in risks(handed, earlier.folder) + interpolations:
            raise untrusted(risk)
    composition.inherited.append(Layer(str(earlier.folder / "config.yaml"), handed))


def _names_an_env(composition: Composition, own: Tree, earlier: Tree) -> bool:
    """Has the user named an env, by its id or by a setting that only the stage's default env has?"""
    given = {key.split(".")[1] for key in composition.given() if key.startswith("env.")}
    is_chosen = "env" in composition.chosen and own["name"] != "gym"
    return is_chosen or bool(given & {"id", *(own.keys() - earlier.keys())})


def _check_loss_suits(stage: Any, values: Tree, given: set[str]) -> None:
    name = values.get("loss", {}).get("name")
    is_ours = (CONF / "loss" / f"{name}.yaml").is_file() and "loss._target_" not in given
    if is_ours and stage.losses and name not in stage.losses:
        raise DsrError(
            f"loss={name} is not for stage={values['stage']}. Choose from: {', '.join(stage.losses)}."
        )


def _check_given_keys_count(config: Config, given: set[str], facts: Facts) -> None:
    """Refuse a switch that would do nothing. Any other idle setting may serve a sweep, so it only warns."""
    idle = config.idle_keys() | _idle_for_env(config, given, facts)
    values = flatten(config.plain())
    for key in sorted(given):
        use = idle.get(key) or idle.get(key.split(".")[0])
        if use and values.get(key) is True:
            raise DsrError(f"{key}=true would do nothing here: it is for {use}. Leave it out.")
        if use and values.get(key):
            warnings.warn(
                f"{config.stage} has no use for {key} here: it is for {use}.", DsrWarning, stacklevel=4
            )


def _idle_for_env(config: Config, given: set[str], facts: Facts) -> dict[str, str]:
    idle = {} if config.env.name == "atari" else {"partitions.death_window": "games with lives"}
    if "entropy_coeff" not in config.loss.arguments:
        idle["entropy"] = "a loss with an entropy_coeff"
    for_images = given & {"model.saturate", "model.moments", "model.channels"}
    for_grids = given & {"model.grid_cnn", "model.colour_gain", "model.full_one_hot"}
    if for_grids and facts.kind != "grid":
        idle |= dict.fromkeys(for_grids, "MiniGrid views")
    if "model.focus" in given and facts.kind != "grid" and not (facts.kind == "vector" and facts.scene):
        idle["model.focus"] = "MiniGrid views and boards of ids"
    if for_images and facts.kind != "pixels":
        idle |= dict.fromkeys(
            for_images - {"model.channels"} if config.model.grid_cnn else for_images, "images"
        )
    return idle


def configure_command(overrides: Sequence[str], config_dir: str | Path | None, trust: bool) -> Config:
    """The config of a training command, which may resume a run."""
    resumed = [word for word in overrides if key_of(word) == "resume"]
    if not resumed:
        return configure(*overrides, config_dir=config_dir, trust=trust)
    rest = [word for word in overrides if word not in resumed]
    return configure_resume(Path(value_of(resumed[-1])).expanduser(), rest, trust)


def configure_resume(folder: Path, overrides: Sequence[str], trust: bool = False) -> Config:
    """A run's own config, with the few changes that leave it the same run."""
    for key in map(key_of, overrides):
        if not may_change(key):
            raise DsrError(f"{key} cannot change on resume; only {', '.join(RESUME_KEYS)} can. Leave it out.")
    saved = SavedSettings(folder, or_planned=True)
    if not (trust or saved.is_own):
        for risk in risks(saved.values, folder):
            raise untrusted(risk)
    values = saved.values | {"out": str(folder)}
    for place, value in leaves(resolve(as_tree(parse(overrides)))):
        put(values, place, value)
    return validate(values)
