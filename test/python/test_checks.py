"""Checks of indices and divisors in the graph API."""

import hidet_mlir as hm
import numpy as np
from hidet_mlir import ops
from test_calls import OnnxCase
from test_graph import DEVICE, build


class Checks(OnnxCase):
    def test_a_weight_is_checked_at_each_load(self):
        x, w = hm.symbol([300], "int64"), hm.constant(np.arange(300), "w")
        result = ops.where(w > 0, x // w, 0)
        values, path = np.full(300, 600), self.folder / "m.hidet"
        expected = np.where(np.arange(300), 600 // np.arange(300).clip(1), 0)
        with self.assertRaisesRegex(hm.Error, "an integer by 0, at element 0"):
            build(result)(values)
        unchecked = build(result, check_indices=False)
        np.testing.assert_array_equal(unchecked(values), expected)
        unchecked.save(path)
        np.testing.assert_array_equal(hm.load(path, DEVICE, check_indices=False)(values), expected)
        with self.assertRaisesRegex(hm.Error, "an integer by 0"):
            hm.load(path, DEVICE)(values)

    def test_nothing_may_be_divided_by_zero(self):
        x, count = hm.symbol(["n"], "int64"), hm.symbol([], "int64")
        model = hm.trace_from((x // count).sum(), [x, count]).build(DEVICE)
        self.assertEqual(model(np.arange(0), np.int64(0)), 0)
        self.assertEqual(model(np.arange(5), np.int64(2)), 4)
        with self.assertRaisesRegex(hm.Error, "an integer by 0"):
            model(np.arange(5), np.int64(0))
