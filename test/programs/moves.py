"""The statements that programs are made of.

In a template, `x` is a tensor, and `Blanks` fills in the other letters to suit it. After `~` comes
the magnitude of the terms, if the result may be off: see `Statement.size`. `~~` says that eager
mode rounds midway. `~ 0` also marks the ops that may give either zero, as max(0, -0) may.
"""

import functools

import torch
from draft import ANY, NUMBERS, Draft, Rejected, Variable, require
from inputs import FLOATS, INTEGERS
from program import NAME, evaluate

MOVES = {}


def move(weight):
    def register(function):
        MOVES[function] = weight
        return function

    return register


class Blanks(dict):
    def __init__(self, draft, x, tame):
        super().__init__(x=x)
        self.draft, self.tame = draft, tame

    def __missing__(self, key):
        d, x = self.draft, self["x"]
        makers = {
            # Tensors that broadcast to `x`: of any type, of its type, and a mask.
            "y": lambda: d.pick_like(x, ANY, self.tame),
            "zw": lambda: d.pick_like(x, [x.dtype], self.tame),
            "m": lambda: d.pick_like(x, [torch.bool]),
            # A tensor of its shape and type.
            "e": lambda: d.input(x.dtype, x.shape, tame=self.tame),
            # Any scalars; moderate ones; positive ones; small counts; arithmetic on sizes.
            "st": lambda: d.scalar(x.dtype),
            # Eager mode holds an exponent or a divisor in f32 or in f64, as the loop happens to be.
            "u": lambda: d.scalar(x.dtype, within_f32=True),
            "ab": lambda: f"({d.choice([0, 1, -1, 2, 3, 0.1, -0.7, 1 / 64, 1000])})",
            "p": lambda: d.choice([0.1, 0.3, 0.5, 1, 1.7, 2, 3]),
            "kl": lambda: d.randint(1, 3),
            "n": d.size,
            # Axes; positions of either sign; a flag; a type.
            "dc": lambda: d.randrange(-x.rank, x.rank) if x.rank else 0,
            "ij": lambda: d.randint(-3, 3),
            "f": lambda: d.chance(0.5),
            "T": lambda: d.choice(ANY),
            "r": lambda: repr(d.choice(["none", "mean", "sum"])),
        }
        self[key] = next(make for keys, make in makers.items() if key in keys)()
        return self[key]


def add_line(d, line):
    text, mark, size = line.partition("~")
    d.add(text.strip(), size.strip("~ ") if mark else None, rounds_midway=size.startswith("~"))


def choose_line(d, lines):
    return d.choice(lines.strip().splitlines())


def templates(weight, lines, dtypes=ANY, tame=False, **choice):
    @move(weight)
    def fill(d):
        x = d.pick(dtypes, tame=tame, **choice)
        add_line(d, choose_line(d, lines).format_map(Blanks(d, x, tame)))


templates(
    10,
    """
    {x} + {y}
    {x} - {y}
    {x} * {y}
    {x} / {y} ~ 0
    {x} + {s}
    {x} - {s}
    {s} - {x}
    {x} * {s}
    {x} / {u} ~ 0
    {s} / {x} ~~ 0
    -{x}
    {x}.abs()
    {x}.sign() ~ 0
    {x}.sgn() ~ 0
    {x}.square()
    {x}.floor()
    {x}.ceil()
    {x}.round()
    {x}.trunc()
    {x}.frac() ~ 0
    {x}.relu() ~ 0
    torch.maximum({x}, {y}) ~ 0
    torch.minimum({x}, {y}) ~ 0
    {x}.clamp({z}, {w}) ~ 0
    {x}.clamp(min={y}) ~ 0
    torch.where({m}, {x}, {y})
    torch.heaviside({x}, {z})
    {x} < {y}
    {x} == {y}
    {x} >= {y}
    {x} & {y}
    {x} | {y}
    {x} ^ {y}
    {x}.bitwise_not()
    {x}.logical_not()
    torch.logical_and({x}, {y})
    torch.logical_xor({x}, {y})
    {x}.isnan()
    {x}.isfinite()
    {x}.isneginf()
    torch.isin({x}, {z})
    """,
)

