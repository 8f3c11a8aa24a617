"""What the tests that need PyTorch share. run.py sets the variables."""

import os
import unittest

import torch
from hidet_mlir.torch import dynamo_config, fallback

DEVICE = os.environ.get("HIDET_TEST_DEVICE", "cpu")
EXHAUSTIVE = os.environ.get("HIDET_TEST_EXHAUSTIVE") == "1"

# Both sides then compute in full f32.
torch.backends.cudnn.allow_tf32 = False
FULL_F32 = {"use_tensor_core": "tf32x3"}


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
