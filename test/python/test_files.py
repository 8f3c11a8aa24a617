"""Files that change under a loaded model, and saving over files."""

import contextlib
import json
import os
import shutil
import struct
import tempfile
import unittest
from pathlib import Path

import hidet_mlir as hm
import numpy as np
import onnx
from onnx import numpy_helper, parser

DEVICE = os.environ.get("HIDET_TEST_DEVICE", "cpu")
# Files of the first size are read, and those of the second are mapped.
SMALL, LARGE = 64, 2**19

GRAPH = """func.func @main(%x: tensor<f32>) -> tensor<{0}xf32> {{
  %w = hgraph.parameter "w" : tensor<{0}xf32>
  %y = hgraph.mul %x, %w : (tensor<f32>, tensor<{0}xf32>) -> tensor<{0}xf32>
  return %y : tensor<{0}xf32>
}}"""


def export(path, size, value, **options):
    text = f"g (float x) => (float[{size}] y) {{ y = Mul(x, w) }}"
    model = parser.parse_model('<ir_version: 10, opset_import: ["" : 18]>' + text)
    model.graph.initializer.append(numpy_helper.from_array(np.full(size, value, "f4"), "w"))
    onnx.save(model, path, format="protobuf", **options)


def write_weights(path, size, value, name="w"):
    header = json.dumps({name: {"dtype": "F32", "shape": [size], "data_offsets": [0, 4 * size]}})
    data = np.full(size, value, "f4").tobytes()
    path.write_bytes(struct.pack("<Q", 248) + header.ljust(248).encode() + data)


def replace(new, old):
    os.replace(shutil.copy(new, old.with_suffix(".next")), old)


def copy_with_the_old_time(new, old):
    status = old.stat()
    os.utime(shutil.copyfile(new, old), ns=(status.st_atime_ns, status.st_mtime_ns))


# Each takes a file with other weights, and the one that was loaded.
IN_PLACE = [shutil.copyfile, copy_with_the_old_time, lambda _, old: os.truncate(old, 10)]
BY_NAME = [replace, lambda _, old: old.unlink()]


class FilesTest(unittest.TestCase):
    def make_folder(self):
        folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, folder)
        return folder

    def assert_gives(self, model, value):
        np.testing.assert_array_equal(model(np.ones((), "f4")), value)

    # Each of these writes a model, and gives the file with its weights and a way to load it.

    def write_onnx(self, folder, size, value):
        export(folder / "model", size, value)
        return folder / "model", lambda: hm.from_onnx(folder / "model")

    def write_external(self, folder, size, value):
        options = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
        export(folder / "model.pb", size, value, **options)
        return folder / "data", lambda: hm.from_onnx(folder / "model.pb")

    def write_shards(self, folder, size, value):
        (folder / "model.mlir").write_text(GRAPH.format(size))
        (folder / "I.JSON").write_text(json.dumps({"weight_map": {"w": "shard"}}))
        write_weights(folder / "shard", size, value)
        return folder / "shard", lambda: hm.from_mlir(folder / "model.mlir", folder / "I.JSON")

    def each_change(self, write):
        """Gives a loader, a change of its file, and a context in which that may be noticed."""
        for size in (SMALL, LARGE):
            new, _ = write(self.make_folder(), size, 3)
            for change in IN_PLACE + BY_NAME:
                old, load = write(self.make_folder(), size, 2)
                noticed = self.assertRaisesRegex(hm.Error, f"{old.name}: the file has changed")
                is_lost = size == LARGE and change in IN_PLACE
                context = (lambda it=noticed: it) if is_lost else contextlib.nullcontext
                yield load, lambda change=change, old=old, new=new: change(new, old), context

    def test_a_graph_keeps_its_first_weights_or_says_so(self):
        for write in (self.write_onnx, self.write_external, self.write_shards):
            for load, change, context in self.each_change(write):
                graph = load()
                built = graph.build(DEVICE)
                change()
                self.assert_gives(built, 2)
                with context():
                    self.assert_gives(graph.build(DEVICE), 2)
                with context():
                    self.assert_gives(hm.optimize(graph, DEVICE).build(DEVICE), 2)

    def test_a_saved_model_keeps_its_first_weights(self):
        def write(folder, size, value):
            self.write_onnx(folder, size, value)[1]().build(DEVICE).save(folder / "m.hidet")
            return folder / "m.hidet", lambda: hm.load(folder / "m.hidet")

        for load, change, context in self.each_change(write):
            model, again = load(), self.make_folder() / "again.hidet"
            change()
            self.assert_gives(model, 2)
            with context():
                model.save(again)
            if again.exists():
                self.assert_gives(hm.load(again), 2)

    def test_saving_spares_the_sources(self):
        for write in (self.write_onnx, self.write_external, self.write_shards):
            folder, link = self.make_folder(), self.make_folder() / "link.hidet"
            model = hm.optimize(write(folder, SMALL, 2)[1](), DEVICE).build(DEVICE)
            for source in list(folder.iterdir()):
                before = source.read_bytes()
                link.symlink_to(source)
                with self.assertRaisesRegex(hm.Error, "would overwrite"):
                    model.save(link)
                self.assertEqual(source.read_bytes(), before)
                link.unlink()

    def test_a_saved_model_is_saved_over_itself(self):
        folder = self.make_folder()
        self.write_onnx(folder, LARGE, 2)[1]().build(DEVICE).save(path := folder / "m.hidet")
        path.chmod(0o600)
        model = hm.load(path)
        for _ in range(2):
            model.save(path)
        self.assertEqual(path.stat().st_mode & 0o777, 0o600)
        self.assert_gives(hm.load(path), 2)

    def test_weights_replace_what_is_built_in_or_say_so(self):
        folder = self.make_folder()
        export(folder / "m.onnx", 1, 2)
        write_weights(folder / "new", 1, 3)
        self.assert_gives(hm.from_mlir(folder / "m.onnx", folder / "new").build(DEVICE), 3)
        write_weights(folder / "other", 1, 3, name="v")
        with self.assertRaisesRegex(hm.Error, "no weight to replace by 'v'"):
            hm.from_mlir(folder / "m.onnx", folder / "other")
