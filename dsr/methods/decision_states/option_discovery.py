"""`stage=option_discovery`: learn options without reward (DS-VIC, Algorithm 1, first half)."""

import math
from typing import Any, Literal

import torch
from lightning.pytorch import Callback
from pydantic import model_validator
from tensordict import TensorDict
from torch import Tensor
from torch.optim import Optimizer

from dsr import ranks
from dsr.analysis.results import Evaluation
from dsr.analysis.run import Run
from dsr.config.networks import BottleneckPolicySettings, NetworkSettings
from dsr.config.schema import Config
from dsr.config.sections import EntropySettings
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.methods.decision_states.equations import first_episode_mask, prior_information
from dsr.methods.decision_states.option_policy import OptionActor, OptionPolicy
from dsr.methods.decision_states.schedules import BetaAnnealing, OptionCurriculum, Smoothed
from dsr.methods.decision_states.scores import score_options
from dsr.methods.decision_states.settings import BottleneckSettings, OptionSettings
from dsr.models.actors import Actor
from dsr.runs.snapshot import Snapshot
from dsr.training.parts import env_keys
from dsr.training.schedules import EntropyAnnealing
from dsr.training.stage import Stage

ACTING_KEYS = ["option", "noise", "memory", "next_memory", "action_log_prob", "alive"]
WIDEST_POSITION = 1024
CHANCE_EMPOWERMENT = 0.1
"""A run with less empowerment than this, in nats, gets a warning that it has learnt nothing."""


class DiscoveryConfig(Config):
    options: OptionSettings
    entropy: EntropySettings
    bottleneck: BottleneckSettings
    map_estimate: Literal["prior", "mixture"]
    """The KL that the main decision-state map shows; both are scored."""

    @model_validator(mode="after")
    def _check_options(self) -> "DiscoveryConfig":
        if self.options.initial > self.options.max:
            raise ValueError("options.initial must not exceed options.max")
        return self

    def networks(self) -> list[type[NetworkSettings]]:
        return [BottleneckPolicySettings]

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        return idle | {"bottleneck.beta": "a loss with a bottleneck"} if self.loss.name == "vic" else idle


class KeepBest(Smoothed):
    """Keeps the weights with the best empowerment, among those trained at the full beta."""

    def __init__(self, beta: float) -> None:
        super().__init__(rate=0.05)
        self.beta = beta

    def after_batch(self, stage: "OptionDiscovery", outputs: dict[str, float]) -> None:
        network = stage.network
        if not (network.noise_scale and math.isclose(network.beta, self.beta, rel_tol=1e-6)):
            return
        score = self.smooth(outputs["empowerment"])
        if stage.best is None or score > stage.best["score"]:
            weights = {
                key: value.to("cpu", copy=True)
                for key, value in network.state_dict(prefix="network.").items()
            }
            stage.best = {"score": score, "steps": stage.steps, "weights": weights}