templates(
    12,
    """
    {x}.clamp({s}, {t}) ~ 0
    {x}.clamp(min={s}) ~ 0
    {x}.clamp_max({s}) ~ 0
    {x}.clamp_min({s}) ~ 0
    F.hardtanh({x}, {s}, {t}) ~ 0
    F.relu6({x}) ~ 0
    F.threshold({x}, {s}, {t})
    F.hardshrink({x}, {s}) ~ 0
    F.softshrink({x}, {p}) ~~ {p}
    F.leaky_relu({x}, {s}) ~ 0
    {x} < {s}
    {x} <= {s}
    {x} > {s}
    {x} >= {s}
    {x} == {s}
    {x} != {s}
    {x} & {s}
    {x} | {s}
    {x} ^ {s}
    torch.where({m}, {x}, {s})
    torch.where({m}, {s}, {t})
    {x}.masked_fill({m}, {s})
    torch.full_like({x}, {s})
    {x}.new_full((2, {k}), {s})
    F.pad({x}, ({i}, {j}), value={s})
    {x}.nan_to_num({s}, {t})
    {x}.nan_to_num()
    torch.isin({x}, {s})
    {x} ** {u} ~ 0
    {x} ** {k} ~~ 0
    {s} ** {x} ~ 0
    torch.add({x}, {z}, alpha={s}) ~ {x}.abs() + ({z} * {s}).abs()
    torch.sub({x}, {s}, alpha={k}) ~ {x}.abs() + abs({s} * {k})
    """,
)

templates(
    6,
    "".join(
        f"{{x}}.{name}() ~ 0\n"
        for name in """
            exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos atan
            sinh cosh tanh asinh acosh atanh erf erfc sigmoid deg2rad rad2deg
        """.split()
    )
    + """{x} ** {y} ~ 0
    {x}.sinc() ~ 1
    {x}.logit({p} / 10) ~ 1
    torch.xlogy({x}, {y}) ~ 0
    torch.special.xlog1py({x}, {y}) ~ 0
    torch.special.entr({x}) ~ 0
    torch.logaddexp({x}, {z}) ~ 1
    torch.logaddexp2({x}, {z}) ~ 1
    """,
)

# At the infinities, eager mode's own kernels for these disagree.
templates(
    6,
    """
    F.gelu({x}) ~ {x}.abs()
    F.gelu({x}, approximate="tanh") ~ {x}.abs()
    F.silu({x}) ~ 0
    F.mish({x}) ~ 0
    F.elu({x}, {a}) ~ 0
    F.selu({x}) ~ 0
    F.celu({x}, {p}) ~ 0
    F.softplus({x}, {p}, {k}) ~ 1
    F.logsigmoid({x}) ~ 0
    F.hardswish({x}) ~ {x}.abs()
    F.hardsigmoid({x}) ~ 1
    F.softsign({x}) ~~ 0
    F.glu({x}, {d}) ~ 0
    F.prelu({x}, {x}.new_full([1], {a})) ~ 0
    torch.addcmul({x}, {z}, {w}, value={a}) ~ {x}.abs() + ({z} * {w} * {a}).abs()
    torch.addcdiv({x}, {z}, {w}, value={a}) ~ {x}.abs() + ({z} / {w} * {a}).abs()
    torch.lerp({x}, {z}, {a}) ~ ({x}.abs() + {z}.abs()) * (1 + abs({a}))
    torch.lerp({x}, {z}, {w}) ~ ({x}.abs() + {z}.abs()) * (1 + {w}.abs())
    F.mse_loss({x}, {e}, reduction={r}) ~~ 0
    F.smooth_l1_loss({x}, {e}, reduction={r}, beta={p}) ~~ 0
    F.huber_loss({x}, {e}, reduction={r}, delta={p}) ~~ 0
    """,
    FLOATS,
    tame=True,
)

templates(
    6,
    """
    {x}.sum() ~ {x}.abs().sum()
    {x}.sum({d}, {f}) ~ {x}.abs().sum({d}, {f})
    {x}.nansum({d}) ~ {x}.abs().nansum({d})
    {x}.mean({d}, {f}) ~ {x}.abs().sum({d}, {f})
    {x}.amax({d}, {f}) ~ 0
    {x}.min() ~ 0
    {x}.max({d}).values ~ 0
    {x}.min({d}, {f}).indices
    {x}.aminmax(dim={d}).min ~ 0
    {x}.argmax({d})
    {x}.argmin()
    {x}.any({d})
    {x}.all()
    {x}.count_nonzero({d})
    {x}.topk({k}, {d}, {f}).values ~ 0
    {x}.softmax({d}) ~ {x}.softmax({d}) * (1 - {x}.log_softmax({d})).nan_to_num(0, 0)
    {x}.log_softmax({d}) ~~ 1
    {x}.logsumexp({d}) ~~ 1
    """,
)

