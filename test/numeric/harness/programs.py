"""Tests whose models are written out, since they have state, regions or several functions."""

import re

import numpy as np

from .case import NumericTest
from .dtypes import BOOL, F32, I32, I64
from .graph import Dim, tensor_type

_DTYPES = {"f": F32, "i": I64, "b": BOOL}


def _expand(match):
    dims = [dim.strip() for dim in match[2].split(",") if dim.strip()]
    return tensor_type(match[1], [int(dim) if dim.isdigit() else Dim(dim, 0) for dim in dims])


def _get_dtype(array):
    return I32 if array.dtype == np.int32 else _DTYPES[array.dtype.kind]


class ProgramTest(NumericTest):
    """In a program's text, `f32[n, 4]` stands for that tensor type.

    The data are small integers, so each result is exact.
    """

    def write_program(self, text):
        path = self.folder / "program.mlir"
        path.write_text(re.sub(r"\b(f32|i64|i32|i1)\[([^]]*)\]", _expand, text))
        return path

    def _feed(self, inputs, weights):
        g = self.graph()
        for array in map(np.asarray, inputs):
            g.input(_get_dtype(array), array.shape, array)
        for array in weights:
            g.parameter(F32, array.shape, array)
        return g

    def expect(self, text, inputs, results, *flags, weights=()):
        """`results` are the outputs, and then the new values of the states.

        `text` may be the path of a model instead.
        """
        g = self._feed(inputs, weights)
        wanted = [g.known("%result", _get_dtype(y), y.shape, y) for y in map(np.asarray, results)]
        model = self.write_program(text) if isinstance(text, str) else text
        return self.check(g, wanted, *flags, model=model)

    def refuse(self, text, inputs, message):
        command = self.command(self._feed(inputs, ()), self.write_program(text))
        self.assertRegex(self.call(*command, status=(1,)), message)
