"""What the tests that need PyTorch share. run.py sets the variables."""

import math
import os
import re
import tempfile
import unittest
from pathlib import Path

import torch
from hidet_mlir.torch import dynamo_config, fallback

DEVICE = os.environ.get("HIDET_TEST_DEVICE", "cpu")
EXHAUSTIVE = os.environ.get("HIDET_TEST_EXHAUSTIVE") == "1"

# Both sides then compute in full f32.
torch.backends.cudnn.allow_tf32 = False
FULL_F32 = {"use_tensor_core": "tf32x3"}
# Each test makes its own traces, whatever has run before.
torch._functorch.config.enable_autograd_cache = False


def randn(*shape, **kwargs):
    return torch.randn(*shape, device=DEVICE, **kwargs)


def compile_strictly(function, dynamic=False, **options):
    options = {"strict": True, **FULL_F32, **options}
    return torch.compile(
        function, backend="hidet_mlir", fullgraph=True, dynamic=dynamic, options=options
    )


class TorchCase(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.compiler.reset()
        fallback._warned.clear()
        self.enterContext(torch.no_grad())
        self.addCleanup(dynamo_config.reset)

    if not hasattr(unittest.TestCase, "enterContext"):  # Python 3.10

        def enterContext(self, manager):
            self.addCleanup(manager.__exit__, None, None, None)
            return manager.__enter__()

    def assert_same(self, actual, expected):
        """Within PyTorch's own tolerance for the type, and with the same strides."""
        torch.testing.assert_close(actual, expected, equal_nan=True, check_stride=True)


class Plans:
    """Compiles a function strictly, and reads the plans of its graphs."""

    def __init__(self, case, function, dynamic=False, **options):
        self._folder = Path(case.enterContext(tempfile.TemporaryDirectory()))
        self.compiled = compile_strictly(function, dynamic, dump_graph_ir=self._folder, **options)

    def read(self):
        texts = (x.read_text() for x in self._folder.rglob("*_hidet-enumerate-candidates.mlir"))
        return [text[text.index("hplan.entry") :] for text in texts]

    def count(self, op):
        return sum(len(re.findall(rf"hplan\.{op}\b", text)) for text in self.read())

    def find_largest_buffer(self):
        """The elements of what a run allocates or copies, with each symbol as 1."""
        shapes = re.findall(r"hplan\.(?:alloc|copy).*?\[(.*?)\]", "".join(self.read()))
        dims = ([int(x) for x in each.split(", ") if x.isdigit()] for each in shapes)
        return max(map(math.prod, dims), default=0)
