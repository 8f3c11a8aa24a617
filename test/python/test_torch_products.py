"""Grouped products, the experts of transformers, and distances."""

import importlib.util
import unittest

import torch
from support import DEVICE, TorchCase, compile_strictly, randn


def multiply_groups(x, weights, ends):
    parts = x.tensor_split(ends[:-1].tolist())
    return torch.cat([rows @ matrix for rows, matrix in zip(parts, weights, strict=True)])


class Products(TorchCase):
    def test_grouped_mm_serves_any_sizes_of_groups(self):
        def function(x, weights, ends):
            return torch._grouped_mm(x, weights.mT, ends)

        compiled = compile_strictly(function, dynamic=True)
        weights = randn(4, 24, 32).bfloat16()
        for offsets in ([5, 5, 30, 40], [0, 0, 0, 17]):
            x = randn(offsets[-1], 32).bfloat16()
            ends = torch.tensor(offsets, dtype=torch.int32, device=DEVICE)
            self.assert_same(compiled(x, weights, ends), multiply_groups(x, weights.mT, ends))

    def test_offsets_that_fall_are_an_error(self):
        x, weights = randn(16, 32).bfloat16(), randn(2, 32, 16).bfloat16()
        ends = torch.tensor([9, 4], dtype=torch.int32, device=DEVICE)
        with self.assertRaisesRegex(Exception, "offsets may neither fall"):
            compile_strictly(lambda x, y: torch._grouped_mm(x, y, ends))(x, weights)

    @unittest.skipUnless(importlib.util.find_spec("transformers"), "needs transformers")
    def test_the_stand_in_of_transformers_zeroes_the_rest(self):
        importlib.import_module("transformers.integrations.moe")

        def function(*given):
            return torch.ops.transformers.grouped_mm_fallback(*given)

        ends = torch.tensor([3, 3, 11], dtype=torch.int32, device=DEVICE)
        given = randn(16, 8), randn(3, 8, 5), ends
        self.assert_same(compile_strictly(function)(*given), function(*given))

    def test_cdist(self):
        def function(x, y):
            near = [torch.cdist(x[:, :5], y[:7], p) for p in (0, 1, 2, 3, float("inf"))]
            return [*near, torch.cdist(x, y)]

        x, y = randn(2, 30, 12), randn(27, 12)
        self.assert_same(compile_strictly(function)(x, y), function(x, y))
