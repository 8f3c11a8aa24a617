"""`flex_attention`, and the sizes that attention keeps symbolic."""

import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
from hidet_mlir.torch import collect_statistics
from support import DEVICE, TorchCase, compile_strictly, randn
from torch.nn.attention.flex_attention import BlockMask, create_block_mask, flex_attention


class Flex(TorchCase):
    def setUp(self):
        super().setUp()
        self.q = randn(2, 70, 4, 16).transpose(1, 2)
        self.k, self.v = randn(2, 2, 70, 16), randn(2, 2, 70, 32)

    def attend(self, dynamic=False, **options):
        """Also sees that a GPU's pipeline makes one op of it."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        compiled = compile_strictly(
            flex_attention, dynamic, dump_graph_ir=folder, simulate=DEVICE == "cpu"
        )
        result = compiled(self.q, self.k, self.v, enable_gqa=True, **options)
        (tasks,) = (x.read_text() for x in folder.rglob("*_hidet-convert-graph-to-task.mlir"))
        self.assertEqual(tasks.count("htask.attention"), 1)
        self.assertNotIn("htask.matmul", tasks)
        return result

    def expect(self, visible, change=lambda scores: scores):
        k, v = (x.repeat_interleave(2, 1) for x in (self.k, self.v))
        scores = change(self.q @ k.mT / 4).masked_fill(~visible, -torch.inf)
        return scores.softmax(-1).nan_to_num() @ v

    def test_functions_that_capture_tensors(self):
        slopes, documents = randn(4), torch.arange(70, device=DEVICE) // 30

        def change(score, batch, head, query, key):
            return (score / 2).tanh() * 2 + slopes[head] * (key - query).abs() / 16

        def sees(batch, head, query, key):
            return (key < query) & (documents[query] == documents[key])

        mask = create_block_mask(sees, None, None, 70, 70, DEVICE, BLOCK_SIZE=16)
        heads, rows, columns = torch.meshgrid(
            *(torch.arange(x, device=DEVICE) for x in (4, 70, 70)), indexing="ij"
        )
        expected = self.expect(
            sees(0, 0, rows, columns), lambda x: change(x, 0, heads, rows, columns)
        )
        result = self.attend(score_mod=change, block_mask=mask)
        torch.testing.assert_close(result, expected)
        self.assertEqual(result.transpose(1, 2).is_contiguous(), True)

    def test_a_row_of_the_lowest_scores(self):
        lowest = torch.finfo(torch.float32).min
        earlier = torch.ones(70, 70, dtype=torch.bool, device=DEVICE).tril(-1)
        expected = self.expect(earlier | True, lambda x: x.where(earlier, lowest))
        result = self.attend(score_mod=lambda x, b, h, query, key: x.where(key < query, lowest))
        torch.testing.assert_close(result, expected)

    def test_blocks_without_a_function(self):
        counts = torch.tensor([[[1, 2]]], dtype=torch.int32, device=DEVICE)
        indices = torch.tensor([[[[1, 0], [0, 1]]]], dtype=torch.int32, device=DEVICE)
        mask = BlockMask.from_kv_blocks(counts, indices, BLOCK_SIZE=64, seq_lengths=(70, 70))
        is_late = torch.arange(70, device=DEVICE) >= 64
        expected = self.expect(is_late | is_late[:, None])
        torch.testing.assert_close(self.attend(block_mask=mask), expected)

    def test_symbolic_sizes(self):
        expected = self.expect(torch.tensor(True, device=DEVICE))
        torch.testing.assert_close(self.attend(dynamic=True), expected)


class Sizes(TorchCase):
    def test_three_dims_compile_once(self):
        compiled = compile_strictly(F.scaled_dot_product_attention, dynamic=True)
        before = collect_statistics()["graphs"]
        for batch, length in (3, 7), (5, 9):
            inputs = [randn(batch, length, 16) for _ in range(3)] + [randn(batch, 1, length)]
            torch.testing.assert_close(compiled(*inputs), F.scaled_dot_product_attention(*inputs))
        self.assertEqual(collect_statistics()["graphs"], before + 1)
