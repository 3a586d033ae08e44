"""Inputs that stand for things, not amounts: the ids on a board, and the words of a mission."""

import torch
from numpy.random import RandomState
from torch import Tensor, nn

from dsr.envs.spec import EnvSpec, Field

SPARE_CODES = 16
"""Ids that the survey of the env did not meet share this many codes."""
MOST_INPUTS, SHORTEST_CODE = 8192, 8
"""A board whose one-hot codes would give more inputs gets shorter random codes, of at least this length."""


class Codes(nn.Module):
    """A fixed vector for each id. The commonest id, such as the floor's, gets zeros."""

    known: Tensor
    rows: Tensor
    table: Tensor

    def __init__(self, vocabulary: list[int], widest: int | None = None) -> None:
        super().__init__()
        known, rows = torch.tensor(vocabulary).sort()
        count = len(vocabulary) - 1 + SPARE_CODES
        self.width = min(count, widest or count)
        codes = torch.eye(count) if self.width == count else _random_codes(count, self.width)
        self.register_buffer("known", known, persistent=False)
        self.register_buffer("rows", rows, persistent=False)
        self.register_buffer("table", torch.cat([torch.zeros(1, self.width), codes]), persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        """[...] -> [..., width]."""
        ids = ids.long()
        nearest = torch.bucketize(ids, self.known).clamp(max=len(self.known) - 1)
        spare = len(self.known) + ids % SPARE_CODES
        rows = torch.where(self.known[nearest] == ids, self.rows[nearest], spare)
        return nn.functional.embedding(rows, self.table)


def _random_codes(count: int, width: int) -> Tensor:
    """Of length 1. NumPy's legacy generator gives the same ones in every version, so none need be saved."""
    codes = torch.tensor(RandomState(0).standard_normal((count, width)), dtype=torch.float32)
    return nn.functional.normalize(codes)


def nearness(distance: Tensor, focus: float) -> Tensor:
    """A weight for each cell of a view, since the few cells next to the agent matter most."""
    weights = distance.clamp(min=1) ** -float(focus)
    return (weights / weights.square().mean().sqrt()).unsqueeze(-1)


class BoardCodes(Codes):
    """The codes of a board's cells, end to end."""

    weights: Tensor | None

    def __init__(self, field: Field, focus: float) -> None:
        super().__init__(field.vocabulary, widest=max(SHORTEST_CODE, MOST_INPUTS // field.vector_width))
        weights = None
        if field.is_centred and focus:
            down, across = ((torch.arange(side) - side // 2).abs() for side in field.shape)
            weights = nearness((down[:, None] + across).flatten(), focus)
        self.register_buffer("weights", weights, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        codes = super().forward(ids)
        return (codes if self.weights is None else codes.mul_(self.weights)).flatten(1)


class IdFeatures(nn.Module):
    """Replaces the entries of `vector` that hold ids by their codes."""

    def __init__(self, spec: EnvSpec, focus: float) -> None:
        super().__init__()
        fields = [field for field in spec.fields if field.vector_width]
        self.widths = [field.vector_width for field in fields]
        self.codes = nn.ModuleDict(
            {
                str(index): BoardCodes(field, focus)
                for index, field in enumerate(fields)
                if field.kind == "ids"
            }
        )

    def forward(self, raw: Tensor, scaled: Tensor) -> Tensor:
        parts, raw_parts = list(scaled.split(self.widths, -1)), raw.split(self.widths, -1)
        for index, codes in self.codes.items():
            parts[int(index)] = codes(raw_parts[int(index)])
        return torch.cat(parts, -1)


class WordFeatures(nn.Module):
    """For each text and each word of its vocabulary: how often the word comes, and how late."""

    def __init__(self, spec: EnvSpec) -> None:
        super().__init__()
        fields = [field for field in spec.fields if field.kind == "words"]
        self.lengths = [field.shape[0] for field in fields]
        self.codes = nn.ModuleList(Codes(field.vocabulary) for field in fields)

    def forward(self, words: Tensor) -> Tensor:
        features = []
        for codes, text in zip(self.codes, words.split(self.lengths, -1), strict=True):
            is_word = (text > 0).float()
            lateness = is_word.cumsum(1) / is_word.sum(1, keepdim=True).clamp(min=1)
            weights = torch.stack([is_word, lateness], 1)
            features.append((weights @ codes(text)).flatten(1))
        return torch.cat(features, -1)
