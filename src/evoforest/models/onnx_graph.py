"""A small builder of ONNX graphs, in which values go by name."""

from typing import Any

import numpy as np

from evoforest.errors import InputError, import_extra
from evoforest.version import __version__

ML = "ai.onnx.ml"
# Pinned, since the onnx library's newest versions are ahead of what runtimes read.
_OPSETS = {"": 21, ML: 5}
_IR_VERSION = 10
MAX_BYTES = 2**31
"""Protocol buffers can be no larger."""


class Graph:
    def __init__(self) -> None:
        self._onnx = import_extra("onnx", "onnx")
        self._model = self._onnx.ModelProto(
            ir_version=_IR_VERSION,
            producer_name="evoforest",
            producer_version=__version__,
            opset_import=[self._onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        )
        self._graph = self._model.graph
        self._graph.name = "evoforest"
        self._bytes = 0

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._graph.input.append(self._declared(name, dtype, ["rows", width]))
        return name

    def output(self, name: str, value: str, dtype: Any, *width: int) -> None:
        self._graph.node.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._graph.output.append(self._declared(name, dtype, ["rows", *width]))

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add a node and name its result. An input that is not a name becomes a constant."""
        self._count_bytes(*inputs, *attributes.values())
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{kind}_{len(self._graph.node)}"
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        node = self._onnx.helper.make_node(kind, names, [result], domain=domain, **attributes)
        self._graph.node.append(node)
        return result

    def as_double(self, value: str) -> str:
        return self.op("Cast", value, to=self._onnx.TensorProto.DOUBLE)

    def columns(self, matrix: str, indices: Any) -> str:
        return self.op("Gather", matrix, np.asarray(indices, np.int64), axis=1)

    def finish(self, metadata: dict[str, str]) -> Any:
        self._onnx.helper.set_model_props(self._model, metadata)
        return self._model

    def _count_bytes(self, *values: Any) -> None:
        # A listed index takes two to five bytes.
        self._bytes += sum(
            4 * len(value) if isinstance(value, list) else getattr(value, "nbytes", 0)
            for value in values
        )
        if self._bytes >= MAX_BYTES:
            raise InputError(
                "This model is too large for ONNX, whose limit is 2 GiB. Use fewer trees."
            )

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _declared(self, name: str, dtype: Any, shape: list[Any]) -> Any:
        element = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._onnx.helper.make_tensor_value_info(name, element, shape)
