"""A seeded sample of PyTorch's own OpInfo inputs, for each ATen op that has a rule.

The samples of an op are traced into one graph, without Dynamo, which would take most of the time.
"""

import collections
import random

import torch
from hidet_mlir.torch.aten import RULES, get_table, without_stand_ins
from hidet_mlir.torch.config import Options
from hidet_mlir.torch.partition import Partition
from support import DEVICE, EXHAUSTIVE, FULL_F32, TorchCase
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.passes.fake_tensor_prop import FakeTensorProp
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

# OpInfo's names, by the module whose rules they must all reach.
NAMES = {
    "elementwise": """
        abs acos acosh asin asinh atan atanh cos cosh erf erfc exp exp2 expm1 log log1p neg
        reciprocal rsqrt sigmoid sin sinh sqrt tan tanh ceil floor round trunc sign isnan isinf
        bitwise_not logical_not bitwise_and bitwise_or bitwise_xor logical_and logical_or maximum
        minimum remainder fmod eq ge gt le lt ne add sub mul div.no_rounding_mode
        div.trunc_rounding div.floor_rounding pow __rpow__ where clamp clone to float mish relu
        hardswish silu hardtanh gelu leaky_relu threshold
    """,
    "layout": """
        view reshape unsqueeze squeeze squeeze.multiple permute expand repeat slice select
        split_with_sizes slice_scatter flip cat constant_pad_nd full full_like scalar_tensor arange
        select_scatter
    """,
    "formulas": """
        signbit copysign bitwise_left_shift bitwise_right_shift log2 log10 atan2 hypot fmax fmin
        round.decimals_3 round.decimals_neg_3
    """,
    "strides": """
        as_strided unfold diagonal diagonal_scatter adaptive_max_pool2d adaptive_max_pool3d
        adaptive_avg_pool3d
    """,
    "searching": "searchsorted bucketize masked_scatter",
    "indexing": """
        index_select index_add gather scatter __getitem__ index_put embedding interpolate.nearest
        interpolate.bilinear grid_sample instance_norm
    """,
    "reductions": """
        amax amin sum mean prod any argmax argmin max.reduction_with_dim max.reduction_no_dim
        min.reduction_with_dim min.reduction_no_dim var var_mean cumsum softmax log_softmax
    """,
    "order": "sort argsort topk kthvalue median cumprod cummax cummin",
    "bins": """
        scatter_add scatter_reduce.sum scatter_reduce.prod scatter_reduce.mean scatter_reduce.amax
        scatter_reduce.amin index_reduce.mean index_reduce.amin histc embedding_bag
    """,
    "layers": """
        mm bmm addmm matmul native_layer_norm linear conv1d conv2d conv3d conv_transpose1d
        conv_transpose2d max_pool2d max_pool3d avg_pool2d avg_pool3d group_norm batch_norm rms_norm
        adaptive_avg_pool2d addmv baddbmm
    """,
}
INFOS = {
    f"{x.name}.{x.variant_test_name}".removeprefix("nn.functional.").removesuffix("."): x
    for x in op_db
}
SAMPLES = 12 if EXHAUSTIVE else 2
DTYPES = (torch.float32, torch.int64, torch.bool, *((torch.float16, torch.float64) * EXHAUSTIVE))

aten, prims = torch.ops.aten, torch.ops.prims


