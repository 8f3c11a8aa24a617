"""Branches, loops, calls and sizes that depend on data."""

import numpy as np
from harness import for_each
from harness.programs import ProgramTest
from harness.sessions import SessionTest

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)

# Takes `%turns` turns. Each replaces `%a` and `%b` by `%next_a` and `%next_b`.
LOOP = """
func.func @main(%x: f32[n, 3], %turns: i64[]) -> (f32[n, 3], f32[n, 3], f32[n, 3]) {
  %zero = hgraph.constant dense<0> : i64[]
  %one = hgraph.constant dense<1> : i64[]
  %w = hgraph.parameter "weight.0" : f32[3, 3]
  %y = hgraph.neg %x : f32[n, 3]
  %go = hgraph.less %zero, %turns : (i64[], i64[]) -> i1[]
  %r:3 = hgraph.while %go (%zero, %x, %y)
      : (i64[], f32[n, 3], f32[n, 3]) -> (i64[], f32[n, 3], f32[n, 3]) {
  ^bb0(%i: i64[], %a: f32[n, 3], %b: f32[n, 3]):
    BODY
    %j = hgraph.add %i, %one : i64[]
    %again = hgraph.less %j, %turns : (i64[], i64[]) -> i1[]
    hgraph.yield %again, %j, NEXT : i1[], i64[], f32[n, 3], f32[n, 3]
  }
  return %r#1, %r#2, %y : f32[n, 3], f32[n, 3], f32[n, 3]
}"""
W = np.array([[0, 1, 0], [0, 0, 1], [-1, 0, 1]], np.float32)

BODIES = {
    "swap": ("", "%b, %a", lambda a, b: (b, a)),
    "same": ("%c = hgraph.add %a, %b : f32[n, 3]", "%c, %c", lambda a, b: (a + b, a + b)),
    "fibonacci": ("%c = hgraph.sub %a, %b : f32[n, 3]", "%b, %c", lambda a, b: (b, a - b)),
    "outer": ("%c = hgraph.add %a, %y : f32[n, 3]", "%c, %x", lambda a, b: (a - X, X)),
    "product": (
        """%t = hgraph.transpose %w [1, 0] : (f32[3, 3]) -> f32[3, 3]
        %fixed = hgraph.matmul %x, %t : (f32[n, 3], f32[3, 3]) -> f32[n, 3]
        %p = hgraph.matmul %a, %w : (f32[n, 3], f32[3, 3]) -> f32[n, 3]
        %c = hgraph.add %p, %fixed : f32[n, 3]""",
        "%c, %b",
        lambda a, b: (a @ W + X @ W.T, b),
    ),
    "update": (
        """%row = hgraph.slice %a starts [0, 0] sizes [1, 3] : (f32[n, 3]) -> f32[1, 3]
        %twice = hgraph.add %row, %row : f32[1, 3]
        %c = hgraph.update %a, %twice axes [] starts [0, 0] steps [1, 1]
            : (f32[n, 3], f32[1, 3]) -> f32[n, 3]""",
        "%c, %a",
        lambda a, b: (a * [[2], [1]], a),
    ),
    "branch": (
        """%bit = hgraph.and %i, %one : i64[]
        %odd = hgraph.cast %bit : (i64[]) -> i1[]
        %c = hgraph.if %odd -> f32[n, 3] {
          hgraph.yield %a : f32[n, 3]
        } else {
          hgraph.yield %a : f32[n, 3]
        }""",
        "%b, %c",
        lambda a, b: (b, a),
    ),
}

POSITIVES = """
func.func @main(%x: f32[n]) -> (f32[count], f32[], f32[n]) {
  %zero = hgraph.constant dense<0.0> : f32[]
  %one = hgraph.constant dense<1> : i64[]
  %is = hgraph.greater %x, %zero : (f32[n], f32[]) -> i1[n]
  %ones = hgraph.cast %is : (i1[n]) -> i64[n]
  %sum = hgraph.reduce sum %ones [0] : (i64[n]) -> i64[]
  hgraph.define ["count"] = %sum for "positives" : i64[]
  %ranks = hgraph.cumsum %ones {axis = 0} : (i64[n]) -> i64[n]
  %kept = hgraph.mul %ranks, %ones : i64[n]
  %at = hgraph.sub %kept, %one : (i64[n], i64[]) -> i64[n]
  %blank = hgraph.broadcast %zero : (f32[]) -> f32[count]
  %y = hgraph.update %blank, %x at(%at) axes [0] starts [0] steps [1]
      : (f32[count], f32[n], i64[n]) -> f32[count]
  %total = hgraph.reduce sum %y [0] : (f32[count]) -> f32[]
  %size = hgraph.evaluate [count] : f32[]
  %scaled = hgraph.mul %x, %size : (f32[n], f32[]) -> f32[n]
  return %y, %total, %scaled : f32[count], f32[], f32[n]
}"""


