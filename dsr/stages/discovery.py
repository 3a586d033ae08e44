"""`stage=option_discovery`: learn options without reward (DS-VIC, Algorithm 1, first half)."""

import torch
from tensordict import TensorDict
from torch.optim import Optimizer

from dsr import ranks
from dsr.config.schema import DiscoveryConfig
from dsr.envs.spec import EnvSpec
from dsr.errors import DsrError
from dsr.functional.decision_states import first_episode_mask, prior_information
from dsr.models.actors import SamplingActor
from dsr.models.policies import OptionPolicy
from dsr.models.snapshot import Snapshot
from dsr.stages.base import Stage


def mark_alive(batch: TensorDict) -> TensorDict:
    """An option ends early with its episode; the rest of its row does not count."""
    return batch.set("alive", first_episode_mask(batch["next", "done"].squeeze(-1)))


class OptionDiscovery(Stage):
    config: DiscoveryConfig
    key_metric = "empowerment"
    restarts_each_batch = True

    def __init__(self, config: DiscoveryConfig, spec: EnvSpec, source: Snapshot | None) -> None:
        super().__init__(config, spec, source)
        if spec.position is None:
            raise DsrError(
                f"The option classifier needs positions, and env={config.env.name} has none. "
                "Use a gridworld, or env=gym with the game's id."
            )
        self.length = config.options.horizon
        self.network = OptionPolicy(spec, config.model, config.options)
        acting = ["option", "noise", "memory", "next_memory", "action_log_prob", "alive"]
        self.loss = self.build_loss([*self.env_keys(), *acting], network=self.network)

    def make_actor(self) -> SamplingActor:
        return SamplingActor(self.network)

    def configure_optimizers(self) -> list[Optimizer]:
        classifier = list(self.network.classifier.parameters())
        rest = [
            parameter for parameter in self.loss.parameters() if all(parameter is not p for p in classifier)
        ]
        return [self.make_optimizer(rest), self.make_optimizer(classifier, self.config.options.classifier_lr)]

    def learn(self, batch: TensorDict) -> dict[str, float]:
        policy_optimizer, classifier_optimizer = self.trainer.optimizers
        values = self.descend(self.loss(mark_alive(batch)), policy_optimizer, classifier_optimizer)
        for _ in range(
            self.config.options.classifier_steps - 1 if hasattr(self.loss, "classifier_loss") else 0
        ):
            self.descend({"loss_classifier": self.loss.classifier_loss(batch)}, classifier_optimizer)

        # The mean salience, for bonuses that have no batches of their own to measure it on.
        network = self.network
        with torch.no_grad():
            gaussians = network.encoder(
                batch["next_memory"][0].unsqueeze(-2), network.possible_conditions(batch)
            )
        scores = [
            values.get("empowerment", 0.0),
            values.get("confidence", 0.0),
            prior_information(*gaussians).mean(),
        ]
        empowerment, confidence, salience = ranks.mean(torch.tensor(scores)).tolist()
        network.mean_information += 0.05 * (salience - network.mean_information)
        return {"empowerment": empowerment, "confidence": confidence}

    def gauges(self) -> dict[str, float]:
        return {"options": self.network.options, "beta": float(self.network.beta)}
