"""State, and updates of a part of a tensor."""

import numpy as np
from harness import for_each
from harness.programs import ProgramTest


def count(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


WRITE_ROWS = """
func.func @main(%s: !hgraph.state<f32[ROWS, WIDTH]>, %x: f32[n, WIDTH], %at: i64[n, 1]) {
  %old = hgraph.read %s : f32[ROWS, WIDTH]
  %y = hgraph.neg %x : f32[n, WIDTH]
  %new = hgraph.update %old, %y at(%at) axes [0] starts [0, 0] steps [1, 1]
      : (f32[ROWS, WIDTH], f32[n, WIDTH], i64[n, 1]) -> f32[ROWS, WIDTH]
  hgraph.write %new to %s : f32[ROWS, WIDTH]
  return
}"""


class Updates(ProgramTest):
    @for_each(rows=["9", "rows"], width=[1, 7, 64], fuse=[0, 1])
    def test_rows_of_a_state(self, rows, width, fuse):
        text = WRITE_ROWS.replace("ROWS", rows).replace("WIDTH", str(width))
        state, x = count(9, width), count(5, width) + 1
        new = state.copy()
        new[[8, 0, 3]] = -x[[0, 2, 4]]
        at = np.array([[8], [-1], [0], [9], [3]])
        self.expect(text, [state, x, at], [new], f"--fuse={fuse}", "--check")

    def test_no_rows(self):
        text = WRITE_ROWS.replace("ROWS", "9").replace("WIDTH", "4")
        self.expect(text, [count(9, 4), count(0, 4), np.zeros((0, 1), int)], [count(9, 4)])

    def test_one_row_takes_one_kernel_and_no_memory(self):
        text = WRITE_ROWS.replace("ROWS", "4096").replace("WIDTH", "64")
        state = count(4096, 64)
        new = state.copy()
        new[77] = -1
        inputs = [state, np.ones((1, 64), np.float32), np.array([[77]])]
        report = self.expect(text, inputs, [new]).report
        if self.device != "ref":
            self.assertEqual(report["kernels"], 1)
            self.assertLess(report["arena_bytes"], state.nbytes + 1024)

    @for_each(space=[0, 1])
    def test_slices_leave_an_input_alone(self, space):
        text = """
        func.func @main(%x: f32[n, 40], %v: f32[2, 16]) -> (f32[n, 40], f32[n, 40]) {
          %0 = hgraph.update %x, %v axes [] starts [n - 1, 8] steps [-2, 1]
              : (f32[n, 40], f32[2, 16]) -> f32[n, 40]
          %t = hgraph.transpose %v [1, 0] : (f32[2, 16]) -> f32[16, 2]
          %1 = hgraph.update %0, %t axes [] starts [0, 1] steps [1, 3]
              : (f32[n, 40], f32[16, 2]) -> f32[n, 40]
          return %1, %x : f32[n, 40], f32[n, 40]
        }"""
        x, v = count(20, 40), -count(2, 16)
        y = x.copy()
        y[[19, 17], 8:24] = v
        y[:16, [1, 4]] = v.T
        self.expect(text, [x, v], [y, x], f"--space={space}", "--check")
        self.refuse(text, [count(15, 40), v], "n to be at least 16|`n - 16` must not")

    def test_a_strided_slice_must_fit(self):
        text = """
        func.func @main(%x: f32[n], %v: f32[4]) -> f32[n] {
          %0 = hgraph.update %x, %v axes [] starts [0] steps [2] : (f32[n], f32[4]) -> f32[n]
          return %0 : f32[n]
        }"""
        x, v = count(7), -count(4)
        y = x.copy()
        y[::2] = v
        self.expect(text, [x, v], [y])
        self.refuse(text, [count(6), v], "n - 7.* is -1")

    def test_the_old_value_is_read_transposed(self):
        text = """
        func.func @main(%s: !hgraph.state<f32[48, 48]>) -> f32[48, 48] {
          %old = hgraph.read %s : f32[48, 48]
          %t = hgraph.transpose %old [1, 0] : (f32[48, 48]) -> f32[48, 48]
          %part = hgraph.slice %t starts [0, 0] sizes [40, 48] : (f32[48, 48]) -> f32[40, 48]
          %new = hgraph.update %old, %part axes [] starts [1, 0] steps [1, 1]
              : (f32[48, 48], f32[40, 48]) -> f32[48, 48]
          hgraph.write %new to %s : f32[48, 48]
          %again = hgraph.read %s : f32[48, 48]
          %change = hgraph.sub %again, %old : f32[48, 48]
          return %change : f32[48, 48]
        }"""
        old = count(48, 48)
        new = old.copy()
        new[1:41] = old.T[:40]
        self.expect(text, [old], [new - old, new], "--check")

    @for_each(rows=[1, 37])
    def test_two_states_share_a_kernel(self, rows):
        text = """
        func.func @main(%a: !hgraph.state<f32[50]>, %b: !hgraph.state<i64[40]>,
                        %x: f32[n], %at: i64[n]) {
          %old_a = hgraph.read %a : f32[50]
          %old_b = hgraph.read %b : i64[40]
          %y = hgraph.neg %x : f32[n]
          %z = hgraph.cast %y : (f32[n]) -> i64[n]
          %new_a = hgraph.update %old_a, %y at(%at) axes [0] starts [0] steps [1]
              : (f32[50], f32[n], i64[n]) -> f32[50]
          %new_b = hgraph.update %old_b, %z axes [] starts [2] steps [1]
              : (i64[40], i64[n]) -> i64[40]
          hgraph.write %new_a to %a : f32[50]
          hgraph.write %new_b to %b : i64[40]
          return
        }"""
        a, b, x, at = count(50), np.arange(40), count(rows) + 1, 45 - 2 * np.arange(rows)
        new_a, new_b = a.copy(), b.copy()
        new_a[at[at >= 0]] = -x[at >= 0]
        new_b[2 : 2 + rows] = -x
        report = self.expect(text, [a, b, x, at], [new_a, new_b], "--check").report
        if self.device != "ref":
            self.assertEqual(report["kernels"], 1)

    def test_states_swap(self):
        text = """
        func.func @main(%a: !hgraph.state<f32[n]>, %b: !hgraph.state<f32[n]>) -> (f32[n], f32[n]) {
          %x = hgraph.read %a : f32[n]
          %y = hgraph.read %b : f32[n]
          hgraph.write %y to %a : f32[n]
          hgraph.write %x to %b : f32[n]
          %z = hgraph.read %a : f32[n]
          return %x, %z : f32[n], f32[n]
        }"""
        a, b = count(5), -count(5)
        self.expect(text, [a, b], [a, b, b, a])

    def test_a_large_splat_is_updated(self):
        text = """
        func.func @main(%v: f32[1, 100], %at: i32[1, 1]) -> f32[100, 100] {
          %ones = hgraph.constant dense<1.0> : f32[100, 100]
          %0 = hgraph.update %ones, %v at(%at) axes [0] starts [0, 0] steps [1, 1]
              : (f32[100, 100], f32[1, 100], i32[1, 1]) -> f32[100, 100]
          return %0 : f32[100, 100]
        }"""
        y = np.ones((100, 100), np.float32)
        y[42] = count(100)
        self.expect(text, [count(1, 100), np.array([[42]], np.int32)], [y], "--check")
