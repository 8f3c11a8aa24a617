"""Programs that can tell where their tensors lie: strides, offsets, overlaps and assignments."""

import gc
import itertools
import warnings
import weakref

import torch
import torch.nn.functional as F
from hidet_mlir.torch import FallbackWarning, collect_statistics
from support import DEVICE, FULL_F32, TorchCase, compile_strictly, randn
from torch import nn
from torch.utils import _pytree as pytree


class MemoryCase(TorchCase):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", FallbackWarning)

    def check(self, function, *cuts, strict=False, forms=(False, True)):
        """Each cut makes the inputs of one call from 48 numbers. All of those must end as in eager
        mode, as must the inputs, and results must be the same views of them."""

        def observe(run, cut):
            base = torch.arange(48.0, device=DEVICE)
            inputs = cut(base)
            results = pytree.tree_leaves((run(*inputs), inputs))
            places = [x.storage_offset() if is_view_of(x, base) else None for x in results]
            return results, [each or 0 for each in places], [x is None for x in places], base

        for dynamic in forms:
            torch.compiler.reset()
            options = {**FULL_F32, "strict": strict}
            compiled = torch.compile(
                function, backend="hidet_mlir", dynamic=dynamic, options=options
            )
            for number, cut in enumerate(cuts):
                with self.subTest(dynamic=dynamic, call=number):
                    self.assert_same(observe(compiled, cut), observe(function, cut))


def is_view_of(x, base):
    return x.untyped_storage().data_ptr() == base.untyped_storage().data_ptr()


def corner(row, column):
    return lambda base: [base.view(8, 6)[row : row + 3, column : column + 3]]


def rows(first):
    return lambda base: [base.view(8, 6)[first : first + 3]]


