"""Greedy generation as one graph: a prefill, and a `hgraph.while` over the decode steps."""

from .sessions import decoders

Value = decoders.Value


class CachedStep(decoders.DecoderGraph):
    """A function from tokens to the likeliest next ones, for the sequences in all slots."""

    def __init__(self, config, name, seq):
        self.config, self.seq, self.lines, self.weights = config, seq, [], {}
        self.lengths, self.slots = (Value(f"%{n}", ("batch",), "i32") for n in ("held", "slots"))
        self.inputs = [Value("%tokens", ("batch", seq), "i64"), self.lengths, self.slots]
        self.caches = []
        logits = self.decoder()
        shape = ("batch", 1, config.vocabulary)
        rest = f"starts [0, {seq} - 1, 0] sizes [batch, 1, {config.vocabulary}]"
        last = self.op("slice", shape, logits, rest=rest)
        best = self.op("reduce arg_max", shape[:2], last, rest="[2]", to="i64")
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self.inputs + self.caches)
        body = "\n  ".join([*self.lines, f"return {best.name} : {best.type}"])
        self.text = f"func.func private @{name}({arguments}) -> {best.type} {{\n  {body}\n}}\n"

    def op(self, name, shape, *operands, rest="", to=""):
        shape = tuple(self.seq if dim == "seq" else dim for dim in shape)
        return super().op(name, shape, *operands, rest=rest.replace("seq", str(self.seq)), to=to)

    def find_positions(self):
        held = self.op("reshape", ("batch", 1), self.op("cast", ("batch",), self.lengths, to="i64"))
        offsets = self.op("iota", ("batch", "seq"), rest="{axis = 1}", to="i64")
        return self.apply("add", offsets, held)

    def waves(self, positions):
        shape = ("batch", 1, "seq", self.config.depth)
        return [self.op("reshape", shape, wave) for wave in super().waves(positions)]

    def attend(self, q, k, v, attributes):
        shape = ("batch", self.config.groups, "capacity", self.config.depth)
        caches = [State(f"%cache{len(self.caches) + i}", shape, k.dtype) for i in range(2)]
        self.caches += caches
        cache = [*caches, self.lengths, self.slots]
        y = Value(f"%{len(self.lines)}", q.shape, q.dtype)
        self.lines.append(
            f"{y.name} = hgraph.attention {q.name}, {k.name}, {v.name} "
            f"cache({', '.join(each.name for each in cache)}) {attributes} "
            f": ({', '.join(each.type for each in [q, k, v, *cache])}) -> {y.type}"
        )
        return y


class State(Value):
    @property
    def type(self):
        return f"!hgraph.state<{super().type}>"


def write_decode_loop(config, count):
    """The graph takes prompts of one length, and then the keys and values of each layer."""
    prefill, step = CachedStep(config, "prefill", "seq"), CachedStep(config, "step", 1)
    caches = ", ".join(each.name for each in step.caches)
    states = ", ".join(each.type for each in step.caches)
    return f"""
!Prompts = {prefill.inputs[0].type}
!Column = {step.inputs[0].type}
!Lengths = {step.lengths.type}
!Tokens = {Value("", ("batch", count), "i64").type}
!Number = tensor<i32>
{prefill.text}{step.text}
func.func @main(%prompts: !Prompts, {", ".join(f"{c.name}: {c.type}" for c in step.caches)})
    -> !Tokens {{
  %zero = hgraph.constant dense<0> : !Number
  %one = hgraph.constant dense<1> : !Number
  %count = hgraph.constant dense<{count}> : !Number
  %seq = hgraph.evaluate [seq] : !Number
  %slots = hgraph.iota {{axis = 0}} : !Lengths
  %empty = hgraph.broadcast %zero : (!Number) -> !Lengths
  %filled = hgraph.broadcast %seq : (!Number) -> !Lengths
  %first = func.call @prefill(%prompts, %empty, %slots, {caches})
      : (!Prompts, !Lengths, !Lengths, {states}) -> !Column
  %begun = hgraph.broadcast %first : (!Column) -> !Tokens
  %go = hgraph.less %one, %count : (!Number, !Number) -> tensor<i1>
  %last:4 = hgraph.while %go (%one, %filled, %first, %begun)
      : (!Number, !Lengths, !Column, !Tokens) -> (!Number, !Lengths, !Column, !Tokens) {{
  ^bb0(%i: !Number, %lengths: !Lengths, %token: !Column, %tokens: !Tokens):
    %next = func.call @step(%token, %lengths, %slots, {caches})
        : (!Column, !Lengths, !Lengths, {states}) -> !Column
    %at = hgraph.reshape %i : (!Number) -> tensor<1x1xi32>
    %more = hgraph.update %tokens, %next at(%at) axes [1] starts [0, 0] steps [1, 1]
        : (!Tokens, !Column, tensor<1x1xi32>) -> !Tokens
    %j = hgraph.add %i, %one : !Number
    %longer = hgraph.add %lengths, %one : (!Lengths, !Number) -> !Lengths
    %again = hgraph.less %j, %count : (!Number, !Number) -> tensor<i1>
    hgraph.yield %again, %j, %longer, %next, %more
        : tensor<i1>, !Number, !Lengths, !Column, !Tokens
  }}
  return %last#3 : !Tokens
}}"""
