"""NeighborFusion, the default method."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from viewfuse.clustering import Centres, Links, kmeans, repair
from viewfuse.errors import InputError, unknown
from viewfuse.estimator import Inputs, MultiViewClusterer, Rule, Snapshot, one_of, per_view, real, whole
from viewfuse.insight import trust
from viewfuse.training import Phase, Record

T = dict(b=1e-9, walk=2, noise=0.3, wv=2.0, steps=250, epochs=5, starts=4)
_MOST_COPIES = 5


class Encoders(nn.Module):
    """A perceptron with one hidden layer per view, all stacked so that they run as one product."""

    def __init__(self, widths: list[int], hidden_width: int, code_width: int) -> None:
        super().__init__()
        n_views, width = len(widths), max(widths)
        self.hidden = nn.Parameter(torch.empty(n_views, width, hidden_width).uniform_(-(width**-0.5), width**-0.5))
        self.hidden_bias = nn.Parameter(torch.empty(n_views, 1, hidden_width).uniform_(-T["b"], T["b"]))
        bound = hidden_width**-0.5
        self.output = nn.Parameter(torch.empty(n_views, hidden_width, code_width).uniform_(-bound, bound))
        self.output_bias = nn.Parameter(torch.zeros(n_views, 1, code_width))
        self.centre: Tensor
        self.scale: Tensor
        self.register_buffer("centre", torch.zeros(n_views, width))
        self.register_buffer("scale", torch.ones(n_views, 1))

    def adapt(self, inputs: Inputs) -> None:
        """Learn what gives each view's features a mean of 0 and an average variance of 1."""
        for position, (view, has) in enumerate(zip(inputs.views, inputs.present.T, strict=True)):
            if has.any():
                self.centre[position, : view.shape[1]] = view[has].mean(dim=0)
                self.scale[position] = float(view[has].var(dim=0, correction=0).mean() or 1) ** -0.5

    def stack(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return standardised views (n, n_views, width), padded with zeros, and their weights (n, n_views)."""
        width = self.centre.shape[1]
        padded = [view if view.shape[1] == width else F.pad(view, (0, width - view.shape[1])) for view in inputs.views]
        stacked = torch.stack(padded, dim=1).sub_(self.centre).mul_(self.scale)
        return stacked, inputs.present * stacked.new_tensor(inputs.weights)

    def forward(self, stacked: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return unit codes: the fused ones (n, code_width) and the views' (n_views, n, code_width)."""
        hidden = torch.baddbmm(self.hidden_bias, stacked.transpose(0, 1), self.hidden).relu_()
        codes = _unit(torch.baddbmm(self.output_bias, hidden, self.output))
        return _unit((codes * weights.T[:, :, None]).sum(dim=0)), codes


def _unit(codes: Tensor) -> Tensor:
    return codes * ((codes * codes).sum(dim=-1, keepdim=True) + 1e-12).rsqrt()


def neighbor_loss(fused: Tensor, codes: Tensor, weights: Tensor, targets: Tensor, temperature: float) -> dict[str, Tensor]:
    """InfoNCE from each sample's fused code, and from its views' codes, to its partner's fused code."""
    queries = torch.cat([fused[None], codes.transpose(0, 1)])
    losses = -(queries @ (targets.T / temperature)).log_softmax(dim=2).diagonal(dim1=1, dim2=2)
    return {"fused": losses[0].mean(), "views": T["wv"] * (losses[1:] * weights.T).sum() / weights.sum()}


class NeighborFusion(MultiViewClusterer):
    """Clusters samples by teaching every view to find the sample's neighbours in the joined views."""

    _min_views: ClassVar[int] = 1
    _takes_missing_views: ClassVar[bool] = True
    _rules: ClassVar[dict[str, Rule]] = {
        "view_weights": one_of("auto") | per_view(real()),
        "hidden_width": whole(1, 2**14),
        "code_width": whole(2, 2**12),
        "temperature": real(above=True),
        "epochs": one_of("auto") | whole(),
        "batch_size": whole(2),
        "learning_rate": real(above=True),
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        k_range: tuple[int, int] | None = None,
        view_weights: str | Mapping[str, float] = "auto",
        hidden_width: int = 128,
        code_width: int = 32,
        temperature: float = 0.4,
        epochs: int | str = "auto",
        batch_size: int = 128,
        learning_rate: float = 0.015,
        preparation: str | Mapping[str, str] = "auto",
        n_components: int | None = 50,
        view_columns: Mapping[str, Any] | None = None,
        max_samples: int | None = 20_000,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
        checkpoint_dir: str | Path | None = None,
        callback: Callable[[Record, Snapshot], None] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.k_range = k_range
        self.view_weights = view_weights
        self.hidden_width = hidden_width
        self.code_width = code_width
        self.temperature = temperature
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.preparation = preparation
        self.n_components = n_components
        self.view_columns = view_columns
        self.max_samples = max_samples
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        self.checkpoint_dir = checkpoint_dir
        self.callback = callback

    def _weigh(self, inputs: Inputs, n_clusters: int | None) -> tuple[dict[str, float], list[str]]:
        if not isinstance(self.view_weights, str):
            for name in self.view_weights.keys() - set(inputs.names):
                raise unknown("view", name, inputs.names)
            given = {name: float(self.view_weights.get(name, 1)) for name in inputs.names}
            if not (total := sum(given.values())):
                raise InputError("view_weights leaves out every view. Give at least one a weight above 0.")
            return {name: weight / total for name, weight in given.items()}, []
        varies = {name: float(array.any()) for name, array in zip(inputs.names, inputs.arrays, strict=True)}
        if not any(varies.values()):
            raise InputError("Every sample has the same values in every view, so there is nothing to cluster.")
        warnings = [f'View "{name}" is the same for every sample, so it was left out.' for name in varies if not varies[name]]
        inputs = self._informative(inputs.weighted(varies))

        def structure(positions: list[int]) -> Any:
            return self._structure(inputs.weighted({name: float(at in positions) for at, name in enumerate(inputs.names)}))

        weights, doubts = trust.weigh(inputs.names, trust.agreement(inputs.arrays, inputs.has), structure, n_clusters)
        return dict.fromkeys(varies, 0.0) | dict(zip(inputs.names, weights.tolist(), strict=True)), warnings + doubts

    def _informative(self, inputs: Inputs) -> Inputs:
        """Drop samples without a trusted view, and copies so many that they would be their only neighbours."""
        rng = np.random.default_rng(0)
        marks = sum(np.einsum("ij,j->i", array.round(5), rng.random(array.shape[1])) for array in inputs.arrays)
        order = np.argsort(marks, kind="stable")
        ranked = np.asarray(marks)[order]
        keep = inputs.has.any(axis=1)
        keep[order[_MOST_COPIES:][ranked[_MOST_COPIES:] == ranked[:-_MOST_COPIES]]] = False
        return inputs if keep.all() else inputs[keep]

    def _network(self, widths: list[int], n_clusters: int | None) -> nn.Module:
        return Encoders(widths, self.hidden_width, self.code_width)

    def _phases(self, network: Encoders, inputs: Inputs) -> list[Phase]:
        network.adapt(inputs)
        stacked, weights = network.stack(inputs)
        neighbors = torch.as_tensor(inputs.neighbors, device=inputs.device)
        noise = T["noise"] * stacked.any(dim=0)  # none on the padding

        def draw(rows: Tensor, generator: torch.Generator) -> list[Tensor]:
            n_neighbors = neighbors.shape[1]
            dice = torch.randint(T["walk"] * n_neighbors, (T["walk"], len(rows)), generator=generator, device=rows.device)
            partners = neighbors[rows, dice[0] % n_neighbors]
            for step in range(1, T["walk"]):
                partners = torch.where(dice[0] >= step * n_neighbors, neighbors[partners, dice[step] % n_neighbors], partners)
            pairs = torch.stack([rows, partners], dim=1)
            batch = stacked[pairs]
            batch.addcmul_(torch.randn(batch.shape, generator=generator, device=rows.device), noise)
            return [batch, weights[pairs]]

        def forward(pairs: Tensor, shares: Tensor) -> list[Tensor]:
            fused, codes = network(pairs.flatten(0, 1), shares.flatten(0, 1))
            return [fused[::2], codes[:, ::2].transpose(0, 1), shares[:, 0], fused[1::2]]

        steps_per_epoch = max(1, len(inputs) // self.batch_size)
        steps = min(T["steps"], max(60, len(inputs)))
        epochs = max(T["epochs"], -(-steps // steps_per_epoch)) if isinstance(self.epochs, str) else self.epochs
        phase = Phase(
            name="training",
            epochs=epochs,
            trained=[network],
            draw=draw,
            forward=forward,
            loss=lambda *outputs: neighbor_loss(*outputs, self.temperature),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=0.01,
            one_cycle=True,
        )
        return [phase]

    def _encode(self, network: Encoders, inputs: Inputs) -> tuple[Tensor, list[Tensor]]:
        fused, codes = network(*network.stack(inputs))
        return fused, list(codes * inputs.present.T[:, :, None])

    def _partition(self, embedding: np.ndarray, links: Callable[[], Links], k: int, seed: int) -> Centres:
        start = kmeans(embedding[: max(5000, 50 * k)], k, seed, int(np.clip(10_000 // len(embedding), 3, 10))).predict(embedding)
        return Centres.covering(embedding, repair(start, embedding, links()))