class Strides(MemoryCase):
    def test_as_strided_reads_around_an_input_that_was_written(self):
        for write in (
            lambda m: m.__setitem__(0, -1),
            lambda m: m[1:].zero_(),
            lambda m: m.mul_(2),
            lambda m: m.T.copy_(m.T.flip(0)),
            lambda m: torch.neg(m, out=m),
            lambda m: m.clamp_(2, 9),
        ):

            def function(m, write=write):
                write(m)
                return m.as_strided((2, 5), (6, 1)) + 0, torch.as_strided(m, (4,), (2,), 3) * 2

            self.check(function, corner(0, 0), corner(2, 1), rows(1))

    def test_a_write_through_as_strided_reaches_around_an_input(self):
        def function(m):
            m.as_strided((2, 5), (6, 1)).add_(100)
            return m + 1

        self.check(function, corner(0, 0), corner(2, 1))

    def test_as_strided_of_a_result_that_was_written(self):
        def function(x):
            y = x.T * 2
            y[1] = x[:, 0]
            part = y[2:]
            part += 1
            return y.as_strided((3, 3), (1, 2)) + 0, part.as_strided((4,), (3,)) + 0

        self.check(function, rows(0), rows(2))

    def test_views_of_an_input_that_was_written(self):
        def function(m):
            m[0] = -1
            return m[1:, : m.size(1) - 1], m.unfold(1, 2, 1) * 2, m.diagonal() + 0, m.T

        self.check(function, corner(0, 0), corner(2, 1), rows(0), rows(3))

    def test_views_of_an_input_follow_its_offset(self):
        def function(m):
            return m[1], m.unfold(0, 2, 1), m.diagonal(1) * 2, m[1:].unfold(1, 2, 1) + 1

        def strided(m):
            return function(m), m.as_strided((2,), (7,)), m.as_strided((2,), (3,), 1) + 0

        for each in function, strided:
            self.check(each, rows(1), rows(0), rows(4), corner(1, 1), corner(3, 2))

    def test_ops_that_are_traced_at_the_offset_of_their_input(self):
        for function in (
            lambda m: m.fill_diagonal_(-1) + 1,
            lambda m: m[1:].mul_(2).fill_diagonal_(-1),
            lambda m: torch.slice_scatter(m, -m[:1], 0, 1, 2).fill_diagonal_(-1) + 1,
            lambda m: torch.diagonal_scatter(m, -m[0]) + 1,
            lambda m: m.as_strided((2,), (2,), m.storage_offset() + 1) + 0,
        ):
            self.check(function, corner(0, 0), corner(2, 1), corner(0, 1), corner(0, 0))

        def function(a, b):
            a.view(2, 2).fill_diagonal_(-1)
            return b + 1

        self.check(function, apart, pair(0, 2), pair(3, 1), pair(4, 2))

    def test_copies_that_keep_the_strides_of_their_operand(self):
        def scatter(m):
            return torch.slice_scatter(m, m[:1] * -1, 0, 1, 2)

        self.check(scatter, corner(0, 0), strict=True)
        self.check(lambda m: scatter(m).unfold(0, 2, 1) + 0, corner(0, 0), corner(1, 2))
        self.check(lambda m: scatter(m).as_strided((2, 4), (6, 1), 7) + 0, corner(1, 1), rows(1))

    def test_a_result_with_gaps(self):
        def function(m):
            y = torch.empty_strided((3, 3), (1, 5), device=DEVICE).copy_(m)
            y[0] = 7
            return y

        self.check(function, corner(0, 0))

    def test_results_keep_the_strides_of_axes_of_one(self):
        def function(x):
            y = (x * 2).contiguous(memory_format=torch.channels_last)
            return y + 1, y.mean((2, 3), keepdim=True).clone(memory_format=torch.channels_last)

        cuts = (2, 1, 4, 6), (1, 8, 1, 6), (1, 2, 4, 6)
        self.check(function, *(lambda base, x=x: [base.view(x).permute(0, 3, 1, 2)] for x in cuts))

    def test_an_input_that_overlaps_itself(self):
        def write(m):
            m[0] += 100
            return m * 2

        cuts = lambda x: [x[:4].expand(3, 4)], lambda x: [x[2:8].unfold(0, 4, 1)]
        self.check(write, lambda x: [x.view(12, 4)[:3]], *cuts, strict=True)
        self.check(lambda m: (m + 1, m.sum(0), m.T), *cuts, strict=True)

    def test_a_write_through_a_view_that_overlaps_itself(self):
        def function(x):
            y, z = x * 2, x * 3
            y.expand(2, 3, 6)[1, 1:] = -1
            windows = z.unfold(1, 3, 1)
            windows[:, 1].mul_(5)
            return y + 1, z + 1, windows + 1

        self.check(function, rows(1))

    def test_a_write_that_has_no_functional_form(self):
        self.check(lambda m: m.add_(1).polygamma_(1) * 2, rows(0), corner(1, 1))

    def test_a_new_tensor_is_no_view_of_its_operand(self):
        def function(m):
            made = [m.roll(0), torch.unsqueeze_copy(m, 0), torch.t_copy(m), F.pad(m, (0, 0))]
            for each in made:
                each.add_(1)
            return made, m.as_strided((2,), (2,)) + 0

        self.check(function, rows(1))

    def test_lazy_negation_and_conjugation(self):
        def as_complex(base):
            return torch.view_as_complex(base.view(-1, 2))

        def write(x):
            x[1:] *= 3
            return x + 1

        cuts = lambda x: [as_complex(x).imag], lambda x: [as_complex(x).conj().imag]
        self.check(lambda x: (x * 2 + 1, x[1:]), *cuts, lambda x: [torch._neg_view(x)])
        self.check(write, *cuts, lambda x: [torch._neg_view(x)])
        cuts = lambda x: [as_complex(x).clone()], lambda x: [as_complex(x).clone().conj()]
        self.check(lambda z: (z.imag + 1, z.conj().imag * 2, z.conj().imag[:1] + 1), *cuts)


def pair(first, second):
    return lambda base: [base[first : first + 4], base[second : second + 4]]


def apart(base):
    return [base[:4], base[4:8].clone()]


def add_then_multiply(a, b):
    a.add_(10)
    return a * b


