"""`dsr-train`. Heavy libraries are imported only once the command line has been checked."""

import argparse
import sys
from pathlib import Path

from dsr.api.console import say
from dsr.cli.process import importing, prepare_process, short_errors
from dsr.errors import DsrError

STAGES = """\
stages:
  subgoal_discovery find events and places, such as a key and a door, with no reward
                      stage=subgoal_discovery env=gym env.id=MiniGrid-DoorKey-8x8-v0
  skill_learning    learn to reach each of those on request, with no reward
                      stage=skill_learning env=crafter env.observation=symbols out=runs/skills
  option_discovery  find options and decision states, with no reward
                      stage=option_discovery env.rooms=2 env.room_size=10 out=runs/options
  goal_transfer     learn a task with a bonus
                      stage=goal_transfer env.rooms=6 env.room_size=25 pretrained=runs/options
  ee_pretrain       learn a distance between states from random play
                      stage=ee_pretrain env=atari env.game=freeway out=runs/ee
  pellet_q          Q-learning with pellets at subgoals
                      stage=pellet_q pretrained=runs/ee
  infobot_pretrain  train the InfoBot baseline's encoder
                      stage=infobot_pretrain out=runs/infobot

keys:
  env=multiroom|four_rooms|maze|loop_maze|mountain_car|atari|crafter|gym  recipe=fast|paper  loss=  bonus=
  steps=  seed=  out=  pretrained=RUN|auto  resume=RUN  trainer.devices=  (--cfg shows them all)

a sweep:
  -m stage=goal_transfer bonus=none,count seed=0,1,2 out=runs/sweep

discovery, learning, a baseline and their report in one command:
  dsr-solve MiniGrid-DoorKey-8x8-v0"""


def main() -> None:
    parser = argparse.ArgumentParser(
        usage="%(prog)s [-m] [--config-dir DIR] [--cfg [--sources]] [--trust] key=value ...",
        description="Discover subgoals without reward, and use them to learn sparse-reward tasks.",
        epilog=STAGES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="one job for each combination of values"
    )
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own YAML")
    parser.add_argument("--cfg", action="store_true", help="print the config, and do not train")
    parser.add_argument("--sources", action="store_true", help="with --cfg: say which file set each value")
    parser.add_argument("--trust", action="store_true", help="allow the code that a stranger's run names")
    arguments = parser.parse_intermixed_args()
    # Hydra spells it `--cfg job`.
    overrides = [word for word in arguments.overrides if not (arguments.cfg and word == "job")]
    prepare_process()
    with short_errors():
        sys.exit(_dispatch(overrides, arguments))


def _dispatch(overrides: list[str], arguments: argparse.Namespace) -> int:
    from dsr.api.configure import config_of, configure_command
    from dsr.config.compose import Composition
    from dsr.config.overrides import key_of
    from dsr.runs.claim import check_is_free
    from dsr.runs.settings import config_text

    config_dir, trust = arguments.config_dir, arguments.trust
    resume = "resume" in map(key_of, overrides)
    if arguments.multirun:
        if resume or arguments.cfg or arguments.sources:
            raise DsrError("-m takes neither resume nor --cfg. To go on with a sweep, repeat its command.")
        from dsr.cli.sweep import sweep

        return sweep(overrides, config_dir, trust)
    if arguments.sources:
        if resume:
            raise DsrError("A resumed run's values all come from its config.yaml. Leave --sources out.")
        composition = Composition(overrides, config_dir)
        say(composition.sources(config_of(composition, trust).plain()))
        return 0
    with importing():
        config = configure_command(overrides, config_dir, trust)
    if arguments.cfg:
        say(config_text(config.plain()))
        return 0
    if config.out and not resume:
        check_is_free(Path(config.out).expanduser())
    from dsr.api.fit import fit

    return fit(config, resume, trust, config_dir).status