class OptionDiscovery(Stage):
    config: DiscoveryConfig
    network: OptionPolicy
    config_class = DiscoveryConfig
    losses = ("ds_vic", "vic", "diayn")
    curves = ("empowerment", "information", "options")
    gif_episodes = 4
    next_stages = ("goal_transfer",)
    has_own_level = True
    has_task = False
    restarts_each_batch = True

    def __init__(self, config: DiscoveryConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        if spec.position is None:
            raise DsrError(
                f"The option classifier needs positions, and env={config.env.name} has none. "
                "Use a gridworld, or env=gym with the game's id."
            )
        if (width := len(spec.position.low)) > WIDEST_POSITION:
            raise DsrError(
                f"This env's position has {width:,} entries, and the option classifier takes "
                f"{WIDEST_POSITION:,}. Name a smaller one with env.position_key."
            )
        self.length = config.options.horizon
        self.network = self.build_network(config, spec)
        self.loss = self.build_loss([*env_keys(spec), *ACTING_KEYS], network=self.network)
        self.best: dict[str, Any] | None = None
        """The weights to hand on in place of the last ones, with their score and step."""

    def learn(self, batch: TensorDict) -> dict[str, float]:
        # An option ends early with its episode, and the rest of its row does not count.
        batch["alive"] = first_episode_mask(batch["next", "done"].squeeze(-1))
        terms = self.descent.step(self.loss(batch), "policy", "classifier")
        if hasattr(self.loss, "classifier_loss"):
            for _ in range(self.config.options.classifier_steps - 1):
                self.descent.step({"loss_classifier": self.loss.classifier_loss(batch)}, "classifier")

        scores = [terms.get("empowerment", 0.0), terms.get("confidence", 0.0), self.mean_salience(batch)]
        empowerment, confidence, salience = ranks.mean(torch.tensor(scores)).tolist()
        self.network.mean_information += 0.05 * (salience - self.network.mean_information)
        return {"empowerment": empowerment, "confidence": confidence}

    @torch.no_grad()
    def mean_salience(self, batch: TensorDict) -> float:
        """The mean KL on one episode. Its moving average lets a frozen bonus normalise its salience."""
        encoder, options = self.network.encoder, self.network.possible_conditions(batch)
        episode = {key: batch[key][:1] for key in encoder.features.shapes}
        mean, log_std = encoder(encoder.memories(episode, options), options)
        return prior_information(mean, log_std).mean().item()

    def make_actor(self) -> Actor:
        return OptionActor(self.network)

    def make_optimizers(self) -> dict[str, Optimizer]:
        classifier = dict.fromkeys(self.network.classifier.parameters())
        rest = [parameter for parameter in self.loss.parameters() if parameter not in classifier]
        return {
            "policy": self.make_optimizer(rest),
            "classifier": self.make_optimizer(classifier, self.config.options.classifier_lr),
        }

    def schedules(self) -> list[Callback]:
        config = self.config
        return [
            EntropyAnnealing(config.entropy, config.loss),
            KeepBest(config.bottleneck.beta),
            OptionCurriculum(config.options),
            BetaAnnealing(config.bottleneck),
        ]

    def gauges(self) -> dict[str, float]:
        return {"options": self.network.options, "beta": float(self.network.beta)}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["dsr"]["best"] = self.best

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.best = checkpoint["dsr"]["best"]

    @classmethod
    def build_network(cls, config: DiscoveryConfig, spec: EnvSpec) -> OptionPolicy:
        return OptionPolicy(spec, config.model, config.options)

    @classmethod
    def handed_weights(cls, checkpoint: dict[str, Any]) -> dict[str, Tensor]:
        best = checkpoint["dsr"]["best"]
        return best["weights"] if best else super().handed_weights(checkpoint)

    @classmethod
    def handed_bonus(cls, config: DiscoveryConfig) -> str:
        return "diayn" if config.loss.name == "diayn" else "decision_states"

    @classmethod
    def trained_actor(cls, snapshot: Snapshot) -> Actor:
        return OptionActor(snapshot.network())

    @classmethod
    def option_actor(cls, snapshot: Snapshot, option: int) -> Actor:
        network = snapshot.network()
        if option not in range(network.options):
            raise DsrError(
                f"This run has {network.options} options, counted from 0, so it has no option {option}."
            )
        return OptionActor(network, option)

    @classmethod
    def episode_limit(cls, config: DiscoveryConfig) -> float:
        return config.options.horizon

    @classmethod
    def evaluate(cls, run: Run, seeds: range) -> Evaluation:
        config: Any = run.config
        evaluation = score_options(run, seeds)
        if not evaluation.metrics["empowerment"] >= CHANCE_EMPOWERMENT:
            evaluation.caveats.append("Its options are told apart little or no better than by chance.")
        if evaluation.metrics["beta"] < 0.999 * config.bottleneck.beta:
            evaluation.caveats.append(
                "It ended before beta was at its full value, and hands on its last weights. "
                "For a short run, lower bottleneck.start and bottleneck.ramp."
            )
        return evaluation