class Results(MemoryCase):
    def test_out_keeps_its_strides(self):
        def function(x, y):
            return torch.add(y, y, out=x @ x), torch.neg(y, out=x + 1)

        x, y = randn(2, 2, 3, 3), randn(2, 3, 3, 2).movedim(-1, 1)
        for dynamic in False, True:
            torch.compiler.reset()
            self.assert_same(compile_strictly(function, dynamic)(x, y), function(x, y))

    def test_views_of_a_written_product_share_its_memory(self):
        def function(x, y):
            first = (x @ y)[1:].add_(1)
            return first, first[None]

        for x, y in (randn(3, 3, 2), randn(2)), (randn(3, 3, 2), randn(2, 4)):
            results = compile_strictly(function)(x, y)
            self.assert_same(results, function(x, y))
            self.assertTrue(is_view_of(*results))


class Overlaps(MemoryCase):
    def test_in_any_order_of_calls(self):
        cuts = apart, pair(0, 2), pair(3, 2), pair(0, 4), pair(8, 8), lambda x: [x[:4]] * 2
        for first in range(len(cuts)):
            self.check(add_then_multiply, *cuts[first:], *cuts[:first], strict=True, forms=[False])
        self.check(add_then_multiply, *cuts, strict=True, forms=[True])

    def test_in_one_graph_and_in_inference_mode(self):
        compiled, before = compile_strictly(add_then_multiply), collect_statistics()["graphs"]
        with torch.inference_mode():
            for cut in apart, *(pair(x, 12) for x in range(8, 20)):
                ours, theirs = (cut(torch.arange(48.0, device=DEVICE)) for _ in range(2))
                self.assert_same((compiled(*ours), ours), (add_then_multiply(*theirs), theirs))
        # One for inputs that are apart. For all overlaps, one before the write and one after it.
        self.assertEqual(collect_statistics()["graphs"], before + 3)

    def test_when_only_the_sizes_change(self):
        cuts = [lambda x, n=n: [x[:n], x[6 : 6 + n]] for n in (4, 6, 7, 9, 5)]
        self.check(add_then_multiply, *cuts, strict=True)

    def test_writes_keep_their_order(self):
        def function(a, b):
            before = b + 0
            a.mul_(2)
            b[1:] = a[:-1] * 3
            a.data.sub_(1)
            return before, a + b

        self.check(function, apart, pair(0, 2), pair(2, 0), pair(1, 1), strict=True)

    def test_of_other_shapes_and_types(self):
        def function(a, b):
            a.neg_()
            return b + 1

        def square(x):
            return x[:16].view(4, 4)

        self.check(
            function,
            lambda x: [square(x), square(x).clone().T],
            lambda x: [square(x), square(x).T],
            lambda x: [x[0:8:2], x[1:9:2]],
            lambda x: [x[0:8:2], x[2:10:2]],
            lambda x: [x[:4], x.clone().view(torch.int32)[2:6]],
            lambda x: [x[:4], x.view(torch.int32)[2:6]],
            strict=True,
        )

    def test_of_two_storages(self):
        self.check(add_then_multiply, lambda x: [x[:4], torch.from_dlpack(x[2:6])], apart)

    def test_with_a_buffer_or_a_parameter(self):
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("total", torch.arange(8.0, device=DEVICE))
                self.scale = nn.Parameter(torch.arange(8.0, device=DEVICE))

            def forward(self, x):
                self.total += 1
                x.mul_(2)
                return x + self.total[:4] * self.scale[:4]

        ours, theirs = Model(), Model()
        compiled = compile_strictly(ours)
        for cut in lambda m: m.total[:4].clone(), lambda m: m.total[2:6], lambda m: m.scale[1:5]:
            self.assert_same(compiled(cut(ours).detach()), theirs(cut(theirs).detach()))
            self.assert_same(ours.state_dict(), theirs.state_dict())

    def test_under_autocast_and_without_gradients_inside(self):
        def function(a, b):
            with torch.no_grad(), torch.autocast(DEVICE, torch.bfloat16):
                a.add_(1)
                # On a GPU, eager mode would pad a head of 4, and return a slice of the result.
                scores = F.scaled_dot_product_attention(*[b.repeat(1, 1, 1, 2)] * 3)
                return scores, a[:, None] @ b[None]

        with torch.enable_grad():
            self.check(function, apart, pair(0, 2), strict=True)
            self.assertTrue(torch.is_grad_enabled())

    def test_with_python_numbers_and_sizes_that_depend_on_data(self):
        def function(a, b, scale, count):
            a.mul_(scale)
            # Of `found + count`, PyTorch's trace does not know the stride of the axis of 1.
            found = (b > 7).nonzero()
            return b[:count] * scale, found, found[:, 0] + count

        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            for dynamic in False, True:
                torch.compiler.reset()
                compiled = torch.compile(function, backend="hidet_mlir", dynamic=dynamic)
                for count, cut in enumerate((apart, pair(0, 2), pair(3, 1))):
                    inputs = (cut(torch.arange(48.0, device=DEVICE)) for _ in range(2))
                    self.assert_same(
                        *(
                            f(*x, 2.5, count + 2)
                            for f, x in zip((compiled, function), inputs, strict=True)
                        )
                    )

    def test_inputs_that_are_apart_keep_one_graph(self):
        compiled, before = compile_strictly(add_then_multiply), collect_statistics()["graphs"]
        for cut in apart, pair(0, 4), pair(9, 5):
            compiled(*cut(randn(48)))
        self.assertEqual(collect_statistics()["graphs"], before + 1)

    def test_inputs_are_not_kept(self):
        for cut in apart, pair(0, 2):
            torch.compiler.reset()
            compiled, inputs = compile_strictly(add_then_multiply), cut(randn(48))
            compiled(*inputs)
            kept = list(map(weakref.ref, inputs))
            del inputs
            gc.collect()
            self.assertEqual([each() for each in kept], [None, None])


