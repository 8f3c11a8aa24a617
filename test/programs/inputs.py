"""The data of the programs' inputs."""

import math

import torch

FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


def list_edges(dtype):
    if dtype.is_floating_point:
        limits = torch.finfo(dtype)
        sizes = [0.0, 0.5, 1.0, 2.5, 20.0, 100.0, limits.tiny, limits.max, math.inf]
        return [*sizes, *(-each for each in sizes), math.nan]
    limits = torch.iinfo(dtype)
    return [0, 1, 2, limits.min, limits.min + 1, limits.max - 1, limits.max, -dtype.is_signed]


def draw(seed, dtype, shape, kind):
    """`kind` is a range of integers, the deviation of normal data, or "edges"."""
    generator = torch.Generator().manual_seed(seed)
    if isinstance(kind, range):
        return torch.randint(kind.start, kind.stop, shape, generator=generator).to(dtype)
    if kind == "edges":
        edges = torch.tensor(list_edges(dtype), dtype=dtype)
        return edges[torch.randint(len(edges), shape, generator=generator)]
    return (torch.randn(shape, generator=generator, dtype=torch.float64) * kind).to(dtype)


def spread(x, step, start):
    """The same values, at an offset in a larger tensor and with gaps between the rows."""
    base = x.new_ones([size * step + 3 for size in x.shape])
    return base[tuple(slice(start, start + size * step, step) for size in x.shape)].copy_(x)


def overlap(x, shift):
    """Two tensors of the shape of `x`, of which the second starts `shift` rows into the first."""
    base = torch.cat([x, x.flip(0)])
    shift = min(shift, len(x))
    return base[: len(x)], base[shift : shift + len(x)]