templates(
    4,
    """
    {x}.mean() ~ {x}.abs().mean()
    {x}.cumsum({d}) ~~ {x}.abs().cumsum({d})
    {x}.sum({d}, dtype=torch.float64) ~ {x}.abs().sum({d})
    {x}.var({d}, correction={k} - 1) ~ ({x} * {x}).mean({d})
    {x}.std({d}) ~ {x}.abs().mean({d})
    torch.var_mean({x}, {d})[1] ~ {x}.abs().mean({d})
    torch.linalg.vector_norm({x}, {k}, {d}) ~ 0
    {x}.norm() ~ 0
    F.normalize({x}, dim={d}) ~~ 0
    F.cosine_similarity({x}, {e}, {d}) ~~ 1
    {x}.trace() ~~ {x}.abs().trace()
    {x}.clamp(-2, 2).prod({d}) ~~ {x}.clamp(-2, 2).prod({d}).abs() * {x}.size({d})
    ({x} - {x}.mean({d}, True)).square().mean({d}) ~~ {x}.square().mean({d})
    {x} * ({x}.square().mean(-1, True) + {p}).rsqrt() ~~ 0
    {x}.renorm({k}, {d}, {p}) ~~ 0
    """,
    tame=True,
)

templates(
    12,
    """
    {x}.transpose({d}, {c})
    {x}.movedim({d}, {c})
    {x}.unsqueeze({d})
    {x}.squeeze({d})
    {x}.flatten()
    {x}.reshape({k}, -1)
    {x}.view(-1, {x}.size({d}))
    {x}[None].expand({k}, *{x}.shape)
    {x}[{i}]
    {x}[..., {i}]
    {x}[{i}:]
    {x}[..., {i}:{j}]
    {x}[..., {k} - 1 :: {l}]
    {x}[{n} :]
    {x}[..., : {n}]
    {x}.narrow({d}, {i}, {k})
    {x}.split({k}, {d})[-1]
    {x}.chunk({k}, {d})[0]
    {x}.diagonal({i}, {d}, {c})
    {x}.unfold({d}, {k}, {l})
    {x}.detach()
    {x}.data
    {x}.unbind({d})[-1]
    {x}.rot90({k}, ({d}, {c}))
    {x}.slice_scatter({x}.narrow({d}, 0, 1), {d}, -1)
    {x}.select_scatter({x}.select({d}, 0), {d}, -1)
    {x}.diagonal_scatter({x}.diagonal({i}).flip(0), {i})
    {x}.contiguous()
    {x}.clone()
    {x}.flip({d})
    {x}.roll({i}, {d})
    {x}.roll({n})
    {x}.tril({i})
    {x}.triu({n})
    {x}.repeat_interleave({k}, {d})
    {x}.tile({k}, {l})
    torch.cat([{x}, {e}, {x}], {d})
    torch.cat([{x}.flatten(), {y}.flatten()])
    torch.stack([{x}, {e}], {d})
    torch.diag_embed({x}, {i})
    F.pad({x}, ({i}, {j}), mode="reflect")
    F.pad({x}, ({i}, {j}), mode="replicate")
    F.pad({x}, ({k}, {l}), mode="circular")
    F.pixel_shuffle({x}, 2)
    """,
)

templates(
    6,
    """
    {x} + {n}
    {x} * {n}
    {x} > {n}
    {x}.new_ones(abs({n}) % 50)
    {x}.new_ones(max({n}, 0), 2).sum(0)
    {x}.new_full([2], {n})
    torch.arange({n}, 40, {k}, device=device)
    torch.arange(9, {n}, -{k}, device=device)
    torch.arange({i}, 9, {p}, device=device) ~ 9
    torch.linspace({a}, {b}, {x}.size({d}), device=device) ~ abs({a}) + abs({b})
    torch.eye({x}.size({d}), {k}, dtype={T}, device=device)
    F.pad({x}, ({n} % 3, {n} % -2))
    """,
)

# What PyTorch runs between our pieces.
templates(
    4,
    """
    {x}.sort(dim={d}, stable=True).indices
    {x}.cummax({d}).values
    torch.atan2({x}, {y}) ~ 0
    torch.copysign({x}, {x}.new_tensor(-1))
    {x}.unique()
    (torch._dynamo.graph_break(), {x})[1]
    """,
)


