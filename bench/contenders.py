"""The two kinds of contender, which time a round of runs alike: PyTorch and `hidet-run`."""

import math
from pathlib import Path

import numpy as np
import torch
from rounds import PacedRun
from safetensors.torch import save_file
from workloads import Function, Workload

# Cold weights take turns among copies that together are this many times the size of L2,
# as they do in `hidet-run --cold-weights`.
L2_MULTIPLE = 3


def argument_lists(workload: Workload) -> list[list[torch.Tensor]]:
    """The tensors for successive runs of a peer, to be gone through in a cycle."""
    weights = list(workload.weights.values())
    if not workload.is_cold:
        return [workload.inputs + weights]
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    copies = math.ceil(L2_MULTIPLE * cache_bytes / sum(w.nbytes for w in weights))
    return [workload.inputs + [w.clone() for w in weights] for _ in range(copies)]


class Peer:
    """`number` calls of a PyTorch function, back to back in one CUDA graph."""

    def __init__(self, function: Function, arguments: list[list[torch.Tensor]], number: int):
        self.number = number
        # The graph holds bare addresses, of these and of what the function has captured.
        self.function, self.arguments = function, arguments
        self.graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            # Handles, workspaces and compiled code must exist before the capture.
            function(*arguments[0])
            self.output = function(*arguments[0])
        with torch.cuda.graph(self.graph, stream=stream):
            for i in range(number):
                function(*arguments[i % len(arguments)])

    def output_rows(self, rows: list[int]) -> torch.Tensor:
        return self.output[rows]

    def time_round(self) -> float:
        """The microseconds per run."""
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        self.graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000 / self.number


def write_workload(workload: Workload, folder: Path) -> list[str]:
    """Writes the model and its data, and returns the arguments that name them to `hidet-run`."""
    if isinstance(workload.model, bytes):
        (model := folder / "model.onnx").write_bytes(workload.model)
    else:
        (model := folder / "model.mlir").write_text(workload.model)
    arguments = [str(model)]
    for position, tensor in enumerate(workload.inputs):
        host, path = tensor.cpu(), folder / f"input_{position}.npy"
        is_bf16 = host.dtype == torch.bfloat16
        np.save(path, host.view(torch.int16).numpy().view("V2") if is_bf16 else host.numpy())
        arguments.append(f"--input={position}={path}")
    if workload.weights:
        path = folder / "weights.safetensors"
        save_file({name: weight.cpu() for name, weight in workload.weights.items()}, str(path))
        arguments.append(f"--weights={path}")
    return arguments + workload.flags + ["--cold-weights"] * workload.is_cold


class HidetRun(PacedRun):
    def __init__(self, command: list[str], folder: Path, number: int, timeout: float):
        super().__init__([*command, "--device=cuda"], folder, number, timeout)

    def output_rows(self, rows: list[int]) -> torch.Tensor:
        return torch.from_numpy(np.load(self.folder / "output_0.npy", mmap_mode="r")[rows]).cuda()
