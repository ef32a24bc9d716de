"""Frame classifiers whose answers are known, so that tests do not depend on the shipped weights."""

from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from idps.core.bundle import CLASSIFIER, CLASSIFIER_WEIGHTS, RULES, Bundle
from idps.network.layout import FRAME_KINDS


def logits(kind):
    return 9 * np.eye(len(FRAME_KINDS), dtype=np.float32)[FRAME_KINDS.index(kind)]


def classifier_files(kind):
    """The files of a classifier that takes every frame for this kind."""
    nodes = [
        helper.make_node("Cast", ["picture"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["floats"], ["colour"], axes=[1, 2], keepdims=0),
        helper.make_node("Gemm", ["colour", "weights", "bias"], ["kinds"]),
    ]
    graph = helper.make_graph(
        nodes,
        kind,
        [helper.make_tensor_value_info("picture", TensorProto.UINT8, [1, "rows", "columns", 3])],
        [helper.make_tensor_value_info("kinds", TensorProto.FLOAT, [1, len(FRAME_KINDS)])],
        [
            numpy_helper.from_array(np.full((3, len(FRAME_KINDS)), 1e-4, np.float32), "weights"),
            numpy_helper.from_array(logits(kind), "bias"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=9)
    return {CLASSIFIER: model.SerializeToString(), CLASSIFIER_WEIGHTS: b""}


def classifying_as(kind, **rules):
    """The shipped model with such a classifier, and with these changes to its rules."""
    shipped = Bundle.load()
    acceptance = replace(shipped.rules.acceptance, min_usable=0.5, max_spoilt_for_negative=0.5)
    text = replace(shipped.rules, **{"acceptance": acceptance} | rules).to_json()
    return replace(shipped, files=shipped.files | classifier_files(kind) | {RULES: text.encode()})


class BatchingClassifier:
    """Stays in the parent process, as one on a GPU does, and counts its calls."""

    batches = True

    def __init__(self, kind):
        self.kind, self.calls = kind, 0

    def __call__(self, picture):
        self.calls += 1
        return (logits(self.kind),)