@move(4)
def cast(d):
    x, dtype = d.pick(), d.choice(ANY)
    if x.dtype in FLOATS and dtype in INTEGERS:
        # C++ leaves the result open where the type cannot hold it.
        limits = torch.iinfo(dtype)
        require(x.holds(lambda x: (x.double() >= limits.min / 2) & (x.double() < limits.max / 2)))
    # Some releases round twice from f64 to 16 bits, by way of f32.
    d.add(f"{x}.to({dtype})", "0" if x.dtype == torch.float64 else None)


@move(4)
def divide(d):
    x = d.pick(NUMBERS, tame=d.chance(0.7))
    line = """
        {0} // {1} ~ 0
        {0} % {1} ~ 0
        torch.fmod({0}, {1}) ~ 0
        torch.div({0}, {1}, rounding_mode="floor") ~ 0
        torch.div({0}, {1}, rounding_mode="trunc") ~~ 1
    """
    y = d.scalar(x.dtype, True) if d.chance(0.5) else d.pick_like(x, NUMBERS, tame=True)
    # The least integer over -1 traps in eager mode, whose remainders of huge quotients are NaN.
    require(x.is_tame() or (x.dtype.itemsize < 4 and x.dtype in INTEGERS))
    add_line(d, choose_line(d, line).format(x, y))


@move(10)
def update(d):
    lines = """
        {x}.add_({y})
        {x}.mul_({z})
        {x}.sub_({s})
        {x}.mul_({s})
        {x}.copy_({z})
        {x}.copy_({m})
        {x}.fill_({s})
        {x}.zero_()
        {x}.neg_()
        {x}.clamp_({s}, {t}) ~ 0
        {x}.masked_fill_({m}, {s})
        {x}.tanh_() ~ 0
        {x}.addcmul_({z}, {w}, value={k}) ~ {x}.abs() + ({z} * {w} * {k}).abs()
        {x}.add_({z}, alpha={k}) ~ {x}.abs() + ({z} * {k}).abs()
        {x}.tril_({i})
        {x}[{i}].fill_({s})
        {x}[..., {i}:].add_({k})
        {x}[:: {k}].mul_({i})
        {x}.transpose({d}, {c})[{i}].zero_()
        {x}.diagonal().add_(1)
        {x}.fill_diagonal_({k})
        {x}.__setitem__({m}.expand_as({x}), {s}) or {x}
        torch.add({e}, {z}, out={x})
    """
    x = d.pick()
    blanks = Blanks(d, x, tame=False)
    line = choose_line(d, lines).format_map(blanks)
    # What an op leaves in memory that it writes twice, or reads as it writes, is unspecified.
    require(x.holds(is_free_of_overlap))
    others = [y for key, y in blanks.items() if key in "yzwme"]
    require(not any(map(x.shares_memory, others)))
    add_line(d, line)


def is_free_of_overlap(x):
    places = torch.arange(x.untyped_storage().nbytes()).as_strided(x.shape, x.stride())
    return places.unique().numel() == x.numel()


@move(5)
def index(d):
    x = d.pick(ranks=(1, 2, 3))
    axis = d.randrange(x.rank)
    least = min(x.shape[axis])
    require(least > 0)
    kind = range(-least - 1, least + 1) if d.chance(0.2) else range(least)
    shape = [*x.shape[:axis], d.dim(), *x.shape[axis + 1 :]]
    row = d.input(torch.int64, [shape[axis]], kind)
    make = functools.partial(d.input, shape=shape)
    before = ":, " * axis
    # Which of two writes to one element wins is unspecified, so these write one value or add.
    lines = [
        lambda: f"{x}.index_select({axis}, {row})",
        lambda: f"{x}[{before}{row}]",
        lambda: f"{x}.take({row})",
        lambda: f"F.embedding({row}, {x}.movedim({axis}, 0).reshape({x}.size({axis}), -1))",
        lambda: f"{x}.gather({axis}, {make(torch.int64, kind=kind)})",
        lambda: f"{x}.scatter({axis}, {make(torch.int64, kind=kind)}, {d.scalar(x.dtype)})",
        lambda: f"{x}.index_fill({axis}, {row}, {d.scalar(x.dtype)})",
        lambda: f"F.one_hot({row}, {least})",
        lambda: f"{x}.index_copy({axis}, {row}[:1], {x}.narrow({axis}, 0, 1))",
        lambda: f"{x}.index_add({axis}, {row}, {make(x.dtype, kind=range(3))}) ~~ {x}.abs() + 24",
    ]
    add_line(d, d.choice(lines)())


