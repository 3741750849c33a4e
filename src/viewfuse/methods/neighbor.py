"""NeighborFusion, the default method."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import linalg, sparse

from viewfuse.data import Views
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, unknown
from viewfuse.evidence import weights
from viewfuse.graph import TrainingSet
from viewfuse.graph.kmeans import ranks_within
from viewfuse.graph.links import components, normalised
from viewfuse.methods.base import MultiViewClusterer
from viewfuse.methods.settings import Rule, one_of, per_view, real, whole
from viewfuse.model import Embed, State, network
from viewfuse.prepare.columns import squared_lengths

THRESHOLD = 0.3  # a hidden unit answers to rows that reach this far toward its anchor
RIDGE = 5e-4  # added to the variances of a view's features, whose hidden and linear parts each sum to 1
SHARPNESS = 2  # the power of its eigenvalue by which an axis is scaled
ANCHOR_SIZE = 3  # neighbours in each anchor, so that no sample reaches the model file
GROUP_ANCHORS = 4  # for each small group that lies apart, which the first rows may give none
MOST_COPIES = 14  # of one row, which would otherwise be each other's only neighbours
UNITS = 4  # hidden units per root of the number of samples
MOST_UNITS, MOST_IN_ALL = 400, 1000  # of a view and of all views, which bounds the eigenproblem
UNKNOWN_K = 56  # the number of clusters that the embedding has room for while it is being chosen

_SOLVED = "it is solved directly, with no training. Leave the setting out."


class NeighborFusion(MultiViewClusterer):
    """Clusters samples by codes that agree across neighbours and across views.

    Each view has one hidden layer, and the output layers are the solution of one eigenproblem: multi-view
    canonical correlation along the neighbour graph. It weighs the views without labels, takes samples that
    lack some of them, and copes with groups of very different sizes. ``docs/neighborfusion.md`` describes
    the steps, and `MultiViewClusterer` the parameters that all methods have.

    Parameters
    ----------
    view_weights : "auto" or dict of str to float, default="auto"
        Weights by view name, in place of the measured ones. 0 leaves a view out, and one not named has 1.
    hidden_width : int or "auto", default="auto"
        The size of each view's hidden layer. "auto" grows with the root of the number of samples, to 400.
    code_width : int, default=32
        The size of the embedding. It is at least 8 more than the number of clusters.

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

    view_weights: str | Mapping[str, float] = "auto"
    hidden_width: int | str = "auto"
    code_width: int = 32

    rules: ClassVar[dict[str, Rule]] = {
        "view_weights": one_of("auto") | per_view(real()),
        "hidden_width": one_of("auto") | whole(1, 2**12),
        "code_width": whole(2, 2**12),
    }
    removed: ClassVar[dict[str, str]] = dict.fromkeys(
        ("epochs", "batch_size", "learning_rate", "temperature", "callback", "checkpoint_dir"), _SOLVED
    )

    def weigh(
        self, data: TrainingSet, views: Views, priors: Mapping[str, float]
    ) -> tuple[dict[str, float], list[str]]:
        names = data.views.names
        if not isinstance(self.view_weights, str):
            for name in self.view_weights.keys() - set(names):
                raise unknown("view", name, names)
            given = {name: float(self.view_weights.get(name, 1)) for name in names}
            if not (total := sum(given.values())):
                raise InputError("view_weights leaves out every view. Give at least one a weight above 0.")
            return {name: weight / total for name, weight in given.items()}, []
        varies = {name: float(array.any()) for name, array in zip(names, data.views.arrays, strict=True)}
        if not any(varies.values()):
            raise InputError(
                "Every sample has the same values in every view, so there is nothing to cluster."
            )
        assert data.rows is not None
        found, notices = weights.weigh(data.views.weighted(varies), views, data.rows, data.n_clusters, priors)
        flat = [name for name in names if not varies[name]]
        notices += [f"View {quote(name)} is the same for every sample, so it was left out." for name in flat]
        return dict.fromkeys(names, 0.0) | found, notices

    def select(self, data: TrainingSet) -> TrainingSet:
        joined = data.views.joined
        marks = np.einsum("ij,j->i", joined.round(5), np.random.default_rng(0).random(joined.shape[1]))
        kept = ranks_within(np.unique(marks, return_inverse=True)[1]) < MOST_COPIES
        return data if kept.all() else data[kept]

    def learn(self, data: TrainingSet) -> State:
        views, k = data.views, data.n_clusters or UNKNOWN_K
        width = self.hidden_width
        if isinstance(width, str):
            width = int(
                min(
                    max(min(UNITS * len(data) ** 0.5, MOST_UNITS, MOST_IN_ALL / len(views.names)), 2 * k),
                    len(data) / 2 + 1,
                )
            )
        if width not in data.memo:
            data.memo[width] = _moments(data, width)
        layers, agreement = data.memo[width]
        axes = _strongest(agreement, max(self.code_width, k + 8))

        state = {"unit_codes": np.zeros(1, np.uint8)}
        parts = np.split(axes, np.cumsum([len(layer.whitening) for layer in layers])[:-1])
        for v, (layer, part, root) in enumerate(zip(layers, parts, views.roots, strict=True)):
            state |= {f"{v}/{name}": array for name, array in layer.ending_in(part / root).items()}
        return state

    def embedder(self, state: State, widths: list[int], n_clusters: int | None) -> Embed:
        return partial(network.embed, state)


