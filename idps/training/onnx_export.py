"""Turn a trained network into the files of a model folder."""

import contextlib
import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from safetensors.torch import load, save

from idps.core import CLASSIFIER, CLASSIFIER_WEIGHTS, NETWORK, WEIGHTS
from idps.network import CLASSIFIER_SIZE, STRIDE, load_module
from idps.training.loop import portable_weights


def weights_of(network: torch.nn.Module) -> bytes:
    """The network as safetensors. Half precision is enough for the kernels."""
    state = portable_weights(network)
    return save({name: w.half() if w.ndim == 4 else w for name, w in state.items()})


def mean_weights(networks: Sequence[bytes]) -> bytes:
    """The mean of networks that were trained from the same starting weights."""
    states = [load(weights) for weights in networks]
    means = {
        name: torch.stack([state[name] for state in states]).float().mean(0).to(value.dtype)
        for name, value in states[0].items()
    }
    return save(means)


def to_onnx_files(weights: bytes) -> dict[str, bytes]:
    """The weights for torch, and the same network as ONNX for images of any size."""
    rows, columns = (STRIDE * torch.export.Dim(name, min=2, max=128) for name in ("rows", "cols"))
    shapes = ({1: rows, 2: columns},)
    return {NETWORK: _as_onnx(weights, ["vessel", "regions"], shapes), WEIGHTS: weights}


def to_classifier_files(weights: bytes) -> dict[str, bytes]:
    """The same for a frame classifier, whose input has one size."""
    return {CLASSIFIER: _as_onnx(weights, ["kinds"], None), CLASSIFIER_WEIGHTS: weights}


def _as_onnx(weights: bytes, outputs: list[str], shapes: tuple | None) -> bytes:
    size = (512, 576) if shapes else (CLASSIFIER_SIZE, CLASSIFIER_SIZE)
    with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            load_module(weights),
            (torch.zeros((1, *size, 3), dtype=torch.uint8),),
            input_names=["picture"],
            output_names=outputs,
            dynamic_shapes=shapes,
            opset_version=18,
            verbose=False,
        )
    model = program.model_proto
    # The exporter notes each node's stack trace, with the paths of the machine that trained it.
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]
    onnx.checker.check_model(model)
    return model.SerializeToString()
