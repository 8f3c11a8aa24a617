"""Decoders as graphs with past and present, in the form that an export would give them."""

from dataclasses import dataclass

Shape = tuple[int | str, ...]


@dataclass(frozen=True)
class Config:
    # GPT-2 has layer norms, biases, a table of positions and GELU. Llama has RMS norms, rotary
    # positions and a gated SiLU. Both tie the output weights to the embedding.
    is_llama: bool
    dtype: str
    vocabulary: int
    layers: int
    heads: int
    groups: int
    depth: int
    hidden: int
    positions: int = 1024

    @property
    def width(self) -> int:
        return self.heads * self.depth

    def frequencies(self) -> list[float]:
        return [1e4 ** (-2 * i / self.depth) for i in range(self.depth // 2)]


GPT2 = Config(False, "f16", 50257, layers=12, heads=12, groups=12, depth=64, hidden=3072)
LLAMA_1B = Config(True, "bf16", 128256, layers=16, heads=32, groups=8, depth=64, hidden=8192)
EPSILON = 1e-5


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    dtype: str

    @property
    def type(self) -> str:
        extents = "".join("?x" if isinstance(dim, str) else f"{dim}x" for dim in self.shape)
        symbols = ", ".join(dim for dim in self.shape if isinstance(dim, str))
        return f"tensor<{extents}{self.dtype}{f', #hgraph.dims<{symbols}>' if symbols else ''}>"


class DecoderGraph:
    """`text` is the MLIR, and `weights` has the shape of each parameter."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.lines: list[str] = []
        self.weights: dict[str, tuple[int, ...]] = {}
        self.inputs = [Value("%tokens", ("batch", "seq"), "i64")]
        self.presents: list[Value] = []
        outputs = [self.decoder(), *self.presents]
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self.inputs)
        types = ", ".join(each.type for each in outputs)
        self.lines.append(f"return {', '.join(each.name for each in outputs)} : {types}")
        body = "\n  ".join(self.lines)
        self.text = f"func.func @main({arguments}) -> ({types}) {{\n  {body}\n}}\n"

    def op(self, name: str, shape: Shape, *operands: Value, rest: str = "", to: str = "") -> Value:
        dtype = to or (operands[0].dtype if operands else self.config.dtype)
        result = Value(f"%{len(self.lines)}", shape, dtype)
        signature = f"({', '.join(each.type for each in operands)}) -> " if operands else ""
        names = ", ".join(each.name for each in operands)
        self.lines.append(
            f"{result.name} = hgraph.{name} {names} {rest} : {signature}{result.type}"
        )
        return result

    def weight(self, name: str, *shape: int) -> Value:
        self.weights[name] = shape
        return self.op("parameter", shape, rest=f'"{name}"')

    def apply(self, name: str, x: Value, *others: Value) -> Value:
        return self.op(name, x.shape, x, *others)

    def linear(self, name: str, x: Value, outputs: int) -> Value:
        weight = self.weight(name, outputs, int(x.shape[-1]))
        y = self.op("matmul", (*x.shape[:-1], outputs), x, weight, rest="{transpose_b}")
        if self.config.is_llama:
            return y
        return self.apply("add", y, self.weight(f"{name}_bias", outputs))

    def norm(self, name: str, x: Value) -> Value:
        rest = f"{{axis = 2, epsilon = {EPSILON:e}}}"
        scale = self.weight(f"{name}_scale", self.config.width)
        if self.config.is_llama:
            return self.op("rms_norm", x.shape, x, scale, rest=rest)
        bias = self.weight(f"{name}_bias", self.config.width)
        return self.op("layer_norm", x.shape, x, scale, bias, rest=rest)

    def split_heads(self, name: str, x: Value, heads: int) -> Value:
        depth = self.config.depth
        y = self.op("reshape", ("batch", "seq", heads, depth), self.linear(name, x, heads * depth))
        return self.op("transpose", ("batch", heads, "seq", depth), y, rest="[0, 2, 1, 3]")

    def waves(self, positions: Value) -> list[Value]:
        """The cosines and the sines of the rotary angles."""
        depth = self.config.depth
        numbers = ", ".join(f"{each:.9e}" for each in self.config.frequencies() * 2)
        rates = self.op("constant", (depth,), rest=f"dense<[{numbers}]>", to="f32")
        shape = (*positions.shape, 1)
        column = self.op("cast", shape, self.op("reshape", shape, positions), to="f32")
        angles = self.op("mul", (*positions.shape, depth), column, rates)
        waves = [self.apply(name, angles) for name in ("cos", "sin")]
        return [self.op("cast", wave.shape, wave, to=self.config.dtype) for wave in waves]

    def rotate(self, x: Value, cos: Value, sin: Value) -> Value:
        half = self.config.depth // 2
        shape = (*x.shape[:-1], half)
        sizes = ", ".join(map(str, shape))
        low, high = (
            self.op("slice", shape, x, rest=f"starts [0, 0, 0, {start}] sizes [{sizes}]")
            for start in (0, half)
        )
        turned = self.op("concat", x.shape, self.apply("neg", high), low, rest="{axis = 3}")
        return self.apply("add", self.apply("mul", x, cos), self.apply("mul", turned, sin))

    def append_to_past(self, new: Value) -> Value:
        batch, groups, _, depth = new.shape
        past = Value(f"%past{len(self.presents)}", (batch, groups, "past", depth), new.dtype)
        self.inputs.append(past)
        shape = (batch, groups, "past + seq", depth)
        self.presents.append(self.op("concat", shape, past, new, rest="{axis = 2}"))
        return self.presents[-1]

    def attend(self, q: Value, k: Value, v: Value, attributes: str) -> Value:
        k, v = self.append_to_past(k), self.append_to_past(v)
        return self.op("attention", q.shape, q, k, v, rest=attributes)

    def attention(self, layer: str, x: Value, waves: list[Value]) -> Value:
        c = self.config
        q = self.split_heads(f"{layer}_q", x, c.heads)
        k, v = (self.split_heads(f"{layer}_{name}", x, c.groups) for name in "kv")
        if c.is_llama:
            q, k = self.rotate(q, *waves), self.rotate(k, *waves)
        y = self.attend(q, k, v, f"{{scale = {c.depth**-0.5:.9e}, causal}}")
        y = self.op("transpose", ("batch", "seq", c.heads, c.depth), y, rest="[0, 2, 1, 3]")
        return self.linear(f"{layer}_out", self.op("reshape", x.shape, y), c.width)

    def feed_forward(self, layer: str, x: Value) -> Value:
        y = self.linear(f"{layer}_up", x, self.config.hidden)
        if self.config.is_llama:
            gate = self.linear(f"{layer}_gate", x, self.config.hidden)
            y = self.apply("mul", self.apply("silu", gate), y)
        else:
            y = self.apply("gelu_tanh", y)
        return self.linear(f"{layer}_down", y, self.config.width)

    def find_positions(self) -> Value:
        offsets = self.op("iota", ("seq",), rest="{axis = 0}", to="i64")
        return self.apply("add", offsets, self.op("evaluate", (), rest="[past]", to="i64"))

    def decoder(self) -> Value:
        c = self.config
        table = self.weight("embedding", c.vocabulary, c.width)
        x = self.op("gather", ("batch", "seq", c.width), table, self.inputs[0], rest="{axis = 0}")
        positions = self.find_positions()
        waves = self.waves(positions) if c.is_llama else []
        if not c.is_llama:
            places = self.weight("positions", c.positions, c.width)
            shape = (*positions.shape, c.width)
            rows = self.op("gather", shape, places, positions, rest="{axis = 0}")
            x = self.apply("add", x, rows)
        for layer in (f"layer{number}" for number in range(c.layers)):
            x = self.apply("add", x, self.attention(layer, self.norm(f"{layer}_1", x), waves))
            x = self.apply("add", x, self.feed_forward(layer, self.norm(f"{layer}_2", x)))
        logits = ("batch", "seq", c.vocabulary)
        return self.op("matmul", logits, self.norm("final", x), table, rest="{transpose_b}")
