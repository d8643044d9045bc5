"""Parts that several baselines' heads share. They compute in the dtype of the embeddings, whatever their own."""

from itertools import pairwise, repeat

import torch
from torch import Tensor, nn

from ..base import Task
from .base import Weights, trainable_weights, with_weights
from .inner_loops import descend, support_loss


class Dense(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight.to(inputs), self.bias.to(inputs))


def mlp(*sizes: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Layers of these sizes, the input's first, with activations between them."""
    return nn.Sequential(*[part for pair in pairwise(sizes) for part in (activation(), Dense(*pair))][1:])


def zero_head(classes: int, size: int, like: Tensor) -> dict[str, Tensor]:
    """A softmax layer that favours no class, so that there may be any number of them in any order."""
    return {"head/weight": like.new_zeros(classes, size), "head/bias": like.new_zeros(classes)}


def linear_logits(features: Tensor, task: Task) -> Tensor:
    return nn.functional.linear(features, task["head/weight"].to(features), task["head/bias"].to(features))


def class_means(values: Tensor, labels: Tensor) -> Tensor:
    """[examples, size] and one-hot `labels` [examples, classes] to [classes, size]."""
    return labels.T @ values / labels.sum(0)[:, None]


def relate(network: nn.Module, codes: Tensor, labels: Tensor) -> Tensor:
    """A relation network's output [classes, size], averaged over the pairs of a class's example and any example."""
    pairs = torch.cat(torch.broadcast_tensors(codes[:, None], codes[None]), dim=2)
    return class_means(network(pairs).mean(1), labels)


class RidgeHead(nn.Module):
    """Ridge regression on the labels, with a learned penalty and scale (Bertinetto et al., ICLR 2019)."""

    def __init__(self) -> None:
        super().__init__()
        self.exponents = nn.Parameter(torch.tensor([-1.0, 0.0]))

    def fit(self, examples: Tensor, labels: Tensor) -> Task:
        penalty, scale = 10 ** self.exponents.to(examples)
        gram = examples @ examples.T + penalty * torch.eye(len(examples)).to(examples)
        weight = scale * torch.linalg.solve(gram, labels).T @ examples
        return {"head/weight": weight, "head/bias": weight.new_zeros(len(weight))}

    def forward(self, embeddings: Tensor, task: Task) -> Tensor:
        return linear_logits(embeddings, task)


class MAMLHead(nn.Module):
    """A hidden layer with a learned start and a softmax layer, both trained on the examples in second order."""

    def __init__(self, size: int, hidden_size: int, steps: int, rate: float) -> None:
        super().__init__()
        self.hidden, self.steps, self.rate = Dense(size, hidden_size), steps, rate

    def fit(self, examples: Tensor, labels: Tensor) -> Task:
        start = {name: weight.to(examples) for name, weight in trainable_weights(self.hidden, "hidden/").items()}
        start |= zero_head(labels.shape[1], self.hidden.out_features, examples)

        def loss(weights: Weights, _: None) -> Tensor:
            return support_loss(self(examples, weights), labels)

        return descend(start, loss, repeat(None, self.steps), self.rate)

    def forward(self, embeddings: Tensor, task: Task) -> Tensor:
        return linear_logits(with_weights(self.hidden, task, "hidden/")(embeddings).relu(), task)
