"""CNN-RNN (Wang and others, 2016), the thesis's recurrent baseline: it spells out a photo's labels, commonest first."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from dishlens.training.targets import Split

from .networks import mean_and_std


class CnnRnn(nn.Module):
    """The photo and an LSTM's state meet in the labels' embedding space. It is also the loop's objective."""

    network = None  # The backbone is frozen.

    def __init__(self, train: Split, size: int = 128) -> None:
        super().__init__()
        spec = train.spec
        self.end = len(spec.ingredients)  # This token also starts a path.
        counts = torch.tensor([at for own in train.ingredients for at in own or ()]).bincount(minlength=self.end)
        self.place = (-counts).argsort(stable=True).argsort().tolist()
        self.centre, self.spread = mean_and_std(train.features)
        self.photo = nn.Sequential(
            nn.Linear(spec.feature_size, spec.width), nn.ReLU(), nn.Dropout(spec.dropout), nn.Linear(spec.width, size)
        )
        self.labels = nn.Embedding(self.end + 1, size)
        nn.init.normal_(self.labels.weight, std=size**-0.5)
        self.bias = nn.Parameter((torch.cat([counts, torch.tensor([len(train)])]) + 0.5).log())
        self.memory, self.state = nn.LSTM(size, size), nn.Linear(size, size)

    def forward(self, inputs: torch.Tensor, at: torch.Tensor, split: Split, seed: int) -> torch.Tensor:
        """For each photo, minus the log-likelihood of its path of labels."""
        lists = [split.ingredients[i] for i in at.tolist()]
        paths = [torch.tensor([self.end, *sorted(own or (), key=self.place.__getitem__), self.end]) for own in lists]
        tokens, lengths = pad_sequence(paths), torch.tensor([len(path) - 1 for path in paths])
        states, _ = self.memory(self.labels(tokens[:-1]))
        step, photo = (torch.arange(len(states))[:, None] < lengths).nonzero().T
        logits = self._logits(self._seen(inputs)[photo], states[step, photo])
        losses = cross_entropy(logits, tokens[step + 1, photo], reduction="none")
        return torch.zeros(len(at)).index_add(0, photo, losses) * torch.tensor([own is not None for own in lists])

    @torch.no_grad()
    def chances(self, inputs: torch.Tensor, paths: int = 16, longest: int = 16) -> torch.Tensor:
        """Each label's chance of being on a photo's path, by sampling. One best path would rank by frequency alone."""
        generator, seen = torch.Generator().manual_seed(0), self._seen(inputs)
        total = torch.zeros(len(inputs), self.end + 1)
        for _ in range(paths):
            token, memory = torch.full((len(inputs),), self.end), None
            going, used = torch.ones(len(inputs), 1), torch.zeros_like(total)
            for _ in range(min(longest, self.end)):
                states, memory = self.memory(self.labels(token)[None], memory)
                following = (self._logits(seen, states[0]) + used).softmax(1)
                total.addcmul_(following, going)
                draw = torch.rand(len(inputs), 1, generator=generator)
                token = torch.searchsorted(following.cumsum(1), draw)[:, 0].clamp(max=self.end)
                going *= (token != self.end)[:, None]
                used.scatter_(1, token[:, None], -1e4)
        return total[:, : self.end] / paths

    def _seen(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.photo((inputs - self.centre) / self.spread)

    def _logits(self, seen: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        return (seen + self.state(states)).relu() @ self.labels.weight.T + self.bias