@move(6)
def write_rows(d):
    """Writes by indices, often to a view, and mostly to an input."""
    x = (
        d.pick(ranks=(1, 2, 3))
        if d.chance(0.4)
        else d.input(d.choose_dtype(ANY), [d.dim(), d.dim(), 4])
    )
    require(x.holds(is_free_of_overlap))
    views = ["", "", "[1:]", "[-1]", "[::2]", ".mT", "[..., 1:].movedim(0, -1)", "[1].view(-1, 2)"]
    text = f"{x}{d.choice(views)}"
    try:
        view = Variable(text, [evaluate(text, scope) for scope in d.scopes[: d.program.calls]])
    except (IndexError, RuntimeError):
        raise Rejected from None
    require(view.rank > 0)
    axis = d.randrange(view.rank)
    least, before = min(view.shape[axis]), ":, " * axis
    require(least > 0)
    count = d.randint(1, least)
    row = d.input(torch.int64, [count], range(-least, least))
    start = d.input(torch.int64, [1], range(least - count + 1))
    run = f"{start} + torch.arange({count}, device=device)"
    shape = [*view.shape[:axis], count, *view.shape[axis + 1 :]]
    values = d.input(x.dtype, shape, range(3) if x.dtype != torch.bool else None)
    require(not x.shares_memory(values))
    lines = [
        f"{view}.index_copy_({axis}, {run}, {values})",
        f"{view}.index_fill_({axis}, {row}, {d.randint(0, 1)})",
        f"{view}.index_add_({axis}, {row} % {least}, {values}) ~~ {view}.abs() + {2 * count}",
        f"{view}.__setitem__(({'slice(None), ' * axis}{run}), {view}[{before}{row}]) or {x}",
        f"{view}.__setitem__(({'slice(None), ' * axis}{row}[:1]), {values}[{before}:1]) or {x}",
        f"{view}.narrow({axis}, {least - count}, {count}).copy_({values})",
    ]
    add_line(d, d.choice(lines))


templates(
    4,
    """
    {x}[{m}.expand_as({x})]
    {x}.masked_select({m})
    {x}[{x}.flatten(1).any(1) != 0]
    {x}.nonzero()
    torch.where({x} > {i})[-1]
    {x}.index_put(({m}.expand_as({x}),), {e}[{m}.expand_as({x})])
    {x}[: {m}.sum().item()]
    {x}[{m}.sum().item() - {k} :]
    {x}.new_ones({m}.sum().item() % 7, 2)
    torch.arange({m}.sum().item(), device=device)
    """,
    ranks=(1, 2, 3),
)


@move(5)
def control(d):
    """The steps are exact, and give a new tensor that is laid out as their operand `t` is."""
    x = d.pick(ranks=(1, 2, 3))
    blanks = Blanks(d, x, tame=False)
    steps = """
        torch.where({m}, t, {z})
        t.flip({d})
        t.roll({i}, {d})
        t + {z}
        t * {w}
        t.index_copy(0, ({m}.sum() % t.size(0))[None], t[-1:])
        cond({m}.any(), lambda: t * t, lambda: t.flip(0))
    """

    def step():
        return f"({choose_line(d, steps).strip().format_map(blanks)}).contiguous().clone()"

    require(min(x.shape[0]) > 0)
    first = f"{x}.clone(memory_format=torch.contiguous_format)"
    flag, turns = d.input(torch.bool, []), d.input(torch.int64, [], range(4))
    test = d.choice([flag, f"{blanks['m']}.any()", f"{x}.size(0) > 5"])
    lines = [
        lambda: f"cond({test}, lambda t: {step()}, lambda t: {step()}, ({first},))",
        lambda: f"cond({flag}, lambda t: t[:1].clone(), lambda t: {step()}, ({first},))",
        lambda: (
            f"while_loop(lambda i, t: i < {turns}, lambda i, t: (i + 1, {step()}), "
            f"({d.choice([0, f'{turns} * 0'])}, {first}))[1]"
        ),
        lambda: (
            f"scan(lambda t, r: ({step()}, t[0] * r), {first}, {blanks['e']}, "
            f"reverse={blanks['f']})[{d.randint(0, 1)}]"
        ),
    ]
    d.add(d.choice(lines)())