class _Layer(NamedTuple):
    """A view's hidden layer, and what centres and whitens its units with the view itself beside them."""

    hidden: np.ndarray
    bias: np.ndarray
    mean: np.ndarray
    whitening: np.ndarray

    def ending_in(self, axes: np.ndarray) -> State:
        """Return the layers that take the view to these combinations of its whitened features."""
        output, width = self.whitening @ axes, len(self.hidden)
        layers = {"linear": output[:width], "output": output[width:], "output_bias": -self.mean @ output}
        return {"hidden": self.hidden, "hidden_bias": self.bias, **layers}


def _layer(view: np.ndarray, has: np.ndarray, anchors: np.ndarray) -> tuple[_Layer, np.ndarray]:
    """Return the layer that has a unit for each anchor, and its centred features."""
    hidden, bias = np.ascontiguousarray(anchors.T), -THRESHOLD * squared_lengths(anchors)
    features = np.hstack([view, network.hidden_layer(view, hidden, bias)])
    mean = features.sum(axis=0) / np.float32(max(1, has.sum()))
    features -= mean
    features[~has] = 0
    covariance = (features.T @ features / len(has)).astype(float)
    ridge = np.full(len(covariance), RIDGE * (covariance.diagonal()[view.shape[1] :].sum() or 1))
    ridge[: view.shape[1]] = RIDGE
    root = linalg.cholesky(covariance + np.diag(ridge), check_finite=False)
    return _Layer(hidden, bias, mean, linalg.lapack.dtrtri(root)[0].astype(np.float32)), features


def _moments(data: TrainingSet, width: int) -> tuple[list[_Layer], np.ndarray]:
    """Return each view's layer, and the covariance of the whitened features with the neighbours'."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    views, groups = data.views, components(data.graph)
    order = reverse_cuthill_mckee(data.graph, symmetric_mode=True)  # neighbours then share the cache
    extra = width + np.flatnonzero(ranks_within(groups)[width:] < GROUP_ANCHORS)[: width // 4]
    layers, parts = [], []
    for view, has in zip(views.standard, views.present.T, strict=True):
        rows = np.concatenate([np.flatnonzero(has)[:width], extra[has[extra]]])
        near = data.neighbors[rows, : ANCHOR_SIZE - 1]
        anchors = (view[rows] + view[near].sum(axis=1)) / np.float32(ANCHOR_SIZE)
        layer, part = _layer(view[order], has[order], anchors[has[near].any(axis=1)])
        layers.append(layer)
        parts.append(part)
    features = np.hstack(parts)
    parts.clear()
    whitening = linalg.block_diag(*(x.whitening * root for x, root in zip(layers, views.roots, strict=True)))
    upper = sparse.triu(normalised(data.graph)[order][:, order], format="csr")  # the graph is symmetric
    half = features.T @ (upper @ features)
    return layers, whitening.T @ (half + half.T) @ whitening


def _strongest(agreement: np.ndarray, n_axes: int) -> np.ndarray:
    """Return the leading eigenvectors, each scaled by a power of its eigenvalue."""
    size = len(agreement)
    wanted = (max(0, size - n_axes), size - 1)
    values, vectors = linalg.eigh(agreement, subset_by_index=wanted, check_finite=False)
    scales = (np.maximum(values, 0) / (np.abs(values).max() or 1)) ** SHARPNESS
    axes = np.zeros((size, n_axes), np.float32)
    axes[:, : len(values)] = (vectors * scales)[:, ::-1]
    return axes
