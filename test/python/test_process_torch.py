"""The library beside PyTorch: its signals, its current device and its CUDA graphs."""

import ctypes
import gc
import signal
import threading
import time
import unittest

import hidet_mlir as hm
import numpy as np
import torch
from support import DEVICE, TorchCase, compile_strictly, randn
from test_graph import normal
from test_process import ProcessCase, in_child, make_chain, make_cube, signal_soon
from test_sequences import make_decoder

needs_gpu = unittest.skipUnless(DEVICE == "cuda", "needs a GPU")


class Interrupts(TorchCase):
    @unittest.skipUnless(DEVICE == "cpu", "a call on a GPU does not wait")
    def test_a_compiled_call(self):
        def power(x):
            result = x
            for _ in range(30):
                result = result @ x
            return result

        compiled, small = compile_strictly(power, dynamic=True), torch.eye(5).flip(0)
        self.assert_same(compiled(small), small)
        # Not interrupted, the call would take minutes.
        large, turns = torch.eye(8192), []

        def stop_at_the_second_turn(*_):
            turns.append(True)
            if len(turns) == 2:
                raise KeyboardInterrupt
            signal.setitimer(signal.ITIMER_REAL, 0.05)

        with self.assertRaises(KeyboardInterrupt), signal_soon(stop_at_the_second_turn):
            compiled(large)
        self.assert_same(compiled(small), small)

    @needs_gpu
    def test_a_wait_for_the_gpu(self):
        model = make_cube().build("cuda", mma="simt")
        swap = np.float32([[0, 1], [1, 0]])
        model(swap)
        torch.cuda._sleep(4 * 10**9)
        with self.assertRaises(KeyboardInterrupt), signal_soon():
            model(swap)
        self.assertFalse(torch.cuda.current_stream().query())
        np.testing.assert_array_equal(model(swap), swap)


def use_model():
    model = make_chain([64, 72, 80])[0].build("cuda")
    x = randn(9, 64)
    return model, [model.cuda_graph(x), model.cuda_graph(randn(9 * 64 + 1)[1:].view(9, 64))]


def use_decoder():
    decoder = hm.Decoder(make_decoder().with_cache().build("cuda"), 1, 16)
    decoder.add_sequence(0)
    decoder.generate([0], [[1, 2]], 3)
    return decoder


def use_store():
    store = hm.StateStore([normal(64)], layers=1, capacity=1, device="cuda")
    store.add_sequence(0)
    store.begin_forward([0], [1])
    store.set(0, 0, randn(1, 64))
    return store


def use_device():
    return hm._runtime.Device("cuda")


def count_weight_bytes(device):
    gc.collect()
    return hm._native.query("DeviceDescribeWeights", device.handle)["bytes"]


def on_another_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


@needs_gpu
class Captures(TorchCase):
    def check_capture_survives(self, work):
        x, graph = randn(8), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            doubled = x * 2
            work()
            result = doubled + 1
        x.fill_(3)
        graph.replay()
        self.assert_same(result, torch.full_like(x, 7))

    def test_an_object_is_freed_meanwhile(self):
        for use in (use_model, use_decoder, use_store, use_device):
            for run in (lambda work: work(), on_another_thread):
                with self.subTest(use=use.__name__, run=run.__name__):
                    held = [use()]
                    self.check_capture_survives(
                        lambda held=held, run=run: run(lambda: (held.clear(), gc.collect()))
                    )

    def test_a_compiled_function_is_freed_meanwhile(self):
        held = [compile_strictly(lambda x: (x @ x).relu())]
        for _ in range(4):
            held[0](randn(64, 64))
        self.check_capture_survives(lambda: (held.clear(), torch.compiler.reset(), gc.collect()))

    def test_another_thread_loads_and_runs_a_model_meanwhile(self):
        graph, compute = make_chain([64, 72])
        results, x = [], normal(9, 64)
        self.check_capture_survives(
            lambda: on_another_thread(lambda: results.append(graph.build("cuda", mma="simt")(x)))
        )
        np.testing.assert_allclose(results[0], compute(x), rtol=1.3e-6, atol=1e-5)

    def test_a_graph_keeps_its_model_and_then_lets_it_go(self):
        source, compute = make_chain([8192, 8192])
        weight_bytes = 4 * 8192**2
        model, x, graph = source.build("cuda", mma="simt"), randn(4, 8192), torch.cuda.CUDAGraph()
        model(x)
        with torch.cuda.graph(graph):
            result = model(x)
        device = model._device
        held = count_weight_bytes(device)
        del model
        self.assertEqual(count_weight_bytes(device), held)
        graph.replay()
        self.assert_same(result.cpu(), torch.from_numpy(compute(x.cpu().numpy())))
        del graph
        # The driver tells us on a thread of its own.
        for _ in range(100):
            if count_weight_bytes(device) <= held - weight_bytes:
                return
            time.sleep(0.01)
        self.fail("the weights were not freed")

    def test_a_model_is_freed_while_it_runs(self):
        source, compute = make_chain([64, 72, 80])
        model, x = source.build("cuda", mma="simt"), randn(9, 64)
        model(x)
        torch.cuda._sleep(10**8)
        result = model(x)
        del model
        gc.collect()
        self.assert_same(result.cpu(), torch.from_numpy(compute(x.cpu().numpy())))


def keep_current_context(_):
    driver = ctypes.CDLL("libcuda.so.1")

    def get_current():
        context = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    def use(device):
        found = get_current()
        model = make_chain([8, 8])[0].build(device)
        assert get_current() == found
        model(normal(3, 8))
        assert get_current() == found
        del model
        gc.collect()
        assert get_current() == found

    assert driver.cuInit(0) == 0
    use("cuda:0")
    # With one GPU, a context of the caller's own stands for that of another.
    assert driver.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0
    use(f"cuda:{torch.cuda.device_count() - 1}")


def use_gpu_in_child(_):
    graph, compute = make_chain([8, 8])
    held, x = [graph.build("cuda")], normal(3, 8)
    held[0](x)

    def child():
        for use in (lambda: held[0](x), lambda: graph.build("cuda"), use_device):
            with unittest.TestCase().assertRaisesRegex(hm.Error, "forked process"):
                use()
        held.clear()
        np.testing.assert_allclose(graph.build("cpu")(x), compute(x), rtol=1.3e-6, atol=1e-5)

    in_child(child)
    held[0](x)


def exit_with_graph(_):
    model, x = make_chain([8, 8])[0].build("cuda"), randn(3, 8)
    model(x)
    exit_with_graph.graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(exit_with_graph.graph):
        model(x)


@needs_gpu
class Processes(ProcessCase):
    def test_the_current_context_stays(self):
        self.run_apart(keep_current_context)

    @unittest.skipUnless(torch.cuda.device_count() > 1, "needs two GPUs")
    def test_a_model_runs_on_a_gpu_that_is_not_the_current_one(self):
        graph, compute = make_chain([8, 8])
        x = normal(3, 8)
        result = graph.build("cuda:1")(torch.from_numpy(x).to("cuda:1"))
        self.assertEqual(torch.cuda.current_device(), 0)
        np.testing.assert_allclose(result.cpu().numpy(), compute(x), rtol=1.3e-6, atol=1e-5)

    def test_a_forked_child_is_refused_the_gpu(self):
        self.run_apart(use_gpu_in_child)

    def test_a_graph_is_the_last_owner_at_exit(self):
        self.run_apart(exit_with_graph)