def add_linear(d, text, rounds_midway=False):
    """For an op that sums products, the magnitude is its result on magnitudes."""
    size = NAME.sub(r"\g<0>.abs()", text.replace("=-", "="))
    d.add(text, size, rounds_midway)


@move(6)
def product(d):
    x = d.pick(FLOATS if d.chance(0.9) else NUMBERS, ranks=(2, 2, 3), tame=True)
    *batch, rows, depth = x.shape
    columns = d.dim()

    def make(*shape):
        return d.input(x.dtype, shape, tame=True)

    factors = [1, 0, 2, -3] + [1 / 64, -0.3] * (x.dtype in FLOATS)
    scales = f"alpha={d.choice(factors)}, beta={d.choice(factors)}"
    y = make(*batch, depth, columns)
    bias = make(*d.choice([[columns], [rows, columns], [rows, 1], []]))
    lines = [lambda: f"{x} @ {y}", lambda: f"{x} @ {make(depth)}"]
    if batch:
        lines += [lambda: f"torch.{d.choice(['baddbmm', 'addbmm'])}({bias}, {x}, {y}, {scales})"]
    else:
        lines += [
            lambda: f"torch.addmm({bias}, {x}, {y}, {scales})",
            lambda: f"torch.addmv({make(rows)}, {x}, {make(depth)}, {scales})",
            lambda: f"torch.einsum('ik,kj->ji', {x}, {y})",
            lambda: f"F.linear({x}, {make(columns, depth)}, {make(columns)})",
        ]
    add_linear(d, d.choice(lines)())


@move(4)
def scaled_product(d):
    """What rewrites look for: constants beside a product, and products of one input."""
    x = d.pick(FLOATS, ranks=(2, 3), tame=True)
    require(len(set(x.shape[-1])) == 1 and x.shape[-1][0] <= 16)

    def constant(count, pool):
        return f"{x}.new_tensor({d.choices(pool, k=count)})"

    def make_product(left):
        weight = constant(4 * x.shape[-1][0], [0.0, 1.0, -1.0, 0.5, 2.0, -3.0])
        return f"({left} @ {weight}.view(-1, 4))"

    # With small integers and powers of two, each step is exact or overflows.
    whole = f"{x}.clamp(-4, 4).round()"
    scale = constant(4, [0.0, 1.0, -2.0, 2.0**-14, 2.0**14, 0.25])
    lines = [
        f"{make_product(whole)} * {scale}",
        f"({make_product(whole)} / {scale}).abs()",
        f"({make_product(whole)} + 1) * {scale} * {scale}",
        f"torch.cat([{make_product(whole)}.relu(), {make_product(whole)} * {scale}], -1)",
    ]
    d.add(d.choice(lines), "0")


@move(2)
def restride(d):
    """Only an input has the same storage on both sides."""
    x = d.input(d.choose_dtype(ANY), [4, 6])
    strides = f"({x}.stride(0), {d.randint(0, 2)} * {x}.stride(1))"
    d.add(f"{x}.as_strided((2, 3), {strides})")


@move(6)
def window(d):
    x = d.pick(FLOATS, ranks=(3, 4, 4), tame=True)
    count, channels = x.rank - 2, x.shape[1]
    kernel, stride, flag = d.randint(1, 3), d.randint(1, 2), d.chance(0.5)
    steps = f"{stride}, {d.randint(0, kernel // 2)}"
    factor = d.choice([0.5, 0.7, 1.0, 1.1, 1.3, 1.5, 2, 2.1, 3])
    target = d.choice([f"scale_factor={factor}", f"size={d.randint(1, 14)}"])

    def convolve(name, *front):
        weight = d.input(x.dtype, [*front, *[kernel] * count], tame=True)
        add_linear(d, f"F.{name}{count}d({x}, {weight}, {d.input(x.dtype, [3], 1)}, {steps})")

    def blend(mode):
        # The positions of the samples are rounded, in proportion to the size.
        size = f"{x}.abs().max() * max({x}.shape[2:])"
        d.add(f"F.interpolate({x}, {target}, mode='{mode}', align_corners={flag})", size)

    d.choice(
        [
            lambda: convolve("conv", 3, channels),
            lambda: convolve("conv_transpose", channels, 3),
            lambda: add_linear(d, f"F.avg_pool{count}d({x}, {kernel}, {steps}, {flag})"),
            lambda: add_linear(d, f"F.adaptive_avg_pool{count}d({x}, {d.randint(1, 5)})"),
            lambda: d.add(f"F.max_pool{count}d({x}, {kernel}, {steps}, ceil_mode={flag})", "0"),
            lambda: d.add(f"F.interpolate({x}, {target})"),
            lambda: d.add(f"F.interpolate({x}, {target}, mode='nearest-exact')"),
            lambda: blend("linear" if count == 1 else d.choice(["bilinear", "bicubic"])),
            lambda: d.add(f"F.unfold({x}, {kernel}, padding=1, stride={stride})"),
        ]
    )()


