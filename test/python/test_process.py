"""The library in a process that forks, gets signals, and has threads of its own."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import hidet_mlir as hm
import numpy as np
from hidet_mlir import _runtime, ops
from test_graph import DEVICE, GraphCase, normal
from test_sequences import compute_logits, make_decoder


def make_chain(widths):
    """Products that are all different tasks, and the same in NumPy."""
    weights = [normal(*shape) / shape[0] for shape in itertools.pairwise(widths)]
    result = hm.symbol(["rows", widths[0]])
    for weight in weights:
        result = ops.relu(result @ weight)

    def compute(x):
        for weight in weights:
            x = np.maximum(x @ weight, 0)
        return x

    return hm.trace_from(result), compute


def check_chain(model, compute, rows):
    x = normal(rows, model.describe()["inputs"][0]["shape"][1])
    np.testing.assert_allclose(model(x), compute(x), rtol=1.3e-6, atol=1e-5)


def make_cube():
    """Its work grows with the cube of a symbol, and its memory with the square."""
    result = x = hm.symbol(["n", "n"])
    for _ in range(400):
        result = result @ x
    return hm.trace_from(result)


def count_threads():
    return len(os.listdir("/proc/self/task"))


@contextlib.contextmanager
def signal_soon(handler=signal.default_int_handler):
    """The signal is there by the time that the next long call first looks."""
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


class ProcessCase(GraphCase):
    def run_apart(self, scenario):
        """In a new interpreter, which starts no thread but ours and has to exit by itself."""
        code = f"import {scenario.__module__} as m; m.{scenario.__name__}({str(self.folder)!r})"
        with subprocess.Popen(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parent,
            env=os.environ | {"XDG_CACHE_HOME": str(self.folder), "OPENBLAS_NUM_THREADS": "1"},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                _, errors = process.communicate(timeout=300)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        self.assertEqual(process.returncode, 0, errors)


def in_child(work):
    """The child exits as programs do, through the destructors of static objects."""
    if (child := os.fork()) == 0:
        work()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0


def fork_after_use(folder):
    graph, compute = make_chain([64, 72, 80])
    _runtime.open_device("cpu").set_threads(3)
    used, unused, simulated = graph.build("cpu"), graph.build("cpu"), graph.build("sim", mma="simt")
    check_chain(used, compute, 500)
    check_chain(simulated, compute, 300)
    used.save(Path(folder, "chain.hidet"))

    def use_everything():
        check_chain(used, compute, 500)
        assert count_threads() >= 3
        check_chain(unused, compute, 70)
        check_chain(simulated, compute, 300)
        check_chain(hm.load(Path(folder, "chain.hidet")), compute, 9)
        check_chain(graph.build("cpu", cache_dir=Path(folder, str(os.getpid()))), compute, 9)
        other, compute_other = make_chain([8, 16, 24])
        check_chain(other.build("cpu"), compute_other, 9)

    in_child(lambda: (use_everything(), in_child(use_everything)))
    worker = multiprocessing.get_context("fork").Process(target=use_everything)
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    check_chain(used, compute, 500)


def fork_beside_busy_threads(folder):
    graph, compute = make_chain([64, 72, 80])
    model, done, x = graph.build("cpu"), threading.Event(), normal(2000, 64)

    def repeat(work):
        turn = 0
        while not done.is_set():
            work(turn := turn + 1)

    threads = [
        threading.Thread(target=repeat, args=[work], daemon=True)
        for work in (
            lambda turn: model(x[: 1000 + turn % 100]),
            lambda _: model(x, instrument=lambda step: done.wait(0.01)),
            lambda turn: make_chain([8, 8 + turn])[0].build("cpu"),
        )
    ]

    def use():
        check_chain(model, compute, 500)
        other, compute_other = make_chain([4, 4])
        check_chain(other.build("cpu"), compute_other, 9)

    for thread in threads:
        thread.start()
    for _ in range(8):
        in_child(use)
    done.set()
    for thread in threads:
        thread.join()


def interrupt_in_child_of_thread(_):
    """In the child, the thread that forked is the main one."""
    model, passed = make_cube().build("cpu"), []

    def interrupt():
        with contextlib.suppress(KeyboardInterrupt), signal_soon():
            model(np.eye(4096, dtype=np.float32))
        os._exit(0)

    thread = threading.Thread(target=lambda: passed.append(in_child(interrupt)))
    thread.start()
    thread.join()
    assert passed


class Fork(ProcessCase):
    def test_the_child_uses_old_and_new_models(self):
        self.run_apart(fork_after_use)

    def test_other_threads_are_running_and_compiling(self):
        self.run_apart(fork_beside_busy_threads)

    def test_the_child_of_a_thread_can_be_interrupted(self):
        self.run_apart(interrupt_in_child_of_thread)


def keep_handlers(folder):
    def find_caught():
        lines = Path("/proc/self/status").read_text().splitlines()
        caught = int(next(line for line in lines if line.startswith("SigCgt")).split()[1], 16)
        # The C library takes some beyond these for its threads.
        return caught % 2**31

    got = []
    signal.signal(signal.SIGUSR1, lambda *_: got.append(True))
    before = find_caught()
    graph, compute = make_chain([8, 8])
    graph.build("cpu").save(Path(folder, "chain.hidet"))
    check_chain(graph.build("cpu", dump_graph_ir=folder), compute, 3)
    assert find_caught() == before
    signal.raise_signal(signal.SIGUSR1)
    assert got


class Signals(ProcessCase):
    def interrupt_run(self, model, size, handler=signal.default_int_handler):
        """Not interrupted, the run would take minutes."""
        run = hm.CudaGraph(model, [np.eye(size, dtype=np.float32)], None)
        with signal_soon(handler):
            try:
                run.run()
            finally:
                self.assertEqual(run.statistics["runs"], 0)

    def check_cube(self, model):
        swap = np.float32([[0, 1], [1, 0]])
        np.testing.assert_array_equal(model(swap), swap)

    def test_a_run(self):
        for device, size in (("cpu", 4096), ("sim", 256)):
            with self.subTest(device):
                model = make_cube().build(device, mma="simt")
                self.check_cube(model)
                with self.assertRaises(KeyboardInterrupt):
                    self.interrupt_run(model, size)
                self.check_cube(model)

    def test_a_compile(self):
        widths = range(8, 200, 8)
        graph, compute = make_chain(widths)
        options = {"cache_dir": self.folder, "mma": "simt"}
        with self.assertRaises(KeyboardInterrupt), signal_soon():
            graph.build(DEVICE, space=2, **options)
        # In that space, each product has many candidates.
        self.assertLess(len(list(self.folder.rglob("code*"))), 2 * len(widths))
        check_chain(graph.build(DEVICE, **options), compute, 5)

    def test_a_tuning(self):
        x = hm.symbol(["n", "n"])
        model = hm.trace_from(x @ x).build("cpu", space=1, cache_dir=self.folder)
        with self.assertRaises(KeyboardInterrupt):
            self.interrupt_run(model, 2048)
        self.assertEqual(list(self.folder.rglob("tuning*")), [])
        self.assert_close(model(normal(9, 9)), normal(9, 9) @ normal(9, 9))
        self.assertNotEqual(list(self.folder.rglob("tuning*")), [])

    def test_generation(self):
        decoder = hm.Decoder(make_decoder().with_cache().build(DEVICE, mma="simt"), 1, 2**20)
        decoder.add_sequence(0)
        decoder.forward([0], [[1, 2]])
        with self.assertRaises(KeyboardInterrupt), signal_soon():
            decoder.generate([0], [[3, 4]], 10**6)
        self.assertEqual(decoder.get_length(0), 2)
        self.assert_close(decoder.forward([0], [[5]])[0], compute_logits([1, 2, 5]))

    def test_a_wait_for_another_thread(self):
        model = hm.trace_from(self.layer).build(DEVICE, mma="simt")
        begun, done = threading.Event(), threading.Event()
        hold = {"instrument": lambda _: (begun.set(), done.wait(100))}
        thread = threading.Thread(target=model, args=[normal(3, 8)], kwargs=hold)
        thread.start()
        begun.wait()
        with self.assertRaises(KeyboardInterrupt), signal_soon():
            model(normal(3, 8))
        self.assertTrue(thread.is_alive())
        done.set()
        thread.join()
        self.check_layer(model)

    def test_the_users_handler_decides(self):
        model, turns = make_cube().build("cpu"), []
        dropped = [hm.trace_from(self.layer).build("cpu")]

        def handler(*_):
            turns.append(dropped.clear())
            if len(turns) == 3:
                raise TimeoutError("enough")
            signal.setitimer(signal.ITIMER_REAL, 0.05)

        with self.assertRaisesRegex(TimeoutError, "enough"):
            self.interrupt_run(model, 4096, handler)
        self.check_cube(model)

    def test_a_handler_cannot_use_the_busy_device(self):
        model = make_cube().build("cpu")
        with self.refuses("signal handler"):
            self.interrupt_run(model, 4096, lambda *_: self.check_cube(model))
        self.check_cube(model)

    def test_no_handler_is_replaced(self):
        self.run_apart(keep_handlers)


def run_on_small_stack(_):
    """A product copies parts of an operand that is no weight to the stack."""
    x, passed = hm.symbol([1024, 1024]), []
    model = hm.trace_from(x @ x).build("cpu")
    _runtime.open_device("cpu").set_threads(1)
    threading.stack_size(48 << 10)
    thread = threading.Thread(target=lambda: passed.append(model(np.ones(x.shape, np.float32))))
    thread.start()
    thread.join()
    np.testing.assert_array_equal(passed[0], 1024)


def change_threads(_):
    graph, compute = make_chain([64, 72])
    model = graph.build("cpu")
    check_chain(model, compute, 1)
    counts = []
    for threads in (1, 5, 2, 1):
        _runtime.open_device("cpu").set_threads(threads)
        check_chain(model, compute, 2000)
        counts.append(count_threads())
    assert [count - counts[0] for count in counts] == [0, 4, 1, 0], counts


class Threads(ProcessCase):
    def test_their_number_changes_between_calls(self):
        self.run_apart(change_threads)
        with self.refuses("from 0 to"):
            _runtime.open_device("cpu").set_threads(-1)
        with self.refuses("no number of threads"):
            _runtime.open_device("sim").set_threads(2)

    def test_the_caller_has_a_small_stack(self):
        self.run_apart(run_on_small_stack)
