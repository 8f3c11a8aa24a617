"""Each move takes a tensor, and adds one op on it with random attributes and further operands."""

from bounds import require
from draft import MAX_ELEMENTS, broadcasts_to, count, is_one, is_static, product, same_dims
from harness.attention_op import Cache
from harness.dtypes import BOOL, F32
from harness.elementwise import OPS
from harness.graph import Dim, broadcast_shapes
from harness.windows import Axis

COMMON = ("add", "add", "add", "sub", "mul", "mul", "div", "max", "relu", "neg", "where")


def any_axis(d, x):
    require(x.shape)
    return d.randrange(len(x.shape))


def last_or_any_axis(d, x):
    return any_axis(d, x) if not x.shape or d.chance(0.5) else len(x.shape) - 1


def with_dim(shape, axis, dim):
    return (*shape[:axis], dim, *shape[axis + 1 :])


def as_float(d, x):
    return x if x.dtype.is_float else d.cast(x, d.choice([t for t in d.types if t.is_float]))


def with_rank(d, x, rank):
    """Joins leading dims, or splits and adds some."""
    shape = list(x.shape)
    while len(shape) > rank:
        shape[:2] = [product(shape[:2])]
    while len(shape) < rank:
        split = split_dim(d, shape) if shape else shape
        shape = split if len(split) > len(shape) and 1 not in split else [1, *shape]
    return x if len(shape) == len(x.shape) else d.reshape(x, tuple(shape))


def elementwise(d, x):
    names = COMMON if d.chance(0.5) else OPS
    name = d.choice([name for name in names if x.dtype in OPS[name].dtypes])
    if name in ("sqrt", "rsqrt", "log", "log1p", "acosh") and d.chance(0.8):
        x = d.elementwise("add", d.elementwise("abs", x), d.scalar(x.dtype, 1))
    operands = [x, *(d.partner(x) for _ in range(OPS[name].arity - 1 - (name == "where")))]
    if d.chance(0.3):
        d.shuffle(operands)
    if name == "where":
        operands.insert(0, d.partner(x, BOOL))
    shape = broadcast_shapes(*(each.shape for each in operands))
    require(all(broadcasts_to(each.shape, shape) for each in operands))
    has_alpha = name in ("leaky_relu", "elu") and d.chance(0.5)
    return d.elementwise(name, *operands, **({"alpha": 0.25} if has_alpha else {}))


def cast(d, x):
    return d.cast(x, d.choice(d.types))


