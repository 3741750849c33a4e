"""The base of methods that train a torch network."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import joblib
import numpy as np
import torch
from torch import Tensor, nn

from viewfuse import __version__, distributed
from viewfuse.clustering import plain_kmeans
from viewfuse.data import Views
from viewfuse.data.limits import require_memory
from viewfuse.data.wording import quote
from viewfuse.errors import InputError
from viewfuse.graph import TrainingSet
from viewfuse.methods import encoders
from viewfuse.methods.base import MultiViewClusterer
from viewfuse.methods.encoders import Form
from viewfuse.methods.settings import Rule, one_of, optional
from viewfuse.model import Embed, State
from viewfuse.prepare import Prepared
from viewfuse.training import Checkpoints, Phase, Record, pick_device, seeded, train, working_on

Snapshot = Callable[[], tuple[np.ndarray, list[np.ndarray]]]
"""Returns the training samples' fused embedding and each view's codes, as they are at that moment."""

_OF_ONE_MACHINE = ("verbose", "checkpoint_dir", "callback", "device")  # settings that shape no result
_BLOCK = 256  # rows embedded at a time


def on_device(views: Prepared, device: torch.device) -> list[Tensor]:
    """Return the prepared arrays as tensors."""
    return [torch.as_tensor(array, device=device) for array in views.arrays]


@dataclass(frozen=True)
class Network:
    """A network on its device, as a function from prepared views to their embedding."""

    method: "TrainedMethod"
    module: nn.Module
    device: torch.device
    forms: list[Form]

    def __call__(self, views: Prepared) -> np.ndarray:
        return self.with_codes(views)[0]

    def with_codes(self, views: Prepared) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the fused embedding and each view's codes."""
        for form, rows, name in zip(self.forms, views.arrays, views.names, strict=True):
            form.require(rows, name)
        parts = []
        with working_on(self.device), torch.no_grad():
            for block in zip(*(x.split(_BLOCK) for x in on_device(views, self.device)), strict=True):
                fused, codes = self.method._encode(self.module, list(block))
                parts.append([tensor.float().cpu().numpy() for tensor in (fused, *codes)])
        embedding, *per_view = map(np.vstack, zip(*parts, strict=True))
        return embedding, per_view


