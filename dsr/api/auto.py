"""`pretrained=auto`: the run that a bonus needs, made first, in `OUT/pretrained`."""

from pathlib import Path

from dsr.api.build import checked_spec, pretrained_folder
from dsr.api.configure import configure
from dsr.api.hints import pretraining_words
from dsr.config.overrides import as_words
from dsr.config.schema import AUTO, Config


def needs_pretraining(config: Config) -> bool:
    return config.pretrained == AUTO and getattr(config.bonus_class(), "needs", None) is not None


def pretraining_config(config: Config, config_dir: str | Path | None = None) -> Config:
    """The config of that run. It uses one device, so that it is the same for any number of ranks."""
    bonus = config.bonus_class()
    chosen = getattr(config, "pretraining", {})
    words = pretraining_words(config, bonus.needs, bonus.needs_loss)
    earlier = configure(*words, *as_words(chosen), config_dir=config_dir)
    trainer = config.trainer.model_copy(update={"devices": 1, "num_nodes": 1, "strategy": "auto"})
    if isinstance(config.trainer.devices, list):
        trainer.devices = config.trainer.devices[:1]
    shared = {key: getattr(config, key) for key in ("threads", "checkpoint_seconds", "logger", "figures")}
    shared["steps"] = config.stage_class.pretraining_steps(config, checked_spec(config), earlier.steps)
    shared["eval_episodes"] = min(earlier.eval_episodes, config.eval_episodes)
    shared = {key: value for key, value in shared.items() if key not in chosen}
    return earlier.model_copy(update=shared | {"trainer": trainer, "out": str(pretrained_folder(config))})
