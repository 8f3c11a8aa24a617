"""Tests utils/layers.py on small source trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "utils" / "layers.py"
LIBRARIES = {
    "lib/CMakeLists.txt": "add_subdirectory(Low)\nadd_subdirectory(High)\nadd_subdirectory(CAPI)\n",
    "lib/Low/Low.h": "",
    "lib/High/High.h": "",
    "include/HidetDialect/High/IR/Ops.h": "",
    "include/hidet-c/Runtime.h": "",
}


class Layers(unittest.TestCase):
    def find_faults(self, files):
        with tempfile.TemporaryDirectory() as root:
            for name, text in (LIBRARIES | files).items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            result = subprocess.run(
                [sys.executable, SCRIPT, root], capture_output=True, text=True, check=False
            )
        self.assertEqual(result.returncode, 1 if result.stderr else 0)
        return result.stderr.splitlines()

    def test_includes_may_go_down_or_out(self):
        files = {
            "lib/High/A.cpp": '#include "Low/Low.h"\n#include "HidetDialect/High/IR/Ops.h"\n',
            "lib/Low/B.cpp": '#include "mlir/High/High.h"\n// #include "High/High.h"\n',
            "lib/CAPI/C.cpp": '#include "hidet-c/Runtime.h"\n#include <vector>\n',
        }
        self.assertEqual(self.find_faults(files), [])

    def test_a_fault_names_its_place(self):
        self.assertEqual(
            self.find_faults({"lib/Low/IR/A.cpp": '\n#include "High/High.h"\n'}),
            ["lib/Low/IR/A.cpp:2: Low includes High/High.h, but High is above it"],
        )

    def test_each_way_of_including_counts(self):
        for name, line in (
            ("include/HidetDialect/Low/A.h", '#include "HidetDialect/High/IR/Ops.h"'),
            ("include/HidetDialect/Low/A.td", 'include "HidetDialect/High/IR/Ops.td"'),
            ("lib/Low/A.cpp", '#include "HidetDialect/High/IR/Ops.h.inc"'),
            ("lib/Low/A.cpp", "#  include <High/High.h>"),
            ("lib/Low/A.cpp", '#include "../High/High.h"'),
            ("lib/High/A.cpp", '#include "hidet-c/Runtime.h"'),
        ):
            with self.subTest(line):
                (fault,) = self.find_faults({name: line})
                self.assertRegex(fault, f"^{name}:1: .* is above it")

    def test_a_new_library_needs_a_place(self):
        self.assertEqual(
            self.find_faults({"lib/New/A.cpp": ""}),
            ["lib/New: New has no place in lib/CMakeLists.txt"],
        )


if __name__ == "__main__":
    unittest.main()