class Assignments(MemoryCase):
    def test_beside_constants_and_branches(self):
        @torch.compiler.assume_constant_result
        def make_table():
            return torch.arange(6.0, device=DEVICE)

        def function(x):
            x.data = x + make_table()
            ones = torch.tensor([1.0] * 6, device=DEVICE).mul_(2)
            return torch.cond(x.sum() > 300, torch.sin, torch.cos, (x,)) * ones

        self.check(function, rows(0), rows(4), rows(0), forms=[False])

    def test_data_is_assigned(self):
        def function(x):
            old = x[1]
            x.data = x * 2
            return x + 1, old + 1, x

        self.check(function, rows(0), rows(2), corner(1, 1), strict=True)

    def test_data_is_assigned_and_written(self):
        def function(x, y):
            x += 1
            x.data = y
            x *= 2
            return x + y

        self.check(function, apart, pair(0, 2), strict=True)

    def test_data_of_a_parameter_is_assigned(self):
        def step(model, x):
            model.weight.data = model.weight.clamp(-0.1, 0.1) * 2
            return model(x)

        ours, theirs, x = nn.Linear(8, 4).to(DEVICE), nn.Linear(8, 4).to(DEVICE), randn(3, 8)
        theirs.load_state_dict(ours.state_dict())
        compiled = compile_strictly(step, freeze_weights=True)
        for _ in range(3):
            self.assert_same((compiled(ours, x), ours.weight), (step(theirs, x), theirs.weight))

    def test_the_layout_changes(self):
        changes = (
            lambda x: x.set_(x.T * 2),
            lambda x: x.resize_(2, 4),
            lambda x: x.resize_as_(x[1:]),
            lambda x: x.t_(),
            lambda x: x.unsqueeze_(0),
            lambda x: x.as_strided_((2, 2), (1, 3)),
            lambda x: setattr(x, "data", torch.cat([x, x])),
            lambda x: setattr(x, "data", x.T * 3),
        )
        for change, is_input in itertools.product(changes, (True, False)):

            def function(x, change=change, is_input=is_input):
                x = x if is_input else x + 1
                old = x[1]
                change(x)
                x += 1
                return x * 2, old * 2

            with self.subTest(change=changes.index(change), is_input=is_input):
                self.check(function, rows(0), rows(2))
