"""Tiny decoders with a cache, against NumPy, which computes each sequence from its start."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from harness import F32, I64, for_each
from harness.case import write_safetensors
from harness.decode_loop import write_decode_loop
from harness.sessions import Refusal, SessionTest, decoders

GPT = decoders.Config(False, "f32", 301, 2, heads=2, groups=2, depth=32, hidden=32, positions=16)
LLAMA = replace(GPT, is_llama=True, groups=1)
# Some 40 ops each round sums of 64 terms; their errors add as squares.
TOLERANCE = 2**-23 * 64 * 40**0.5


def compute_logits(config, weights, tokens):
    def linear(name, x):
        return x @ weights[name].T + weights.get(f"{name}_bias", 0)

    def norm(name, x):
        x = x if config.is_llama else x - x.mean(-1, keepdims=True)
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + decoders.EPSILON)
        return x * weights[f"{name}_scale"] + weights.get(f"{name}_bias", 0)

    def heads(name, x, rotates):
        y = linear(name, x).reshape(len(x), -1, config.depth).swapaxes(0, 1)
        if rotates:
            angles = np.outer(range(len(x)), config.frequencies() * 2)
            low, high = np.split(y, 2, -1)
            y = y * np.cos(angles) + np.concatenate([-high, low], -1) * np.sin(angles)
        return y.repeat(config.heads // len(y), 0)

    x = weights["embedding"][tokens]
    x = x if config.is_llama else x + weights["positions"][: len(x)]
    for layer in (f"layer{number}" for number in range(config.layers)):
        y = norm(f"{layer}_1", x)
        q, k, v = (heads(f"{layer}_{n}", y, config.is_llama and n != "v") for n in "qkv")
        odds = np.exp(q @ k.swapaxes(1, 2) * config.depth**-0.5) * np.tri(len(x))
        y = (odds / odds.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        x = x + linear(f"{layer}_out", y)
        y = norm(f"{layer}_2", x)
        up = linear(f"{layer}_up", y)
        if config.is_llama:
            gate = linear(f"{layer}_gate", y)
            y = up * gate / (1 + np.exp(-gate))
        else:
            y = up / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (up + 0.044715 * up**3)))
        x = x + linear(f"{layer}_down", y)
    return weights["embedding"] @ norm("final", x[-1])


def write_weights(path, arrays):
    tensors = {name: SimpleNamespace(dtype=F32, shape=x.shape, low=x) for name, x in arrays.items()}
    write_safetensors(path, tensors)


class DecoderTest(SessionTest):
    def write_decoder(self, config, edit=lambda text: text):
        graph, rng = decoders.DecoderGraph(config), np.random.default_rng(1)
        self.config, self.weights = config, {}
        for name, shape in graph.weights.items():
            deviation = 0.02 if name.endswith("bias") else 0.15
            value = rng.normal(name.endswith("scale"), deviation, shape).astype(np.float32)
            self.weights[name] = value.astype(np.float64)
        write_weights(self.folder / "weights.safetensors", self.weights)
        (self.folder / "decoder.mlir").write_text(edit(graph.text))
        weights = f"--weights={self.folder / 'weights.safetensors'}"
        return self.folder / "decoder.mlir", weights, "--kv-cache", "--mma=simt"

    def start(self, config, capacity=4, max_length=24, edit=lambda text: text):
        session = self.open(*self.write_decoder(config, edit))
        session.call("create_cache", capacity=capacity, max_length=max_length)
        return session

    def logits(self, tokens):
        return compute_logits(self.config, self.weights, tokens)

    def greedy(self, prompt, count):
        tokens = list(prompt)
        for _ in range(count):
            tokens.append(int(self.logits(tokens).argmax()))
        return tokens[len(prompt) :]

    def check_step(self, session, held, new):
        """Adds `new` to the session and to `held`, each a dict of tokens by id."""
        for id, row in zip(new, session.forward(list(new), list(new.values())), strict=True):
            held[id] = held[id] + new[id]
            expected = self.logits(held[id])
            self.assertLess(np.linalg.norm(row - expected), TOLERANCE * np.linalg.norm(expected))

    def check_sequences(self, session):
        held = {10: [], 20: []}
        for id in held:
            session.call("add_sequence", id=id)
        self.check_step(session, held, {20: [5, 6, 7, 8, 9]})
        self.check_step(session, held, {10: [1, 2], 20: [3, 4]})
        session.call("fork_sequence", parent=20, id=30)
        session.call("popn", id=20, count=4)
        held |= {30: held[20], 20: held[20][:-4]}
        self.check_step(session, held, {30: [11], 20: [12], 10: [13]})
        # The slot still has the keys of the sequence before.
        session.call("remove_sequence", id=20)
        session.call("add_sequence", id=40)
        held[40] = []
        self.check_step(session, held, {40: [14], 30: [15]})
        return held


class GenerationTest(DecoderTest):
    @for_each(style=["gpt", "llama"])
    def test_sequences_and_greedy_tokens(self, style):
        session = self.start({"gpt": GPT, "llama": LLAMA}[style])
        held = self.check_sequences(session)
        prompts = {10: [7, 8, 9], 40: [3], 30: [4, 5]}
        free = {id: self.greedy(held[id] + prompt, 5) for id, prompt in prompts.items()}
        stop = free[10][2]
        expected = [row[: row.index(stop) + 1] if stop in row else row for row in free.values()]
        self.assertGreater(len(set(map(len, expected))), 1)
        request = {"ids": list(prompts), "tokens": list(prompts.values())}
        reply = session.call("generate", **request, count=5, stop_tokens=[300, stop])
        self.assertEqual(reply["tokens"], expected)
        for id, tokens in zip(prompts, expected, strict=True):
            held[id] += prompts[id] + tokens[:-1]
        self.check_step(session, held, {id: [2] for id in prompts})

        # A refusal, early or late, leaves the sequences as they were.
        self.refuse(session, "no room for 30 more", "generate", ids=[40], tokens=[[1]], count=30)
        self.refuse(session, "token -1 is not", "forward", ids=[40], tokens=[[-1]], tensor="x")
        self.refuse(
            session, "equally many", "forward", ids=[10, 40], tokens=[[1], [1, 2]], tensor="x"
        )
        if style == "gpt":
            self.refuse(session, "index 16", "generate", ids=[40], tokens=[[1, 2]], count=10)
        self.check_step(session, held, {40: [6], 10: [7]})

    def test_mask_and_positions_from_slices_of_tables(self):
        def edit(text):
            rows = "tensor<?x64xf32, #hgraph.dims<seq>>"
            lines = text.replace(", causal", "").splitlines()
            for at, line in enumerate(lines):
                words = line.split()
                if line.endswith(f"-> {rows}"):
                    lines[at] = f"""{words[0]} = hgraph.slice {words[3][:-1]} starts [past, 0]
                        sizes [seq, 64] : (tensor<16x64xf32>) -> {rows}"""
                if "hgraph.attention" in line:
                    lines[at] = line.replace(" {scale", " mask %mask {scale").replace(
                        ") ->", ", !Mask) ->"
                    )
            table = f"dense<{json.dumps(np.tri(16, dtype=bool).tolist())}> : tensor<16x16xi1>"
            lines[0] += f"""\n%table = hgraph.constant {table}
                %mask = hgraph.slice %table starts [past, 0] sizes [seq, past + seq]
                    : (tensor<16x16xi1>) -> !Mask"""
            return "\n".join(["!Mask = tensor<?x?xi1, #hgraph.dims<seq, past + seq>>", *lines])

        self.check_sequences(self.start(replace(GPT, layers=1), max_length=16, edit=edit))

    def test_draws(self):
        batch, temperature = 16, 0.8
        session = self.start(replace(LLAMA, layers=1), capacity=batch)

        def draw(ids, count=1, **sampling):
            session.call("clear")
            for id in ids:
                session.call("add_sequence", id=id)
            request = {"ids": list(ids), "tokens": [[3]] * len(ids), "count": count}
            return session.call("generate", **request, temperature=temperature, **sampling)[
                "tokens"
            ]

        logits = self.logits([3])
        order = np.argsort(-logits)
        seeds = range(8 if self.device == "sim" else 200)
        for top_k in 0, 5, 3:
            tokens = np.ravel([draw(range(batch), top_k=top_k, seed=seed) for seed in seeds])
            allowed = order[: top_k or None]
            counts = np.bincount(tokens, minlength=len(logits))[allowed]
            self.assertEqual(counts.sum(), len(tokens))
            odds = np.exp(logits[allowed] / temperature)
            # Kolmogorov and Smirnov's bound, which a right sampler passes 999 times in 1000.
            gap = np.abs(np.cumsum(counts / len(tokens) - odds / odds.sum())).max()
            self.assertLess(gap, 1.95 / len(tokens) ** 0.5)

        # A sequence draws the same in any batch, and when it goes on in another call.
        first, second = draw([4, 9], count=4, seed=1)
        self.assertNotEqual(first, second)
        self.assertEqual(draw([9], count=2, seed=1), [second[:2]])
        rest = {"tokens": [second[1:2]], "count": 2, "temperature": temperature, "seed": 1}
        self.assertEqual(session.call("generate", ids=[9], **rest)["tokens"], [second[2:]])


class LoopTest(DecoderTest):
    @for_each(style=["gpt", "llama"])
    def test_a_while_gives_the_tokens_of_generate(self, style):
        config, count = {"gpt": GPT, "llama": LLAMA}[style], 6
        prompts = [[7, 8, 9], [200, 3, 41]]
        model, weights, *flags = self.write_decoder(config)
        report = self.folder / "report.json"
        request = [f"--prompt={','.join(map(str, prompt))}" for prompt in prompts]
        request += [f"--generate={count}", f"--json={report}"]
        self.call(*self.command(self.graph(), model, [weights, *flags, *request]))
        generated = json.loads(report.read_text())["tokens"]
        self.assertEqual(generated, [self.greedy(prompt, count) for prompt in prompts])

        loop, g = self.folder / "loop.mlir", self.graph()
        loop.write_text(write_decode_loop(config, count))
        g.input(I64, (2, 3), np.array(prompts))
        shape = (2, config.groups, 3 + count, config.depth)
        for _ in range(2 * config.layers):
            g.input(F32, shape, np.full(shape, np.nan))
        self.call(*self.command(g, loop, [weights, "--mma=simt", f"--output-dir={self.folder}"]))
        self.assertEqual(np.load(self.folder / "output_0.npy").tolist(), generated)

        target = "cpu" if self.device == "cpu" else self.target or "sm_90a"
        lowered = self.call(self.tool("hidet-opt"), loop, f"--hidet-task-pipeline=target={target}")
        plan = lowered[lowered.index("hplan.entry") :]
        self.assertEqual(plan.count("hplan.while"), 1)
        self.assertNotRegex(plan, r"hplan\.(define|assign|call)")
        # A cache has that dim, and no other tensor has.
        self.assertRegex(plan, r"hplan\.input.*capacity")
        self.assertEqual(re.findall(r"hplan\.(?:copy|alloc).*capacity.*", plan), [])


class SamplerTest(SessionTest):
    """A decoder whose logits are a row of a table, so that the test chooses them."""

    def start(self, table, dtype):
        rows, vocabulary = table.shape
        cached = "!hgraph.state<tensor<?x1x?x32xf32, #hgraph.dims<slots, capacity>>>"
        tokens, column = (
            "tensor<?x1xi64, #hgraph.dims<batch>>",
            "tensor<?xi64, #hgraph.dims<batch>>",
        )
        logits = f"tensor<?x{vocabulary}x{dtype}, #hgraph.dims<batch>>"
        weight = f"tensor<{rows}x{vocabulary}x{dtype}>"
        (self.folder / "table.mlir").write_text(f"""
            func.func @main(%tokens: {tokens},
                %selection: tensor<?xi32, #hgraph.dims<batch>> {{hgraph.name = "cache.selection"}},
                %lengths: tensor<?xi32, #hgraph.dims<slots>> {{hgraph.name = "cache.lengths"}},
                %unused: {cached}) -> {logits} {{
              %table = hgraph.parameter "table" : {weight}
              %rows = hgraph.reshape %tokens : ({tokens}) -> {column}
              %logits = hgraph.gather %table, %rows {{axis = 0}} : ({weight}, {column}) -> {logits}
              return %logits : {logits}
            }}""")
        write_weights(self.folder / "table.safetensors", {"table": table})
        session = self.open(
            self.folder / "table.mlir", f"--weights={self.folder}/table.safetensors"
        )
        session.call("create_cache", capacity=32, max_length=1)
        return session

    def draw(self, session, row, count, **sampling):
        session.call("clear")
        for id in range(count):
            session.call("add_sequence", id=id)
        request = {"ids": list(range(count)), "tokens": [[row]] * count, "count": 1}
        return {tokens[0] for tokens in session.call("generate", **request, **sampling)["tokens"]}

    @for_each(dtype=["f32", "bf16"])
    def test_top_k_is_exact(self, dtype):
        # The simulator takes too long for a real vocabulary.
        size = 5000 if self.device == "sim" else 128_257
        table = np.random.default_rng(2).integers(-200, -100, (5, size)).astype(np.float64)
        table[0, [size - 1, 0, 700, 701, 702, 300]] = 3, 2, 1, 0.0, -0.0, -1
        table[1] = 7
        table[2, 260:266] = range(6)
        table[3] = np.where(np.arange(size) == 555, -1, -np.inf)
        table[4, 999] = np.nan
        session = self.start(table, dtype)
        for row in range(3):
            order = np.argsort(-table[row], kind="stable")
            self.assertEqual(self.draw(session, row, 1), {order[0]})
            # At this temperature the draws are about uniform, and 32 meet all of 4 tokens.
            hot = {"temperature": 1e5, "seed": row}
            self.assertEqual(self.draw(session, row, 32, top_k=4, **hot), set(order[:4]))
            self.assertLessEqual(self.draw(session, row, 3, top_k=20, **hot), set(order[:20]))
        for sampling in {}, {"temperature": 1}, {"temperature": 1, "top_k": 3}:
            self.assertEqual(self.draw(session, 3, 2, **sampling), {555})
            with self.assertRaisesRegex(Refusal, "hold a NaN"):
                self.draw(session, 4, 1, **sampling)


class CommandLineTest(DecoderTest):
    devices = ("cpu", "cuda")

    def test_generate_and_save(self):
        model, *flags = self.write_decoder(replace(LLAMA, layers=1))
        saved, report = self.folder / "decoder.hidet", self.folder / "report.json"
        request = ["--generate=6", "--prompt=1,2,3", "--prompt=4", f"--json={report}"]
        expected = [self.greedy([1, 2, 3], 6), self.greedy([4], 6)]
        self.call(*self.command(self.graph(), model, [*flags, *request, f"--save={saved}"]))
        self.assertEqual(json.loads(report.read_text())["tokens"], expected)
        self.call(*self.command(self.graph(), saved, [*request, "--benchmark", "--repeat=2"]))
        found = json.loads(report.read_text())
        self.assertEqual((found["tokens"], len(found["rounds_us"])), (expected, 2))
        # The file has its sampler, so nothing new enters the cache.
        cache = self.folder / "empty"
        command = [self.tool("hidet-run"), saved, f"--device={self.device}", f"--cache-dir={cache}"]
        self.call(*command, *request, "--temperature=0.001", "--top-k=40")
        self.assertEqual(json.loads(report.read_text())["tokens"], expected)
        self.assertEqual([each for each in cache.rglob("*") if each.is_file()], [])