class TrainedMethod(MultiViewClusterer):
    """Trains a network through its phases, and clusters its embedding by k-means.

    A subclass fills in `_network`, `_phases` and `_encode`. A parameter ``n_restarts`` is honoured.

    Parameters
    ----------
    incomplete : {"refuse", "drop"}, default="refuse"
        "drop" trains on the samples that have every view, and gives the others cluster -1.
    checkpoint_dir : path, optional
        Where a long fit saves its state. The same fit, with the same seed, resumes from there.
    callback : callable, optional
        Called as ``callback(record, snapshot)`` after each epoch. It cannot affect training.
    """

    incomplete: str = "refuse"
    max_samples: int | None = None
    checkpoint_dir: str | Path | None = None
    callback: Callable[[Record, Snapshot], None] | None = None

    min_views: ClassVar[int] = 2
    needs_all_views: ClassVar[bool] = True
    is_quick: ClassVar[bool] = False
    any_shape: ClassVar[bool] = False
    rules: ClassVar[dict[str, Rule]] = {
        "incomplete": one_of("refuse", "drop"),
        "checkpoint_dir": optional(Rule(lambda x: isinstance(x, str | PathLike), "a path")),
        "callback": optional(Rule(callable, "a function")),
    }

    def _forms(self, views: Prepared, given: dict[str, Form]) -> list[Form]:
        """Return the form in which the network takes each view, knowing how it was ``given``."""
        return [Form(array.shape[1:]) for array in views.arrays]

    def _network(self, forms: list[Form], n_clusters: int | None) -> nn.Module:
        """Build the untrained network for prepared views of these forms; ``n_clusters`` is None for "auto".

        It may depend on the parameters and the arguments alone, since `load` calls it too.
        """
        raise NotImplementedError

    def _phases(self, network: Any, inputs: Prepared) -> list[Phase]:
        """Describe the training."""
        raise NotImplementedError

    def _encode(self, network: Any, views: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Return the fused embedding and each view's codes for a block of rows, each from its row alone."""
        raise NotImplementedError

    def _finish(self, network: Any, views: list[Tensor], n_clusters: int | None) -> None:
        """Do what the trained network still needs."""

    def check_params(self) -> None:
        super().check_params()
        pick_device(self.device)

    @property
    def network_(self) -> nn.Module:
        """The trained network."""
        assert isinstance(self.model_.embed, Network)
        return self.model_.embed.module

    def learn(self, data: TrainingSet) -> State:
        """Train from each restart's seed, and keep the network whose last loss is lowest."""
        device = pick_device(self.device)
        draw = joblib.hash((data.seed, data.batch))
        distributed.require_same({"its kind of device": device.type, "its seed or batches": draw})
        with working_on(device):
            with seeded(data.seed, device):
                forms = self._forms(data.views, self.__dict__.pop("_given", {}))
            n_weights = sum(tensor.numel() for tensor in self._declared(forms, data.n_clusters).values())
            require_memory(16 * n_weights, f"Training a network of {n_weights:,} weights")
            checkpoints = None
            if self.checkpoint_dir:
                checkpoints = Checkpoints(self.checkpoint_dir, self._fingerprint(data, forms, device))
            runs = (
                self._train(data, forms, seed, device, checkpoints)
                for seed in range(data.seed, data.seed + getattr(self, "n_restarts", 1))
            )
            self._history, network = min(runs, key=lambda run: run[0][-1]["loss"])
            self._finish(network, on_device(data.views, device), data.n_clusters)
        if checkpoints:
            checkpoints.clear()
        weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        return weights | {"forms": encoders.pack(forms)}

    def embedder(self, state: State, widths: list[int], n_clusters: int | None) -> Embed:
        device, weights = pick_device(self.device), dict(state)
        forms = encoders.unpack(weights.pop("forms", None), widths)
        with working_on(device):
            # Shapes are compared without memory first, so a file cannot ask for more than it holds.
            declared = {name: tuple(x.shape) for name, x in self._declared(forms, n_clusters).items()}
            if declared != {name: x.shape for name, x in weights.items()}:
                raise ValueError("its layers are not of the sizes that its settings declare")
            with seeded(0, torch.device("cpu")):
                network = self._network(forms, n_clusters)
            network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
            network.to(device).eval()
        settings = type(self)(**self.get_params(deep=False) | {"callback": None})
        return Network(settings, network, device, forms)

    def partition(self, data: TrainingSet, embedding: np.ndarray, k: int) -> np.ndarray:
        return plain_kmeans(embedding, k, data.seed)

    def notes(self, data: TrainingSet, embed: Embed) -> dict[str, Any]:
        return {
            "history": self.__dict__.pop("_history"),
            "shares": _influence(embed, data.views[:1000]),
            "own_encoders": getattr(self, "encoders", None) is not None,
        }

    def _as_views(self, X: Any, *, reset: bool) -> Views:
        """Take arrays of any shape too. In a fit, check that all processes were given the same."""
        X, shapes = encoders.flattened(X)
        views = super()._as_views(X, reset=reset)
        if not reset:
            self._require_shapes(shapes)
            return views
        self._given = {
            name: Form(shapes.get(name, matrix.shape[1:]), getattr(matrix, "dtype", np.dtype("f")).name)
            for name, matrix in views.matrices.items()
        }
        if distributed.world_size() > 1:
            distributed.require_same(self._facts(views))
        return views

    def _require_shapes(self, shapes: dict[str, tuple[int, ...]]) -> None:
        """Refuse axes in another order than in training, which flattening would hide."""
        assert isinstance(self.model_.embed, Network)
        for name, form in zip(self.model_.used, self.model_.embed.forms, strict=True):
            found, trained = ([n for n in it if n > 1] for it in (shapes.get(name, form.shape), form.shape))
            if len(form.shape) > 1 and found != trained:
                raise InputError(
                    f"The samples of view {quote(name)} have shape {shapes[name]}, and those of the training "
                    f"had {form.shape}. Put the axes in the same order."
                )

    def _facts(self, views: Views) -> dict[str, str]:
        """Describe a fit by its raw data, since two machines may round their preparation differently."""
        facts = {"the version of viewfuse": __version__, "the method": type(self).__name__}
        facts |= {f"the setting {name}": repr(value) for name, value in self._settings().items()}
        facts["the order of the views"] = repr(views.names)
        for (name, matrix), present in zip(views.matrices.items(), views.present.T, strict=True):
            facts[f"the data of view {quote(name)}"] = joblib.hash((matrix, present), coerce_mmap=True)
        return facts

    def _settings(self) -> dict[str, Any]:
        """Return the settings that shape the training. The seed is compared once it is drawn."""
        params = self.get_params(deep=False) | {"random_state": self.random_state is None}
        return {name: value for name, value in params.items() if name not in _OF_ONE_MACHINE}

    def _declared(self, forms: list[Form], n_clusters: int | None) -> dict[str, Tensor]:
        with seeded(0, torch.device("cpu")), torch.device("meta"):
            return self._network(forms, n_clusters).state_dict()

    def _train(
        self,
        data: TrainingSet,
        forms: list[Form],
        seed: int,
        device: torch.device,
        checkpoints: Checkpoints | None,
    ) -> tuple[list[Record], nn.Module]:
        with seeded(seed, device):
            network = self._network(forms, data.n_clusters).to(device)

        def snapshot() -> tuple[np.ndarray, list[np.ndarray]]:
            assert data.rows is not None
            return Network(self, network, device, forms).with_codes(data.views[np.argsort(data.rows)])

        callback = self.callback
        history = train(
            network,
            self._phases(network, data.views),
            n_samples=len(data),
            seed=seed,
            device=device,
            verbose=self.verbose,
            checkpoints=checkpoints,
            after_epoch=(lambda record: callback(record, snapshot)) if callback else None,
        )
        return history, network

    def _fingerprint(self, data: TrainingSet, forms: list[Form], device: torch.device) -> str:
        """Return a hash of all that decides the course of training."""
        setting = (type(self).__name__, self._settings(), forms, data.seed, device.type)
        digest = hashlib.sha256(repr((*setting, __version__, distributed.world_size())).encode())
        with seeded(data.seed, device):  # a user's encoders come with weights of their own
            start = [p.detach().cpu().numpy() for p in self._network(forms, data.n_clusters).parameters()]
        for array in (*data.views.arrays, *start):
            digest.update(array.tobytes())
        return digest.hexdigest()[:24]


def _influence(embed: Embed, views: Prepared) -> dict[str, float]:
    """Return each view's share in how far the embedding moves when it is swapped with a stranger's."""
    embedding, moves = embed(views), []
    for position in range(len(views.names)):
        arrays = [np.roll(x, 1, axis=0) if at == position else x for at, x in enumerate(views.arrays)]
        moves.append(float(np.square(embed(replace(views, arrays=arrays)) - embedding).sum()) + 1e-9)
    return {name: move / sum(moves) for name, move in zip(views.names, moves, strict=True)}