def call_overloads(x, n):
    """The rules that OpInfo's functions reach only by chance, on its tensors."""
    with_numbers = "add sub mul div remainder fmod eq ge gt le lt ne".split()
    return [
        *(getattr(aten, name).Scalar(x, 0.75) for name in with_numbers),
        *(getattr(aten, f"bitwise_{name}").Scalar(n, 5) for name in ("and", "or", "xor")),
        aten.div.Scalar_mode(n, -2, rounding_mode="floor"),
        *(getattr(aten, f"bitwise_{name}").Scalar_Tensor(5, n) for name in ("and", "or", "xor")),
        aten.remainder.Scalar_Tensor(5, x),
        aten.copysign.Scalar(x, -1),
        *(op.Tensor_Scalar(n, 2) for op in (aten.bitwise_left_shift, aten.bitwise_right_shift)),
        *(op.Scalar_Tensor(9, n % 4) for op in (aten.bitwise_left_shift, aten.bitwise_right_shift)),
        *(op(n, y) for op in (aten.__lshift__, aten.__rshift__) for y in (2, n % 4)),
        x.view(torch.int16),
        aten.bucketize.Scalar(2, n[0].abs().cumsum(0)),
        aten.searchsorted.Scalar(n[0].abs().cumsum(0), 2.5),
        aten.repeat_interleave.Tensor(n[0] * 0 + 2, output_size=2 * n.size(1)),
        aten.pow.Tensor_Scalar(x, 3),
        aten.pow.Scalar(2, n.abs()),
        aten.clamp.default(x, -1, 2),
        aten.clamp.Tensor(x, n, -n),
        aten.clamp_min.default(x, -1),
        aten.clamp_max.default(x, 2),
        aten.alias(x),
        aten.as_strided(x[None], [1, *x.shape], [7, *x.stride()]),
        torch.full([2], False, device=DEVICE),
        torch.arange(1.5, 9, 2.5, dtype=torch.int64, device=DEVICE),
        aten.detach(x),
        aten.copy(x, n),
        aten._unsafe_view(x + 1, [-1]),
        aten.squeeze.default(x[None]),
        aten.squeeze.dim(x[None], 0),
        aten.empty.memory_format([0, 2], device=DEVICE),
        aten.empty_strided([0, 2], [1, 1], device=DEVICE),
        aten.empty_permuted([0, 2], [1, 0], device=DEVICE),
        torch.tensor([1.5, 2], device=DEVICE) + 1,
        aten._unsafe_index(x, [n[0] % 2]),
        aten.scatter.value(x, 0, n[:1] % 2, 3),
        aten.scatter.src(x, 0, n[:1] % 2, -x),
        aten.scatter.reduce(x, 0, n[:1] % 2, -x, reduce="add"),
        aten.scatter.value_reduce(x, 0, n[:1] % 2, 3, reduce="multiply"),
        aten.sort.stable(n, stable=True)[1],
        aten.sort.default(x)[0],
        aten.median.dim(x, 1)[0],
        *(
            op(x, n[0] % 2, n[1, :1] * 0)[0]
            for op in (aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
        ),
        *(
            op(x)
            for op in (aten.sum.default, aten.mean.default, aten.prod.default, aten.any.default)
        ),
        *(op(x, [0]) for op in (aten.sum.dim_IntList, aten.mean.dim, aten.any.dims)),
        prims.var(x, [0], 1),
        *(op(x, 1) for op in (aten.prod.dim_int, aten.any.dim)),
        aten._native_batch_norm_legit_no_training(x, x[0], x[1], x[0], x[1].abs(), 0.1, 1e-5)[0],
        prims.convert_element_type(x, torch.float64),
        prims.iota(5, start=2, step=3, dtype=torch.int64, device=x.device, requires_grad=False),
    ]


def get_family(op):
    """The tracer of language models adds rules of its own, and those are one family."""
    module = getattr(RULES[op], "func", RULES[op]).__module__
    return "language" if ".language." in module else module.rpartition(".")[2]


def trace(function, tensors):
    with torch._dispatch.python.enable_python_dispatcher(), without_stand_ins():
        functional = torch.func.functionalize(function, remove="mutations")
        module = make_fx(functional, get_table(), "fake", _allow_non_fake_inputs=True)(*tensors)
    module.graph.eliminate_dead_code()
    module.graph._codegen = torch.fx.graph.CodeGen()
    return module


def bind(info, samples):
    """One function of all the samples' tensors."""
    leaves, spec = pytree.tree_flatten([(x.input, x.args, x.kwargs) for x in samples])

    def function(*tensors):
        given = iter(tensors)
        filled = [next(given) if isinstance(x, torch.Tensor) else x for x in leaves]
        calls = pytree.tree_unflatten(filled, spec)
        return pytree.tree_leaves(
            [info.op(first, *args, **kwargs) for first, args, kwargs in calls]
        )

    # One tensor may stand in several places, which tracing would merge.
    return function, [x.detach() for x in leaves if isinstance(x, torch.Tensor)]


class Ops(TorchCase):
    def run_graph(self, function, tensors):
        """Gives the ops that we ran, which are none if any is left to PyTorch."""
        module = trace(function, tensors)
        # A view that leaves a graph is not lowered.
        output = module.graph.output_node()
        with module.graph.inserting_before(output):
            copies = [module.graph.call_function(aten.clone.default, (x,)) for x in output.args[0]]
        for copy in copies:
            fake = copy.args[0].meta["val"]
            with fake.fake_mode:
                copy.meta["val"] = fake.new_empty(fake.shape)
        output.args = (copies,)
        partition = Partition(module)
        self.fallbacks = partition.fallbacks
        if partition.fallbacks:
            return set()
        actual = partition.build(Options(**FULL_F32), [])(*tensors)
        expected = function(*tensors)
        wide = [x.double() if x.is_floating_point() else x for x in tensors]
        for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
            try:
                torch.testing.assert_close(ours, theirs, equal_nan=True)
            except AssertionError:
                # Sums that cancel: eager mode is no more exact than we are.
                self.assertTrue(ours.is_floating_point() and ours.dtype == theirs.dtype, position)
                exact = function(*wide)[position]
                allowed = (
                    4 * (theirs - exact).abs().max()
                    + 8 * torch.finfo(ours.dtype).eps * exact.abs().max()
                )
                if not (ours - exact).abs().max() <= allowed:
                    raise
        return {node.target for node in module.graph.nodes}

    def run_info(self, name, dtype):
        info = INFOS[name]
        torch.manual_seed(0)
        samples = list(info.sample_inputs(DEVICE, dtype))
        chosen = random.Random(name).sample(samples, min(SAMPLES, len(samples)))
        if found := chosen and self.run_graph(*bind(info, chosen)):
            return found
        found = set()
        for sample in chosen:
            found |= self.run_graph(*bind(info, [sample]))
            self.left.update(f"{op} ({why})" for op, why in self.fallbacks.items())
        return found

    def test_fused_rms_norm(self):
        """PyTorch's own tracing keeps this op only on a GPU."""
        sample = next(iter(INFOS["rms_norm"].sample_inputs(DEVICE, torch.float32)))
        x, (shape, weight) = sample.input, sample.args

        def function(x, weight):
            return aten._fused_rms_norm.default(x, shape, weight, None)[0]

        module = torch.fx.symbolic_trace(function)
        FakeTensorProp(module).propagate(x, weight)
        partition = Partition(module)
        self.assertEqual(partition.fallbacks, {})
        self.assert_same(partition.build(Options(), [])(x, weight), function(x, weight))

    def check_family(self, family):
        self.left = collections.Counter()
        # The test above has the samples of this one.
        reached = {aten._fused_rms_norm.default}
        # test_torch_updates.py has those of this one.
        reached.add(aten.copy_.default)
        # test_torch_order.py has those of this one, whose size depends on data.
        reached.add(aten.bincount.default)
        for name in NAMES[family].split():
            supported = [x for x in DTYPES if x in INFOS[name].supported_dtypes(DEVICE)]
            # Integers tie, and the order of equal elements is open.
            if name in ("topk", "kthvalue", "median"):
                supported = [x for x in supported if x.is_floating_point]
            for dtype in supported if EXHAUSTIVE else supported[:1]:
                with self.subTest(op=name, dtype=dtype):
                    reached |= self.run_info(name, dtype)
        x, n = (
            next(s.input for s in INFOS["mm"].sample_inputs(DEVICE, torch.float32)).to(dtype)
            for dtype in (torch.float32, torch.int64)
        )
        reached |= self.run_graph(call_overloads, [x, n])
        self.assertEqual(self.fallbacks, {})
        if EXHAUSTIVE:
            print("samples left to PyTorch:", dict(self.left))
        missed = [str(op) for op in RULES if op not in reached and get_family(op) == family]
        self.assertEqual(missed, [])


# test_torch_backend.py has the samples of attention, test_torch_common.py those of random numbers,
# test_torch_products.py those of grouped products, test_torch_eager.py those of resampling,
# test_language_architectures.py those of language models, and test_torch_control.py the others.
_ELSEWHERE = {"attention", "control", "language", "masks", "products", "resampling", "sampling"}
for _family in {get_family(op) for op in RULES} - _ELSEWHERE:
    setattr(Ops, f"test_{_family}", lambda self, family=_family: self.check_family(family))
