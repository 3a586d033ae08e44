"""Whether a MuJoCo env can be drawn. Where it has no OpenGL, a second try would abort the process."""

import warnings

import gymnasium

from dsr.errors import DsrWarning

_tried: dict[str, bool] = {}


def can_draw(env: gymnasium.Env) -> bool:
    """Try once to render a MuJoCo env. Any other env is assumed to render."""
    if not type(getattr(env.unwrapped, "model", None)).__module__.startswith("mujoco"):
        return True
    if "mujoco" not in _tried:
        _tried["mujoco"] = _draws(env)
    return _tried["mujoco"]


def _draws(env: gymnasium.Env) -> bool:
    try:
        env.reset(seed=0)
        env.render()
    except Exception:
        message = "MuJoCo cannot draw here. For its pictures, set MUJOCO_GL=egl or MUJOCO_GL=osmesa."
        warnings.warn(message, DsrWarning, stacklevel=1)
        return False
    return True
