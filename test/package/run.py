#!/usr/bin/env python3
"""Installs the build, moves the prefix, and builds and runs the example projects against it."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ADAPTER = ROOT / "examples" / "extension" / "adapter.mlir"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
parser.add_argument("--cmake", default="cmake")
parser.add_argument("options", nargs="*", help="for CMake, to configure the examples")
ARGUMENTS = parser.parse_args()


def run(*command, status=0):
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert result.returncode == status, f"{command}: exit {result.returncode}\n{result.stdout}"
    return result.stdout


class Downstream(unittest.TestCase):
    """The project `example`, built in a copy against the installed `components`."""

    example: str
    components: tuple[str, ...]
    options = ()

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        os.environ["XDG_CACHE_HOME"] = str(cls.folder / "cache")
        for component in cls.components:
            flags = ["--component", component, "--prefix", cls.folder / "installed"]
            run(ARGUMENTS.cmake, "--install", ARGUMENTS.build, *flags)
        cls.prefix = (cls.folder / "installed").rename(cls.folder / "moved here")
        cls.build = cls.folder / "build"
        cls.configure(cls.example, cls.build)
        run(ARGUMENTS.cmake, "--build", cls.build)

    @classmethod
    def configure(cls, example, build, status=0):
        source = shutil.copytree(ROOT / "examples" / example, cls.folder / example)
        options = [f"-DCMAKE_PREFIX_PATH={cls.prefix}", *cls.options, *ARGUMENTS.options]
        return run(ARGUMENTS.cmake, "-S", source, "-B", build, *options, status=status)


class Extension(Downstream):
    example = "extension"
    components = ("Compiler", "Plugin", "Tools")

    def demo(self, *flags):
        return run(self.build / "demo-run", ADAPTER, *flags)

    def test_package_does_not_point_back(self):
        files = list(self.prefix.glob("lib/cmake/HidetMLIR/*"))
        self.assertTrue(files)
        for file in files:
            for place in (ROOT, ARGUMENTS.build.resolve(), self.folder / "installed"):
                self.assertNotIn(f"{place}/", file.read_text(), file)

    def test_installed_tools_lack_the_op(self):
        message = run(self.prefix / "bin" / "hidet-opt", ADAPTER, status=1)
        self.assertIn("demo.snake", message)
        self.assertTrue((self.prefix / "lib" / "HidetPlugin.so").is_file())

    def test_op_pattern_and_template_reach_ptx(self):
        file = self.folder / "adapter.ptx"
        remarks = self.demo("--target=sm_80", f"--emit-ptx={file}", "--remarks")
        # One is written so, and the pattern makes the other.
        self.assertEqual(remarks.count("demo.snake fused with hgraph.matmul as its epilogue"), 2)
        self.assertIn("has the candidate 'low_rank", remarks)
        self.assertIn("cannot use the template low_rank: low_rank takes only a constant K", remarks)
        kernels = re.findall(r"\.entry (\w+)", file.read_text())
        self.assertTrue(kernels)
        self.assertTrue(all("matmul_snake" in name for name in kernels), kernels)
        self.assertTrue("mma.sync" in file.read_text())

    def check_numbers(self, *flags):
        generator = np.random.default_rng(0)
        shapes = {"x": (37, 72), "down": (72, 8), "up": (8, 72)}
        inputs = {
            name: generator.standard_normal(shape, np.float32) for name, shape in shapes.items()
        }
        for name, value in inputs.items():
            np.save(self.folder / f"{name}.npy", value)
            flags += (f"--input={name}={self.folder / name}.npy",)
        report = self.folder / "report.json"
        self.demo(
            *flags, "--mma=simt", "--check", f"--output-dir={self.folder}", f"--json={report}"
        )
        self.assertEqual(json.loads(report.read_text())["kernels"], 2)

        expected = inputs["x"].astype(np.float64)
        for weight in (inputs["down"], inputs["up"]):
            expected = expected @ weight
            expected += np.sin(expected) ** 2
        error = np.load(self.folder / "output_0.npy") - expected
        # The bound of docs/guide/numerics.md for a product in f32.
        self.assertLess(np.linalg.norm(error) / np.linalg.norm(expected), 2e-6)

    def test_numbers_on_cpu(self):
        self.check_numbers("--device=cpu")

    def test_numbers_on_sim(self):
        flags = ["--space=2", "--parallel-k=disabled", "--schedule=low_rank"]
        self.check_numbers("--device=sim", "--target=sm_90a", *flags)

    def test_anchor_fuses_and_runs(self):
        generator = np.random.default_rng(0)
        x = generator.standard_normal((37, 12), np.float32)
        centers = generator.standard_normal((20, 12), np.float32)
        np.savez(self.folder / "inputs.npz", x=x, centers=centers)
        differences = np.maximum(x, 0).astype(np.float64)[:, None] - centers
        expected = np.exp(-np.abs(differences).sum(axis=2))
        report = self.folder / "report.json"
        command = [self.build / "demo-run", ADAPTER.with_name("similarity.mlir"), "--check"]
        command += [f"--input={name}={self.folder}/inputs.npz" for name in ("x", "centers")]
        command += [f"--output-dir={self.folder}", f"--json={report}"]
        for device in (["--device=cpu"], ["--device=sim", "--target=sm_90a"]):
            with self.subTest(device):
                run(*command, *device)
                self.assertEqual(json.loads(report.read_text())["kernels"], 1)
                # Each of 12 additions rounds an exponent that is below 32.
                result = np.load(self.folder / "output_0.npy")
                np.testing.assert_allclose(result, expected, rtol=12 * 32 * 2.0**-24)


class Runtime(Downstream):
    example = "runtime"
    components = ("Runtime",)
    options = ("-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON")

    def test_c_program_runs_a_saved_model(self):
        model, saved = self.folder / "runtime" / "linear.mlir", self.folder / "linear.hidet"
        run(ARGUMENTS.build / "bin" / "hidet-run", model, "--device=cpu", "--save", saved)
        self.assertEqual(run(self.build / "linear", saved, "cpu"), "14 0\n28 1\n")
        self.assertIn(model.name, run(self.build / "linear", model, "cpu", status=1))

    def test_c_program_loads_no_compiler(self):
        libraries = run("ldd", self.build / "linear")
        self.assertIn("libhidet-runtime", libraries)
        self.assertNotRegex(libraries, r"lib(MLIR|LLVM)")
        self.assertNotIn(b"hgraph.matmul", (self.prefix / "lib/libhidet-runtime.so").read_bytes())

    def test_missing_component_is_named(self):
        message = self.configure("extension", self.folder / "refused", status=1)
        self.assertIn("The component Compiler is not installed", message)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
