"""Scatters into a state, which become updates and must still apply in order."""

import numpy as np
from harness import for_each
from harness.programs import ProgramTest

COMBINE = {
    "": lambda _, new: new,
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}

SCATTER = """
func.func @main(%s: !hgraph.state<f32[{base}]>, %i: {indices}, %u: f32[{updates}]) {{
  %old = hgraph.read %s : f32[{base}]
  {prepare}
  %new = hgraph.{op} %old, {at}, %u {attributes}
      : (f32[{base}], {made}, f32[{updates}]) -> f32[{base}]
  hgraph.write %new to %s : f32[{base}]
  return
}}"""


def write(op, base, indices, updates, attributes="", prepare="", made=None):
    at, made = ("%at", made) if made else ("%i", indices)
    return SCATTER.format_map(locals())


def draw(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


def scatter_nd(kind, base, tuples, updates):
    base = base.copy()
    for at in np.ndindex(tuples.shape[:-1]):
        base[tuple(tuples[at])] = COMBINE[kind](base[tuple(tuples[at])], updates[at])
    return base


def scatter_elements(kind, base, indices, updates, axis):
    base = base.copy()
    for at in np.ndindex(indices.shape):
        place = (*at[:axis], indices[at], *at[axis + 1 :])
        base[place] = COMBINE[kind](base[place], updates[at])
    return base


class ScatterUpdates(ProgramTest):
    @for_each(kind=list(COMBINE))
    def test_tuples_that_repeat(self, kind):
        text = write(f"scatter_nd {kind}", "9, 7, 8", "i32[2, 3, 2]", "2, 3, 8")
        tuples = np.array([[[1, 2], [8, 0], [1, 3]], [[-8, -5], [-1, 0], [1, 2]]], np.int32)
        base, updates = draw(9, 7, 8), draw(2, 3, 8)
        self.expect(text, [base, tuples, updates], [scatter_nd(kind, base, tuples, updates)])

    @for_each(kind=["", "sum"], count=[0, 1, 70])
    def test_any_number_of_rows(self, kind, count):
        text = write(f"scatter_nd {kind}", "rows, 40", "i64[n, 1]", "n, 40")
        tuples = np.random.default_rng(0).integers(-30, 30, (count, 1))
        base, updates = draw(30, 40), draw(count, 40)
        self.expect(text, [base, tuples, updates], [scatter_nd(kind, base, tuples, updates)])

    @for_each(kind=["", "sum", "min"], axis=[0, 1, 2])
    def test_elements(self, kind, axis):
        op = f"scatter_elements {kind}"
        text = write(op, "6, 6, 6", "i64[4, 5, 3]", "4, 5, 3", f"{{axis = {axis}}}")
        indices = np.random.default_rng(axis).integers(-6, 6, (4, 5, 3))
        base, updates = draw(6, 6, 6), draw(4, 5, 3)
        wanted = scatter_elements(kind, base, indices, updates, axis)
        self.expect(text, [base, indices, updates], [wanted])

    @for_each(kind=["", "sum"], given=[(4, 1), (1, 8)])
    def test_broadcast_indices(self, kind, given):
        indices = "i64[{}, {}]".format(*given)
        prepare = f"%at = hgraph.broadcast %i : ({indices}) -> i64[4, 8]"
        op = f"scatter_elements {kind}"
        text = write(op, "20, 8", indices, "4, 8", "{axis = 0}", prepare, "i64[4, 8]")
        small = np.resize([3, -17, 5, -1], given)
        base, updates = draw(20, 8), draw(4, 8)
        wanted = scatter_elements(kind, base, np.broadcast_to(small, (4, 8)), updates, 0)
        self.expect(text, [base, small, updates], [wanted])

    @for_each(kind=["", "sum"], given=[(1, 300, 1), (2, 300, 1), (1, 300, 3)])
    def test_many_broadcast_indices(self, kind, given):
        indices, made = "i64[{}, {}, {}]".format(*given), "i64[2, 300, 3]"
        prepare = f"%at = hgraph.broadcast %i : ({indices}) -> {made}"
        op = f"scatter_elements {kind}"
        text = write(op, "3, 400, 4", indices, "2, 300, 3", "{axis = 1}", prepare, made)
        small = np.random.default_rng(0).integers(-40, 40, given)
        base, updates = draw(3, 400, 4), draw(2, 300, 3)
        wanted = scatter_elements(kind, base, np.broadcast_to(small, updates.shape), updates, 1)
        self.expect(text, [base, small, updates], [wanted])

    @for_each(rows=["3", "rows"], kind=["", "sum"])
    def test_a_range_that_wraps_onto_itself(self, rows, kind):
        prepare = """%0 = hgraph.iota {axis = 0} : i64[5, 1]
                     %at = hgraph.add %0, %i : (i64[5, 1], i64[]) -> i64[5, 1]"""
        text = write(f"scatter_nd {kind}", f"{rows}, 4", "i64[]", "5, 4", "", prepare, "i64[5, 1]")
        base, updates = draw(3, 4), draw(5, 4)
        wanted = scatter_nd(kind, base, np.arange(-3, 2)[:, None], updates)
        self.expect(text, [base, np.array(-3), updates], [wanted])

    def test_sums_keep_their_order(self):
        text = write("scatter_nd sum", "64", "i64[3, 1]", "3")
        base, updates = np.ones(64, np.float32), np.array([2**24, 1, -(2**24)], np.float32)
        wanted = base.copy()
        wanted[7] = 0
        self.expect(text, [base, np.full((3, 1), 7), updates], [wanted])

    @for_each(kind=["", "sum"], count=[1, 3])
    def test_a_bad_index(self, kind, count):
        text = write(f"scatter_nd {kind}", "64, 4", f"i64[{count}, 1]", f"{count}, 4")
        self.refuse(text, [draw(64, 4), np.full((count, 1), -65), draw(count, 4)], "-65")
