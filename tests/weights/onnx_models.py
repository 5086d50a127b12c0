"""Small ONNX models, written by hand, and onnxruntime's results for them."""

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

INPUT, HIDDEN, STEPS, BATCH = 4, 6, 5, 2
X = torch.randn(STEPS, BATCH, INPUT, generator=torch.Generator().manual_seed(0))


def random(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def weights(end="", directions=1, width=INPUT, hidden=HIDDEN, seed=0):
    shapes = {"W": (3 * hidden, width), "R": (3 * hidden, hidden), "B": (6 * hidden,)}
    return {name + end: random(directions, *shape, seed=seed) for name, shape in shapes.items()}


def op(kind, inputs, outputs, **attributes):
    """Names are split at commas."""
    return helper.make_node(kind, inputs.split(",") if inputs else [], outputs.split(","), **attributes)


def gru(inputs="x,W,R,B", outputs="y,hn", name="/encoder/GRU", **attributes):
    return op("GRU", inputs, outputs, name=name, **{"hidden_size": HIDDEN, "linear_before_reset": 1} | attributes)


def graph(nodes, stored, inputs=(), outputs=("y", "hn")):
    """`inputs` has each one's shape, and its type if that is not float."""
    typed = {
        name: each if isinstance(each, tuple) else (each, TensorProto.FLOAT) for name, each in dict(inputs).items()
    }
    return helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, kind, shape) for name, (shape, kind) in typed.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [
            each if isinstance(each, TensorProto) else numpy_helper.from_array(np.asarray(each), name)
            for name, each in stored.items()
        ],
    )


def saved(path, nodes, stored=None, inputs=(), outputs=("y", "hn"), functions=(), **options):
    main = graph(nodes, weights() | (stored or {}), {"x": ["T", "B", INPUT], **dict(inputs)}, outputs)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    onnx.save(helper.make_model(main, opset_imports=opsets, ir_version=8, functions=functions), path, **options)
    return path


def function(name, inputs, outputs, nodes, attributes=()):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs.split(","), outputs.split(","), nodes, opsets, attributes)


def from_runtime(path, x=X, **inputs):
    """With a node's own Y in the layout of nn.GRU."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    feed = {name: np.asarray(each) for name, each in {"x": x, **inputs}.items()}
    outputs = map(torch.from_numpy, onnxruntime.InferenceSession(path, options).run(None, feed))
    return tuple(each.transpose(1, 2).flatten(2) if each.dim() == 4 else each for each in outputs)
