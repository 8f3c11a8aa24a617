"""Models with state, with outputs whose size depends on data, and that call the outside."""

import re
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import hidet_mlir as hm
import numpy as np
import torch
from hidet_mlir import _arrays
from test_graph import DEVICE, Foreign, GraphCase, build, normal


def _expand(match):
    """`f32[n, 4]` stands for that tensor type."""
    dims = [each.strip() for each in match[2].split(",") if each.strip()]
    shape = "".join(each + "x" if each.isdigit() else "?x" for each in dims)
    names = ", ".join(each for each in dims if not each.isdigit())
    return f"tensor<{shape}{match[1]}{f', #hgraph.dims<{names}>' if names else ''}>"


class ProgramCase(GraphCase):
    def compile(self, text, device=DEVICE):
        (self.folder / "m.mlir").write_text(re.sub(r"\b(f32|i64)\[([^]]*)\]", _expand, text))
        return hm.from_mlir(self.folder / "m.mlir").build(device)


HEAD = """
func.func @main(%x: f32[n, 2], %size: i64[]) -> (f32[count, 2], f32[n, 2]) {
  hgraph.define ["count"] = %size for "head" : i64[]
  %head = hgraph.slice %x starts [0, 0] sizes [count, 2] : (f32[n, 2]) -> f32[count, 2]
  %0 = hgraph.neg %head : f32[count, 2]
  %1 = hgraph.add %x, %x : f32[n, 2]
  return %0, %1 : f32[count, 2], f32[n, 2]
}"""


class SizesFromData(ProgramCase):
    def test_each_run_gives_its_own_size(self):
        x = normal(200, 2)
        for device, sizes in (DEVICE, range(201)), ("sim", (0, 5, 3)):
            bound = self.compile(HEAD, device).cuda_graph(x, size := np.array(1))
            results = []
            for size[...] in sizes:
                results.append(bound.run())
            for count, (head, twice) in zip(sizes, results, strict=True):
                np.testing.assert_array_equal(head, -x[:count], strict=True)
                np.testing.assert_array_equal(twice, 2 * x)
            if device == "cpu":
                self.assertEqual(bound.statistics["copies"], 0)

    def test_the_description(self):
        head, twice = self.compile(HEAD).describe(n=7)["outputs"]
        self.assertEqual((head["shape"], head["data_dims"]), (["count", 2], [0]))
        self.assertNotIn("data_dims", twice)

    def test_out_and_instruments(self):
        model, x, size = self.compile(HEAD), normal(4, 2), np.array(3)
        twice = np.empty_like(x)
        for out in [None, twice], {"output_1": twice}:
            results = model(x, size, out=out, instrument=lambda step: None)
            np.testing.assert_array_equal(results[0], -x[:3])
            self.assertIs(results[1], twice)
        with self.refuses("output 0 depends on data, so out must have None"):
            model(x, size, out=[np.empty((3, 2), np.float32), twice])
        with self.refuses("must have"):
            model(x, size, out=[None, None])
        with self.refuses("head has the size -1"):
            model(x, np.array(-1))
        self.assertGreater(model.latency(x, size), 0)

    def test_tensors_of_pytorch(self):
        x = torch.randn(5, 2, device=DEVICE)
        head, _ = self.compile(HEAD)(x, torch.tensor(2, device=DEVICE))
        torch.testing.assert_close(head, -x[:2])

    def test_an_only_output(self):
        text = """
        func.func @main(%size: i64[]) -> i64[count] {
          hgraph.define ["count"] = %size for "Range" : i64[]
          %0 = hgraph.iota {axis = 0} : i64[count]
          return %0 : i64[count]
        }"""
        np.testing.assert_array_equal(self.compile(text)(np.array(3)), [0, 1, 2])

    def test_threads_keep_their_results(self):
        model, x = self.compile(HEAD), normal(50, 2)

        def check(turn):
            head, _ = model(x + turn, np.array(turn % 50))
            np.testing.assert_array_equal(head, -(x + turn)[: turn % 50])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(check, range(400)))


ACCUMULATE = """
func.func @main(%s: !hgraph.state<f32[2, 2]>, %x: f32[2, 2]) -> f32[2, 2] {
  %old = hgraph.read %s : f32[2, 2]
  %t = hgraph.transpose %x [1, 0] : (f32[2, 2]) -> f32[2, 2]
  %new = hgraph.add %old, %t : f32[2, 2]
  hgraph.write %new to %s : f32[2, 2]
  return %old : f32[2, 2]
}"""