def split_dim(d, shape):
    axis = d.randrange(len(shape))
    dim = shape[axis]
    pairs = [[n, dim // n] for n in range(2, 65) if is_static(dim) and n < dim and dim % n == 0]
    pair = d.choice(pairs) if pairs else d.factors.get(str(dim))
    return [*shape[:axis], *d.sample(pair, 2), *shape[axis + 1 :]] if pair else shape


def reshape(d, x):
    shape = list(x.shape)
    for _ in range(d.choice((1, 1, 2, 3))):
        kind, axis = d.random(), d.randint(0, max(len(shape) - 2, 0))
        if kind < 0.35 and shape:
            shape = split_dim(d, shape)
        elif kind < 0.7:
            shape[axis : axis + 2] = [product(shape[axis : axis + 2])]
        elif kind < 0.8:
            shape.insert(d.randint(0, len(shape)), 1)
        elif kind < 0.9:
            shape = [dim for dim in shape if not is_one(dim)]
        else:
            d.shuffle(shape)
    return d.reshape(x, tuple(shape))


def transpose(d, x):
    require(len(x.shape) > 1)
    order = list(range(len(x.shape)))
    return d.transpose(x, d.sample(order, len(order)) if d.chance(0.6) else swapped(order))


def swapped(items):
    return [*items[:-2], items[-1], items[-2]]


def broadcast(d, x):
    shape = list(x.shape)
    if d.chance(0.6):
        shape.insert(d.randint(0, len(shape)), 1)
        x = d.reshape(x, tuple(shape))
    shape = [d.dim(8) if is_one(dim) else dim for dim in shape]
    return d.broadcast(x, (*d.shape(d.randint(0, 1), 4), *shape))


def slice_range(d, dim):
    """A start, a size and a step."""
    if not dim or d.chance(0.45):
        return (dim - 1, dim, -1) if d.chance(0.1) and dim else (0, dim, 1)
    if not is_static(dim) and d.chance(0.6):
        cut = d.randint(1, min(int(dim), 3))
        half = Dim(f"(({dim} + 1) floordiv 2)", (int(dim) + 1) // 2)
        ranges = [(cut, dim - cut, 1), (0, dim - cut, 1), (dim - cut, cut, 1)]
        return d.choice([*ranges, (0, half, 2), (dim - 1, half, -2)])
    step = d.choice((1, 1, 1, 1, 2, 3, -1, -2))
    start = d.choice((0, int(dim) // 2, d.randrange(dim)))
    room = len(range(start, dim if step > 0 else -1, step))
    return start, d.choice((room, room, d.randint(not d.has_empty_dims, room))), step


def slice_(d, x):
    require(x.shape)
    return d.slice(x, *map(list, zip(*(slice_range(d, dim) for dim in x.shape), strict=True)))


def concat(d, x):
    axis, parts = any_axis(d, x), [x]
    others = with_dim(x.shape, axis, 1)
    known = [
        y
        for y in d.positions
        if y.dtype is x.dtype
        and len(y.shape) == len(others)
        and same_dims(with_dim(y.shape, axis, 1), others)
    ]
    for _ in range(d.choice((0, 1, 1, 1, 2, 4))):
        new = d.chance(0.5) and d.operand(x.dtype, with_dim(x.shape, axis, d.dim(40)))
        parts.insert(d.randint(0, len(parts)), new or d.choice(known))
    return d.concat(parts, axis)


def pad(d, x):
    require(x.shape)
    mode = d.choice(("constant", "constant", "reflect", "edge", "wrap"))

    def amount(dim):
        if d.chance(0.55) or (mode != "constant" and not dim):
            return 0
        if dim > 2 and d.chance(0.2):
            return -1
        return d.symbol(d.choice((1, 1, 2, 3, 8)))

    before, after = ([amount(dim) for dim in x.shape] for _ in range(2))
    has_value = mode == "constant" and d.chance(0.5)
    value = (d.scalar(x.dtype) if d.chance(0.7) else d.operand(x.dtype, ())) if has_value else None
    return d.pad(mode, x, before, after, value)


def position(d, x):
    """Combines `x` with a tensor that follows from its shape."""
    require(x.dtype is not BOOL)
    if x.shape and d.chance(0.7):
        shape = x.shape if d.chance(0.6) else x.shape[-1:]
        other = d.iota(x.dtype, shape, d.randrange(len(shape)))
    else:
        other = d.evaluate(x.dtype, (), [product(x.shape[-2:]) + d.randint(1, 3)])
    return d.elementwise(d.choice(("add", "mul", "less", "greater_equal")), x, other)


def matmul(d, x, weight=0.5):
    require(x.shape and x.dtype is not BOOL)
    is_left, is_transposed = d.chance(0.75), len(x.shape) > 1 and d.chance(0.25)
    depth = x.shape[-1 if len(x.shape) == 1 or is_left != is_transposed else -2]
    largest = max(count(x.shape) // max(int(depth), 1), int(depth))
    shape = [depth, d.dim(MAX_ELEMENTS // 2 // largest)]
    is_other_transposed = d.chance(0.4)
    if d.chance(0.07):
        shape, is_other_transposed = [depth], False
    else:
        shape = shape if is_left != is_other_transposed else shape[::-1]
        if d.chance(0.4):
            shape[:0] = d.narrower(x.shape[:-2]) if len(x.shape) > 2 else d.shape(1, 3)
    operands = [(x, is_transposed), (d.operand(x.dtype, shape, weight), is_other_transposed)]
    (a, transpose_a), (b, transpose_b) = operands if is_left else operands[::-1]
    mma = d.choice(("tf32", "simt", "tf32x3")) if x.dtype.is_float and d.chance(0.15) else None
    return d.matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b, mma=mma)


def reduce(d, x):
    kinds = ["max", "min"]
    kinds += ["sum", "sum", "mean", "product", "arg_max", "arg_min"] * (x.dtype is not BOOL)
    kind = d.choice(kinds + ["variance"] * x.dtype.is_float)
    axes = sorted({last_or_any_axis(d, x) for _ in range(d.choice((1, 1, 1, 2, 3)))})
    options = {"keep_dims": d.chance(0.5)}
    if kind.startswith("arg"):
        require(all(x.shape[axis] for axis in axes))
        options["last_index"] = d.chance(0.3)
    if kind == "variance":
        options["correction"] = d.randint(0, 1)
    return d.reduce(kind, x, axes, **options)


def cumsum(d, x):
    require(x.dtype is not BOOL)
    return d.cumsum(x, any_axis(d, x), exclusive=d.chance(0.3), reverse=d.chance(0.3))


def softmax(d, x):
    return d.softmax(as_float(d, x), last_or_any_axis(d, x), log=d.chance(0.3))


def norm(d, x):
    x, axis = as_float(d, x), last_or_any_axis(d, x)
    name = d.choice(("layer_norm", "rms_norm"))

    def weight():
        return d.operand(x.dtype, x.shape[axis:] if d.chance(0.7) else d.narrower(x.shape), 0.7)

    bias = weight() if name == "layer_norm" and d.chance(0.6) else None
    return d.norm(name, x, axis, weight(), bias, epsilon=d.choice((1e-5, 1e-5, 0.25)))


def top_k(d, x):
    axis = last_or_any_axis(d, x)
    require(x.dtype is not BOOL and (is_static(x.shape[axis]) or x.shape[axis] < 300))
    k = d.randint(0 if d.has_empty_dims else min(int(x.shape[axis]), 1), min(int(x.shape[axis]), 9))
    positions = d.top_k(x, axis, k, smallest=d.chance(0.4))
    return d.gather_elements(x, positions, axis) if d.chance(0.6) else positions


def element_indices(d, x, axis):
    shape = [
        d.randint(1, dim) if is_static(dim) and dim and d.chance(0.2) else dim for dim in x.shape
    ]
    return d.indices(with_dim(shape, axis, d.dim(9)), [x.shape[axis]])


def gather(d, x):
    axis, kind = any_axis(d, x), d.random()
    if kind < 0.5:
        indices = d.indices(d.shape(d.choice((0, 1, 1, 2)), 40), [x.shape[axis]])
        return d.gather(x, indices, axis)
    if kind < 0.75:
        return d.gather_elements(x, element_indices(d, x, axis), axis)
    dims = x.shape[axis : d.randint(axis + 1, len(x.shape))]
    shape = (*x.shape[:axis], *d.shape(d.randint(0, 2), 12), len(dims))
    return d.gather_nd(x, d.indices(shape, dims), axis)


def scatter(d, x):
    axis = min(any_axis(d, x), any_axis(d, x))
    reduction = d.choice(["", "", "min", "max"] + ["sum", "sum", "product"] * (x.dtype is not BOOL))
    if d.chance(0.5):
        indices = element_indices(d, x, axis)
        require(count(indices.shape) < 500)
        return d.scatter(reduction, x, indices, d.operand(x.dtype, indices.shape), axis)
    rows, dims = d.shape(d.choice((0, 1, 1, 2)), 72), x.shape[: axis + 1]
    updates = d.operand(x.dtype, (*rows, *x.shape[axis + 1 :]))
    return d.scatter(reduction, x, d.indices((*rows, len(dims)), dims), updates)


def as_image(d, x):
    """`x` channels-last; it may be taken to have been channels-first."""
    x = with_rank(d, x, min(max(len(x.shape), d.choice((3, 4, 4))), 5))
    if d.chance(0.3):
        x = d.transpose(x, [0, *range(2, len(x.shape)), 1])
    require(x.dtype is not BOOL and all(x.shape[1:-1]) and count(x.shape) < 8000)
    require(max(x.shape[1:-1]) < 300)
    return x


def window(d, x, is_pool=False, transposed=False):
    axes = []
    for size in x.shape[1:-1]:
        taps = d.choice((1, 2, 3, 3, 5) if len(x.shape) < 5 else (1, 2))
        stride, dilation = d.choice((1, 1, 2, 3)), d.choice((1, 1, 1, 2))
        # A pool's window must not lie in the padding alone.
        most = (taps - 1) * (dilation == 1) if is_pool else taps
        pads = (taps // 2,) * 2 if most and d.chance(0.5) else d.choices(range(most + 1), k=2)
        axis = Axis(taps, stride, dilation, *pads)
        axes.append(axis if axis.result_size(int(size), transposed) > 0 else Axis(1))
    return axes


def conv(d, x, weight=0.7):
    x, transposed = as_image(d, x), d.chance(0.2)
    channels = x.shape[-1]
    require(is_static(channels) and 0 < channels < 140)
    divisors = [n for n in (2, 3, 4, channels, channels) if channels % n == 0]
    groups, axes = d.choice(divisors) if d.chance(0.4) else 1, window(d, x, transposed=transposed)
    outputs = groups * max(d.size(40) if groups == 1 else d.choice((1, 1, 2, 8)), 1)
    filters = d.operand(x.dtype, (outputs, *(a.taps for a in axes), channels // groups), weight)
    return d.conv(x, filters, axes, groups=groups, transposed=transposed)


def pool(d, x):
    x = as_image(d, x)
    kind = d.choice(["max", "max", "arg_max", "sum"] + ["mean", "mean"] * x.dtype.is_float)
    options = {"ceil_mode": d.chance(0.3), "count_padding": kind == "mean" and d.chance(0.5)}
    return d.pool(kind, x, window(d, x, is_pool=True), **options)


def attention(d, x):
    q = with_rank(d, as_float(d, x), 4)
    batch, heads, queries, depth = q.shape
    require(heads and 0 < depth < 300 and count(q.shape[:3]) < 600)
    groups = d.choice([heads, *(n for n in (1, 2) if is_static(heads) and heads % n == 0)])
    options = {"scale": d.choice((1, 0.5, -0.5)) / int(depth) ** 0.5, "causal": d.chance(0.4)}
    keys = queries + d.randint(1, 70) if options["causal"] else d.dim(140)
    keys = queries if d.chance(0.3) else keys
    width = depth if d.chance(0.7) else max(d.size(72), 1)
    if is_static(depth) and batch and queries and d.chance(0.15):
        keys, lengths = queries, [d.randint(0, 40) for _ in range(batch + 1)]
        options["cache"] = Cache(int(queries) + 41, lengths, d.sample(range(batch + 1), int(batch)))
        require(is_static(batch, groups))
    elif d.chance(0.5):
        dtype = d.choice((BOOL, BOOL, q.dtype, F32))
        options["mask"] = d.operand(dtype, d.narrower((batch, heads, queries, keys)))
        options["fill"] = d.choice((None, -1e4, -2.0)) if dtype is BOOL else None
    require(keys)
    k, v = (d.operand(q.dtype, (batch, groups, keys, last)) for last in (depth, width))
    return d.attention(q, k, v, **options)


# Each with its weight.
MOVES = {
    elementwise: 34,
    cast: 7,
    reshape: 11,
    transpose: 11,
    broadcast: 3,
    slice_: 7,
    concat: 4,
    pad: 3,
    position: 2,
    matmul: 7,
    reduce: 6,
    cumsum: 1,
    softmax: 1.5,
    norm: 2,
    top_k: 1,
    gather: 3,
    scatter: 2,
    conv: 3,
    pool: 2.5,
    attention: 1.5,
}