class Control(ProgramTest):
    @for_each(body=list(BODIES), turns=[0, 1, 4])
    def test_loop(self, body, turns):
        ops, passed, step = BODIES[body]
        a, b = X, -X
        for _ in range(turns):
            a, b = step(a, b)
        text = LOOP.replace("BODY", ops).replace("NEXT", passed)
        self.expect(text, [X, turns], [a, b, -X], "--check", weights=[W])

    @for_each(taken=[True, False])
    def test_only_the_branch_that_is_taken_has_requirements(self, taken):
        text = """
        func.func @main(%c: i1[], %x: f32[n], %at: i64[]) -> f32[] {
          %y = hgraph.if %c -> f32[] {
            hgraph.require [n - 3] else "too short"
            %tail = hgraph.slice %x starts [3] sizes [n - 3] : (f32[n]) -> f32[n - 3]
            %0 = hgraph.gather %tail, %at {axis = 0} : (f32[n - 3], i64[]) -> f32[]
            hgraph.yield %0 : f32[]
          } else {
            %0 = hgraph.reduce sum %x [0] : (f32[n]) -> f32[]
            hgraph.yield %0 : f32[]
          }
          return %y : f32[]
        }"""
        long = X.flatten()
        self.expect(text, [taken, long, 1], [long[4] if taken else long.sum()])
        if taken:
            self.refuse(text, [True, long[:2], 0], "too short")
            self.refuse(text, [True, long, 3], "gather has the index 3")
        else:
            self.expect(text, [False, long[:2], 9], [long[:2].sum()])

    def test_a_bad_index_ends_a_loop_that_would_not_end(self):
        text = """
        func.func @main(%table: i1[n]) -> i64[] {
          %true = hgraph.constant dense<true> : i1[]
          %one = hgraph.constant dense<1> : i64[]
          %r = hgraph.while %true (%one) : (i64[]) -> i64[] {
          ^bb0(%i: i64[]):
            %again = hgraph.gather %table, %i {axis = 0} : (i1[n], i64[]) -> i1[]
            %j = hgraph.add %i, %one : i64[]
            hgraph.yield %again, %j : i1[], i64[]
          }
          return %r : i64[]
        }"""
        self.expect(text, [[True, True, True, False]], [4])
        self.refuse(text, [[True] * 4], "gather has the index 4")

    def test_a_loop_that_takes_no_turn_makes_no_check(self):
        text = """
        func.func @main(%go: i1[], %x: f32[n], %at: i64[]) -> f32[] {
          %false = hgraph.constant dense<false> : i1[]
          %half = hgraph.constant dense<0.5> : f32[]
          %r = hgraph.while %go (%half) : (f32[]) -> f32[] {
          ^bb0(%a: f32[]):
            %0 = hgraph.gather %x, %at {axis = 0} : (f32[n], i64[]) -> f32[]
            hgraph.yield %false, %0 : i1[], f32[]
          }
          return %r : f32[]
        }"""
        self.expect(text, [False, X[0], 7], [0.5])
        self.refuse(text, [True, X[0], 7], "gather has the index 7")

    def test_state_in_a_loop_and_a_function(self):
        text = """
        func.func private @add(%s: !hgraph.state<f32[3]>, %x: f32[3]) -> f32[3] {
          %old = hgraph.read %s : f32[3]
          %new = hgraph.add %old, %x : f32[3]
          hgraph.write %new to %s : f32[3]
          return %old : f32[3]
        }
        func.func @main(%s: !hgraph.state<f32[3]>, %x: f32[3]) -> (f32[3], f32[3]) {
          %true = hgraph.constant dense<true> : i1[]
          %limit = hgraph.constant dense<100.0> : f32[]
          %first = func.call @add(%s, %x) : (!hgraph.state<f32[3]>, f32[3]) -> f32[3]
          %r = hgraph.while %true (%x) : (f32[3]) -> f32[3] {
          ^bb0(%a: f32[3]):
            %b = func.call @add(%s, %a) : (!hgraph.state<f32[3]>, f32[3]) -> f32[3]
            %sum = hgraph.reduce sum %b [0] : (f32[3]) -> f32[]
            %again = hgraph.less %sum, %limit : (f32[], f32[]) -> i1[]
            hgraph.yield %again, %b : i1[], f32[3]
          }
          return %first, %r : f32[3], f32[3]
        }"""
        first, a = np.float32([1, 2, 3]), np.float32([1, 0, 2])
        inputs, state = [first, a], first + a
        while True:
            a, state = state, state + a
            if a.sum() >= 100:
                break
        self.expect(text, inputs, [first, a, state], "--check")
        self.expect(
            text.replace("-> f32[3] {", "-> f32[3] attributes {no_inline} {", 1),
            inputs,
            [first, a, state],
        )

    @for_each(size=[0, 1, 300], fuse=[0, 1])
    def test_a_size_from_data(self, size, fuse):
        for x in (np.arange(size, dtype=np.float32) % 7 - 3, -np.ones(size, np.float32)):
            y = x[x > 0]
            self.expect(POSITIVES, [x], [y, y.sum(), x * len(y)], f"--fuse={fuse}", "--check")

    def test_a_negative_size(self):
        text = """
        func.func @main(%size: i64[]) -> i64[count] {
          hgraph.define ["count"] = %size for "Range" : i64[]
          %0 = hgraph.iota {axis = 0} : i64[count]
          return %0 : i64[count]
        }"""
        self.expect(text, [3], [[0, 1, 2]])
        self.refuse(text, [-1], "Range has the size -1 for `count`")

    @for_each(turns=[0, 1, 40])
    def test_a_carried_tensor_grows(self, turns):
        text = """
        func.func @main(%x: f32[n], %turns: i64[]) -> (f32[size], f32[]) {
          %zero = hgraph.constant dense<0> : i64[]
          %one = hgraph.constant dense<1> : i64[]
          %go = hgraph.less %zero, %turns : (i64[], i64[]) -> i1[]
          %r:2 = hgraph.while %go (%zero, %x) varying ["size"]
              : (i64[], f32[n]) -> (i64[], f32[size]) {
          ^bb0(%i: i64[], %list: f32[size]):
            %length = hgraph.evaluate [size] : f32[]
            %more = hgraph.add %x, %length : (f32[n], f32[]) -> f32[n]
            %longer = hgraph.concat %list, %more {axis = 0} : (f32[size], f32[n]) -> f32[size + n]
            %j = hgraph.add %i, %one : i64[]
            %again = hgraph.less %j, %turns : (i64[], i64[]) -> i1[]
            hgraph.yield %again, %j, %longer : i1[], i64[], f32[size + n]
          }
          %last = hgraph.evaluate [size] : f32[]
          return %r#1, %last : f32[size], f32[]
        }"""
        x = np.arange(50, dtype=np.float32)
        y = np.arange(50 * (turns + 1), dtype=np.float32)
        self.expect(text, [x, turns], [y, np.float32(len(y))], "--check")

    @for_each(taken=[True, False])
    def test_branches_give_different_sizes(self, taken):
        text = """
        func.func @main(%c: i1[], %x: f32[n]) -> f32[size] {
          %y = hgraph.if %c varying ["size"] -> f32[size] {
            %0 = hgraph.concat %x, %x {axis = 0} : (f32[n], f32[n]) -> f32[2 * n]
            hgraph.yield %0 : f32[2 * n]
          } else {
            %0 = hgraph.constant dense<7.0> : f32[1]
            hgraph.yield %0 : f32[1]
          }
          %z = hgraph.neg %y : f32[size]
          return %z : f32[size]
        }"""
        self.expect(text, [taken, X[0]], [-np.tile(X[0], 2) if taken else [-7.0]])

    def test_an_outside_function_must_be_given(self):
        text = """
        func.func @main(%x: f32[3]) -> f32[3] {
          %0 = hgraph.call_outside "all_reduce"(%x) : (f32[3]) -> f32[3]
          return %0 : f32[3]
        }"""
        self.refuse(text, [X[0]], "calls 'all_reduce', but no such function has been given")


class SessionControl(SessionTest, ProgramTest):
    def test_an_output_has_the_size_of_each_run(self):
        session = self.open(self.write_program(POSITIVES))
        for x in X[1], X.flatten(), -abs(X[0]):
            session.write("x", x)
            session.call("run", inputs=["x"], outputs=["y", "sum", "scaled"])
            np.testing.assert_array_equal(session.read("y"), x[x > 0], strict=True)


class SavedControl(ProgramTest):
    devices = ("cpu",)

    def test_a_saved_model_keeps_its_commands(self):
        ops, passed, step = BODIES["product"]
        text = LOOP.replace("BODY", ops).replace("NEXT", passed)
        results = [*step(*step(X, -X)), -X]
        saved = self.folder / "loop.hidet"
        self.expect(text, [X, 2], results, f"--save={saved}", "--benchmark", weights=[W])
        self.expect(saved, [X, 2], results, "--profile", "--debug-tensors")

        saved = self.folder / "positives.hidet"
        results = [[1.0, 3.0], 4.0, X[0] * 2]
        self.expect(POSITIVES, [X[0]], results, f"--save={saved}", "--benchmark")
        self.expect(saved, [X[0]], results, "--profile", "--debug-tensors")
