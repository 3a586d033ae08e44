"""The loss of the player's distance."""

from dataclasses import dataclass

from tensordict import TensorDict

from dsr.methods.pellets.player.equations import action_surprise, contingency, finding_error
from dsr.training.loss import Key, KeyedLoss

OFF_THE_FRAME = -100


class PlayerLoss(KeyedLoss):
    """Trains the mover to predict the action, and the finder to point at the pixels that predict it best."""

    @dataclass
    class _AcceptedKeys:
        pair: Key = "pair"
        next_pair: Key = "next_pair"
        actions: Key = "actions"
        action_probs: Key = "action_probs"

    default_keys = _AcceptedKeys
    has_fixed_shapes = False

    def forward(self, batch: TensorDict) -> TensorDict:
        keys = self.tensor_keys
        frames, following = (batch[key]["pixels"][:, 0] for key in (keys.pair, keys.next_pair))
        changed, log_trust, log_odds = self.network.moves(frames, following)
        surprise = action_surprise(
            log_trust, log_odds, batch[keys.action_probs][:, 0], batch[keys.actions][:, 0]
        )

        _, sprites, logits = self.network.sprites(frames)
        places = sprites.places.masked_fill(~sprites.is_real.unsqueeze(-1), OFF_THE_FRAME)
        weights = contingency(log_trust, log_odds).detach() * changed.is_real
        error = finding_error(logits, places, changed.places, weights)
        return TensorDict(loss_action=surprise.mean(), loss_player=error)
