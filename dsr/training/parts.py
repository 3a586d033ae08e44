"""Building the loss and the bonus that a config names, and checking that their keys are there."""

from collections.abc import Iterable
from typing import Any

from torchrl.objectives import LossModule

from dsr.config.components import build
from dsr.config.schema import BonusConfig
from dsr.config.sections import LossSettings
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.runs.snapshot import Snapshot
from dsr.training.bonus import Bonus
from dsr.training.loss import Key, keys_read

OUTCOME_KEYS = ["reward", "done", "terminated", "truncated"]


def env_keys(spec: EnvSpec) -> list[Key]:
    """What a collected batch holds of the env."""
    states = [*spec.shapes, *spec.mask_keys, *spec.extras]
    return [*states, "is_init", "action", *(("next", key) for key in states + OUTCOME_KEYS)]


def build_loss(settings: LossSettings, stage: str, provided: Iterable[Key], **offered: Any) -> LossModule:
    loss = build("loss", settings, LossModule, **offered)
    renamed = {
        name: key if isinstance(key, str) else tuple(key) for name, key in (settings.keys or {}).items()
    }
    try:
        if renamed:
            loss.set_keys(**renamed)
    except ValueError:
        raise DsrError(f"loss.keys may rename only: {', '.join(vars(loss.tensor_keys))}.") from None
    _require(type(loss).__name__, keys_read(loss), provided, f"stage={stage}")
    return loss


def build_bonus(config: BonusConfig, spec: EnvSpec, source: Snapshot | None) -> Bonus:
    partitions = getattr(config, "partitions", None)
    offered = {"spec": spec, "model": config.model, "partitions": partitions, "source": source}
    bonus = build("bonus", config.bonus, Bonus, **offered)
    _require(f"bonus={config.bonus.name}", bonus.in_keys, env_keys(spec), f"env={config.env.name}")
    return bonus


def _require(reader: str, wanted: Iterable[Key], provided: Iterable[Key], provider: str) -> None:
    def spell(key: Key) -> str:
        return key if isinstance(key, str) else ".".join(key)

    offered = list(dict.fromkeys(provided))
    if missing := [spell(key) for key in wanted if key not in offered]:
        raise DsrError(
            f"{reader} reads {', '.join(missing)}, which {provider} does not provide. "
            f"It provides: {', '.join(map(spell, offered))}."
        )
