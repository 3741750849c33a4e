"""NeighborFusion, the default method."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from viewfuse.clustering import Centres, cross_view_links, kmeans, prefer_islands, repair
from viewfuse.errors import InputError, unknown
from viewfuse.estimator import Inputs, MultiViewClusterer, Rule, Snapshot, one_of, per_view, real, whole
from viewfuse.insight import trust
from viewfuse.insight.structure import Structure
from viewfuse.nn import StackedEncoders, neighbor_loss
from viewfuse.training import Phase, Record

_NOISE = 0.3
_VIEW_LOSS = 3.0  # above the fused loss, so that the codes favour what several views can see
_STEPS = 250
_EPOCHS = 5
_MOST_COPIES = 5


class NeighborFusion(MultiViewClusterer):
    """Clusters samples by teaching every view to find the sample's neighbours in the joined views.

    It weighs the views without labels, takes samples that lack some of them, and copes with groups of very
    different sizes. ``docs/neighborfusion.md`` describes the steps, and `MultiViewClusterer` the parameters
    and attributes that all methods have.

    Parameters
    ----------
    view_weights : "auto" or dict of str to float, default="auto"
        Weights by view name, in place of the measured ones. 0 leaves a view out, and one not named has 1.
    hidden_width, code_width : int, default=128, 32
        The sizes of each view's hidden layer and of the embedding.
    temperature : float, default=0.3
    epochs : int or "auto", default="auto"
        "auto" is 5, or on smaller data as many as make 250 steps.
    batch_size : int, default=128
    learning_rate : float, default=0.025
        The peak of one cycle.
    max_samples : int or None, default=20_000

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(90, n_features=8, random_state=0)
    >>> model = NeighborFusion(random_state=0).fit({"a": X[:, :4], "b": X[:, 4:]})
    >>> model.n_clusters_
    3
    >>> bool((model.predict({"a": X[:, :4]}) == model.labels_).all())
    True
    """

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
        temperature: float = 0.3,
        epochs: int | str = "auto",
        batch_size: int = 128,
        learning_rate: float = 0.025,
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
            raise InputError(
                "Every sample has the same values in every view, so there is nothing to cluster."
            )
        warnings = [
            f'View "{name}" is the same for every sample, so it was left out.'
            for name in varies
            if not varies[name]
        ]
        inputs = self._informative(inputs.weighted(varies))

        def structure(positions: list[int]) -> Structure:
            return self._structure(
                inputs.weighted({name: float(at in positions) for at, name in enumerate(inputs.names)})
            )

        weights, doubts = trust.weigh(
            inputs.names, trust.agreement(inputs.arrays, inputs.has), structure, n_clusters
        )
        return dict.fromkeys(varies, 0.0) | dict(
            zip(inputs.names, weights.tolist(), strict=True)
        ), warnings + doubts

    def _informative(self, inputs: Inputs) -> Inputs:
        """Drop samples without a trusted view, and copies so many that they'd be their only neighbours."""
        rng = np.random.default_rng(0)
        marks = sum(
            np.einsum("ij,j->i", array.round(5), rng.random(array.shape[1])) for array in inputs.arrays
        )
        order = np.argsort(marks, kind="stable")
        ranked = np.asarray(marks)[order]
        keep = inputs.has.sum(axis=1) > 0
        keep[order[_MOST_COPIES:][ranked[_MOST_COPIES:] == ranked[:-_MOST_COPIES]]] = False
        return inputs if keep.all() else inputs[keep]

    def _network(self, widths: list[int], n_clusters: int | None) -> nn.Module:
        return StackedEncoders(widths, self.hidden_width, self.code_width)

    def _phases(self, network: StackedEncoders, inputs: Inputs) -> list[Phase]:
        network.adapt(inputs.views, inputs.present)
        stacked, weights = network.stack(inputs.views), _weights(inputs)
        noise = _NOISE * stacked.any(dim=0)  # none on the padding
        neighbors = torch.as_tensor(inputs.neighbors, device=inputs.device)

        def draw(rows: Tensor, generator: torch.Generator) -> list[Tensor]:
            """Pair each sample with the end of a random walk of one or two steps, and add noise to both."""
            count = neighbors.shape[1]
            first, second = torch.randint(2 * count, (2, len(rows)), generator=generator, device=rows.device)
            near = neighbors[rows, first % count]
            partners = torch.where(first < count, near, neighbors[near, second % count])
            pairs = torch.stack([rows, partners], dim=1).flatten()
            batch = stacked.index_select(0, pairs)
            batch.addcmul_(torch.randn(batch.shape, generator=generator, device=rows.device), noise)
            return [batch.unflatten(0, (-1, 2)), weights.index_select(0, pairs).unflatten(0, (-1, 2))]

        def forward(pairs: Tensor, shares: Tensor) -> list[Tensor]:
            fused, codes = network(pairs.flatten(0, 1), shares.flatten(0, 1))
            own, partners = fused.unflatten(0, (-1, 2)).unbind(dim=1)
            return [own, codes[:, ::2].transpose(0, 1), shares[:, 0], partners]

        def loss(fused: Tensor, codes: Tensor, shares: Tensor, partners: Tensor) -> dict[str, Tensor]:
            of_fused, of_views = neighbor_loss(fused, codes, shares, partners, self.temperature)
            return {"fused": of_fused, "views": _VIEW_LOSS * of_views}

        steps = np.clip(len(inputs), 60, _STEPS)
        epochs = max(_EPOCHS, math.ceil(steps / max(1, len(inputs) // self.batch_size)))
        phase = Phase(
            name="training",
            epochs=epochs if isinstance(self.epochs, str) else self.epochs,
            trained=[network],
            draw=draw,
            forward=forward,
            loss=loss,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=0.01,
            one_cycle=True,
        )
        return [phase]

    def _encode(self, network: StackedEncoders, inputs: Inputs) -> tuple[Tensor, list[Tensor]]:
        fused, codes = network(network.stack(inputs.views), _weights(inputs))
        return fused, list(codes * inputs.present.T[:, :, None])

    def _partition(
        self, inputs: Inputs, embedding: np.ndarray, codes: list[np.ndarray], k: int, seed: int
    ) -> Centres:
        some = embedding[: max(6000, 50 * k)]
        starts = int(np.clip(150_000 // (len(some) * k**0.5 + 20 * k**1.5), 2, 10))
        labels = kmeans(some, k, seed, starts).predict(embedding)
        across = cross_view_links(codes, inputs.has, inputs.neighbors.shape[1], inputs.device)
        labels = repair(labels, embedding, inputs.graph, across)
        labels = prefer_islands(
            labels,
            embedding,
            inputs.graph,
            partial(self._is_one_cloud, inputs),
            seed,
        )
        return Centres.covering(embedding, labels)


def _weights(inputs: Inputs) -> Tensor:
    return inputs.present * torch.tensor(inputs.weights, dtype=torch.float32, device=inputs.device)