@move(3)
def normalize(d):
    x = d.pick(FLOATS, ranks=(2, 3, 4), tame=True)
    axis = d.choice([1, -1])
    scale, shift, mean = (d.input(x.dtype, [x.shape[axis]], 1) for _ in range(3))
    variance = d.input(x.dtype, [x.shape[axis]], range(1, 9))
    if axis == 1:
        lines = f"""
            F.group_norm({x}, 1, {scale}, {shift}, 0.1)
            F.batch_norm({x}, {mean}, {variance}, {scale}, {shift})
            F.instance_norm({x}, weight={scale}, bias={shift}, eps=0.1)
        """
    else:
        lines = f"""
            F.layer_norm({x}, {x}.shape[-1:], {scale}, {shift}, 0.1)
            F.rms_norm({x}, {x}.shape[-1:], {scale}, 0.1)
        """
    # The mean is off in proportion to the data, and that epsilon limits how far this is magnified.
    d.add(choose_line(d, lines).strip(), f"(4 + 4 * {x}.abs().max()) * (1 + {scale}.abs().max())")


@move(4)
def attend(d):
    dtype = d.choose_dtype(FLOATS)
    front, queries, keys, depth = [d.randint(1, 2), 2], d.dim(), d.dim(), d.choice([4, 8, 16])
    q, k, v = (d.input(dtype, [*front, length, depth], 1) for length in (queries, keys, keys))
    unused = d.input(torch.bool, [front[0], 1, 1, keys])
    hidden = d.input(torch.bool, [queries, keys])
    bias = d.input(dtype, [queries, keys], 1)
    causal = f"torch.ones_like({hidden}).triu({d.choice([1, 1, 0, 2])})"
    # An error in a score changes its weight in proportion.
    size = f"{v}.abs().max() * (1 + ({q}.abs() @ {k}.abs().mT).max())"
    if d.chance(0.4):
        # Whether a hidden NaN spreads depends on which of its kernels eager mode takes.
        masks = [
            f"is_causal={d.chance(0.7)}",
            f"{unused}.logical_not()",
            f"({unused} | {causal}).logical_not()",
            f"{bias}.masked_fill({hidden}, -inf)",
            f"{bias}, scale=-0.3",
        ]
        d.add(f"F.scaled_dot_product_attention({q}, {k}, {v}, {d.choice(masks)})", size, True)
        return
    fill = d.choice(["-inf", "-inf", f"torch.finfo({dtype}).min", "-1e4"])
    steps = [
        f"({{}} + {bias})",
        f"({{}} * {depth**-0.5})",
        f"{{}}.masked_fill({hidden}, {fill})",
        f"{{}}.masked_fill({causal}, -inf)",
        f"torch.where({hidden}, {{}}, {fill})",
    ]
    steps = d.sample(steps, d.randint(0, 3))
    if d.chance(0.7):
        garbage = d.choice(["nan", "inf", "-inf", 6e4])
        clean, k = k, d.define(f"{k}.masked_fill({unused}.mT, {garbage})")
        steps.insert(d.randint(0, len(steps)), f"{{}}.masked_fill({unused}, {fill})")
        size = size.replace(f"{clean}.abs()", f"{k}.masked_fill({unused}.mT, 0).abs()")
    scores = functools.reduce(lambda text, step: step.format(text), steps, f"({q} @ {k}.mT)")
    d.add(f"{scores}.softmax(-1) @ {v}", size, rounds_midway=True)


def generate(seed, device):
    d = Draft(seed, device)
    length = d.randint(2, 8)
    while len(d.program.statements) < length and not d.has_ended:
        d.attempt(d.choices(list(MOVES), list(MOVES.values()))[0])
    return d.program
