"""What a run says of a user's env as it starts, so that a misreading shows at once."""

from dsr.config.env import GymSettings
from dsr.envs.fields import reading_of
from dsr.envs.gym.limits import ENDLESS_LIMIT
from dsr.envs.spec import EnvSpec, Position
from dsr.training.stage import Stage

POSITIONS = {
    "agent": "MiniGrid's agent_pos",
    "vector": "the whole observation vector",
    "thumbnail": "a 6x6 thumbnail of the image",
}
MOST_PARTS_LISTED = 40


def introduction(stage: Stage) -> list[str]:
    spec = stage.spec
    if not isinstance(stage.config.env, GymSettings):
        return []
    lines = ["The observation is read as below; env.keys and env.categorical change that.", *_parts(spec)]
    if spec.position:
        lines.append(_position(spec.position))
    if spec.has_action_mask:
        lines.append("Only actions that the env's mask allows are taken.")
    if spec.added_time_limit == ENDLESS_LIMIT:
        lines.append(
            f"The env does not end, so episodes are cut at {ENDLESS_LIMIT:,} steps; see env.max_steps."
        )
    if spec.shares_state:
        lines.append("Copies of this env cannot share a process, so each gets its own.")
    return lines


def _parts(spec: EnvSpec) -> list[str]:
    lines, start = [], 0
    for field in spec.fields:
        lines.append(f"  {field.name}: {reading_of(field)}")
        entries = slice(start, start := start + field.vector_width)
        if field.form == "amounts":
            ranges = list(zip(spec.vector_centre[entries], spec.vector_scale[entries], strict=True))
            low = min((centre - scale for centre, scale in ranges), default=0)
            high = max((centre + scale for centre, scale in ranges), default=0)
            lines[-1] += f", expected from {low:.3g} to {high:.3g}"
    more = len(lines) - MOST_PARTS_LISTED
    return lines[:MOST_PARTS_LISTED] + [f"  and {more} more parts"] * (more > 0)


def _position(position: Position) -> str:
    if position.key:
        return f"Position is {position.source}[{position.key!r}]."
    return f"Position is {POSITIONS[position.source]}; env.position_key names another."