class State(ProgramCase):
    def setUp(self):
        super().setUp()
        self.model = self.compile(ACCUMULATE)
        self.state, self.a = np.zeros((2, 2), np.float32), np.float32([[1, 2], [3, 4]])

    def test_it_is_updated_in_the_callers_array(self):
        self.assertEqual([x.get("state") for x in self.model.describe()["inputs"]], [True, None])
        for turn, model in enumerate([self.model, self.compile(ACCUMULATE, "sim")] * 2):
            state = Foreign(self.state) if turn % 3 else self.state
            np.testing.assert_array_equal(model(state, self.a), turn * self.a.T)
        np.testing.assert_array_equal(self.state, 4 * self.a.T)

    def test_what_would_be_copied_is_refused(self):
        for state, reason in (
            (np.broadcast_to(self.state, (2, 2)), "read-only"),
            (self.state.T, "not dense"),
            (self.state.astype(">f4"), "byte-swapped"),
            (np.float32(0), "a scalar"),
            (torch.zeros(2, 2).T, "not dense"),
            (torch.zeros(2, 2)._neg_view(), "a negated view"),
        ):
            with self.refuses(
                f"input .* is a state, which is updated in place, but it is {reason}"
            ):
                self.model(state, self.a)

    def test_overlaps(self):
        state = self.a.copy()
        self.model(state, state)
        np.testing.assert_array_equal(state, self.a + self.a.T)
        with self.refuses("input .* and out overlap"):
            self.model(state, self.a, out=state)

    def test_pytorch_learns_of_the_change(self):
        state, x = torch.zeros(2, 2, device=DEVICE), torch.ones(2, 2, device=DEVICE)
        versions = state._version, x._version
        self.model(state, x)
        self.assertEqual((state._version, x._version), (versions[0] + 1, versions[1]))
        torch.testing.assert_close(state, x)
        with torch.inference_mode():
            self.model(state := x.clone(), x)
        torch.testing.assert_close(state, 2 * x)

    def test_timing_and_recording_leave_it_alone(self):
        for method in self.model.latency, self.model.profile, self.model.debug:
            method(self.state, self.a)
        bound = self.model.cuda_graph(self.state, self.a)
        self.assertFalse(self.state.any())
        for _ in range(3):
            bound.run()
        np.testing.assert_array_equal(self.state, 3 * self.a.T)


OUTSIDE = """
func.func @main(%x: f32[n, 8]) -> f32[n, 8] {
  %0 = hgraph.neg %x : f32[n, 8]
  %1 = hgraph.call_outside "f"(%0) : (f32[n, 8]) -> f32[n, 8]
  %2 = hgraph.add %0, %1 : f32[n, 8]
  return %2 : f32[n, 8]
}"""


@unittest.skipUnless(DEVICE == "cpu", "the functions use NumPy")
class Functions(ProgramCase):
    def setUp(self):
        super().setUp()
        self.model, self.a = self.compile(OUTSIDE), normal(3, 8)

    def test_a_function_fills_its_outputs(self):
        def triple(inputs, outputs, stream):
            self.assertEqual((stream, inputs[0].flags.writeable), (0, False))
            outputs[0][...] = 3 * inputs[0]

        self.assertEqual(self.model.describe()["functions"], ["f"])
        for model in self.model, self.compile(OUTSIDE, "sim"):
            with self.refuses("calls 'f', but no such function"):
                model(self.a)
            with self.refuses("no function 'g'; it has 'f'"):
                model.set_function("g", triple)
            model.set_function("f", triple)
            for rows in 3, 3, 3, 0:
                self.assert_close(model(self.a[:rows]), -4 * self.a[:rows])

    def test_an_exception_fails_the_run(self):
        self.model.set_function("f", lambda *_: 1 / 0)
        with self.refuses("'f': ZeroDivisionError: division by zero") as caught:
            self.model(self.a)
        self.assertIsInstance(caught.exception.__cause__, ZeroDivisionError)
        self.model.set_function("f", lambda inputs, *_: inputs[0])
        with self.refuses("must write into its outputs"):
            self.model(self.a)

        def interrupt(*_):
            raise KeyboardInterrupt

        self.model.set_function("f", interrupt)
        with self.assertRaises(KeyboardInterrupt):
            self.model(self.a)

    def test_it_may_run_another_model_on_any_thread(self):
        inner = build(hm.ops.softmax(self.x @ normal(8, 8), 1) @ normal(8, 8))

        def run(inputs, outputs, _):
            inner(*inputs, out=outputs)

        with ThreadPoolExecutor(1) as pool:
            for function in run, lambda *given: pool.submit(run, *given).result(60):
                self.model.set_function("f", function)
                self.assert_close(self.model(self.a), inner(-self.a) - self.a)

    def test_it_may_not_run_its_own_model(self):
        self.model.set_function("f", lambda inputs, *_: self.model(*inputs))
        with self.refuses("cannot be used from within its own run"):
            self.model(self.a)

    def test_functions_of_two_models_may_wait_for_each_other(self):
        meeting = threading.Barrier(2, timeout=60)

        def meet(inputs, outputs, _):
            meeting.wait()
            outputs[0][...] = inputs[0]

        models = [self.model, self.compile(OUTSIDE)]
        for model in models:
            model.set_function("f", meet)
        with ThreadPoolExecutor(2) as pool:
            for result in pool.map(lambda model: model(self.a), models):
                self.assert_close(result, -2 * self.a)

    def test_threads_take_turns_on_one_model(self):
        def copy(inputs, outputs, _):
            threading.Event().wait(0.001)
            outputs[0][...] = inputs[0]

        self.model.set_function("f", copy)
        with ThreadPoolExecutor(4) as pool:
            for turn, result in enumerate(pool.map(lambda x: self.model(self.a + x), range(40))):
                self.assert_close(result, -2 * (self.a + turn))

    def test_an_instrument_may_run_the_model_of_another(self):
        first, second = (build((self.x @ normal(8, n)) @ normal(n, 8)) for n in (16, 64))
        second(self.a)
        np.testing.assert_array_equal(
            first(self.a, instrument=lambda _: second(-self.a)), first(self.a)
        )

    def test_what_a_gpu_lends_is_taken_through_dlpack(self):
        for dtype in torch.float32, torch.bfloat16, torch.bool, torch.uint8, torch.int64:
            tensor = torch.zeros(2, 3, dtype=dtype)
            name = _arrays.dtype_name(dtype)
            lent = _arrays.DeviceArray(name, (2, 3), tensor.data_ptr(), "cpu", None, 0, True)
            torch.from_dlpack(lent)[1] = 1
            self.assertEqual(tensor.sum(1).tolist(), [0, 3])
