"""Graphs: traced from tensors or read from files, and compiled."""

import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_size_t
from typing import Any

from . import _arrays, _native, _options, _runtime
from ._builder import Builder, pack_names
from ._native import Error, Handle
from ._signature import Outputs
from .compiled import CompiledGraph, CudaGraph
from .tensor import Node, Tensor


class Graph:
    """A model that is not yet compiled. It prints as `hgraph`."""

    def __init__(self, model: Handle, is_decoder: bool = False) -> None:
        self._model, self._is_decoder = model, is_decoder
        self._default: CompiledGraph | None = None
        self._reimport: Callable[[Mapping[str, Any]], Graph | None] | None = None

    def __str__(self) -> str:
        return _native.take_text(_native.function("ModelPrint")(self._model))

    def _transform(self, name: str, *arguments: object) -> Handle:
        model = _native.create("Model", "ModelCopy", self._model)
        _native.call(name, model, *arguments)
        return model

    def with_cache(self) -> "Graph":
        """For a decoder with past keys and values: the form that `Decoder` runs."""
        return Graph(self._transform("ModelUseCache"), is_decoder=True)

    def build(self, device: str = "auto", space: int = 0, **options: object) -> CompiledGraph:
        """Compiles for `auto`, `cuda`, `cuda:N`, `cpu` or `sim`, with `hidet-run`'s options."""
        opened = _runtime.open_device(device)
        spelled = _options.spell({**options, "space": space})
        request = opened.get_compile_options(spelled)
        program = _native.create("Program", "Compile", self._model, request)
        if self._is_decoder:
            _native.call("ProgramAddSampler", program, request)
        compiled = CompiledGraph(program, opened, spelled)
        if reimport := self._reimport:

            def rebuild(examples: Mapping[str, Any]) -> CompiledGraph | None:
                graph = reimport(examples)
                return graph.build(device, space, **options) if graph else None

            compiled._rebuild = rebuild
        return compiled

    def _get_default(self) -> CompiledGraph:
        self._default = self._default or self.build()
        return self._default

    # These stand for the same calls on the result of `build()`.

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        return self._get_default()(*inputs, **named)

    def run(self, /, *inputs: Any, **named: Any) -> Outputs:
        return self._get_default().run(*inputs, **named)

    def dummy_inputs(self, **dims: int) -> list[Any]:
        return self._get_default().dummy_inputs(**dims)

    def latency(self, /, *inputs: Any, **named: Any) -> float:
        return self._get_default().latency(*inputs, **named)

    def cuda_graph(self, /, *inputs: Any, **named: Any) -> CudaGraph:
        return self._get_default().cuda_graph(*inputs, **named)


def _collect(outputs: Sequence[Tensor]) -> tuple[list[Node], list[Tensor]]:
    """The nodes that the outputs need, each after its operands, and the symbols among them."""
    found: dict[Node, Tensor] = {}
    pending = list(outputs)
    while pending:
        tensor = pending.pop()
        if tensor._node not in found:
            found[tensor._node] = tensor
            pending += tensor._node.operands
    nodes = sorted(found, key=lambda node: node.serial)
    return nodes, [found[node] for node in nodes if not node.emit]


def _check_inputs(inputs: Sequence[Tensor], symbols: Sequence[Tensor]) -> None:
    given: set[Node] = set()
    for position, each in enumerate(inputs):
        if not isinstance(each, Tensor) or each._node.emit:
            raise Error(f"input {position} is {each!r}, which does not come from symbol()")
        if each._node in given:
            raise Error(f"input {position} is ambiguous: {each!r} is given twice")
        given.add(each._node)
    if unbound := [each for each in symbols if each._node not in given]:
        raise Error(f"unbound input: the outputs depend on {unbound}, which inputs does not list")


def trace_from(
    outputs: Tensor | Sequence[Tensor] | Mapping[str, Tensor],
    inputs: Tensor | Sequence[Tensor] | None = None,
) -> Graph:
    """The graph that computes `outputs`, which a mapping also names. With more than one symbol,
    `inputs` gives their order."""
    names = list(outputs) if isinstance(outputs, Mapping) else []
    listed = outputs.values() if isinstance(outputs, Mapping) else outputs
    results = [listed] if isinstance(listed, Tensor) else list(listed)
    if strays := [each for each in results if not isinstance(each, Tensor)]:
        raise Error(f"an output must be a Tensor, not {type(strays[0]).__name__}")
    nodes, symbols = _collect(results)
    if inputs is None and len(symbols) > 1:
        raise Error(f"the order of the inputs {symbols} is ambiguous; pass inputs=[...]")
    ordered = symbols if inputs is None else [inputs] if isinstance(inputs, Tensor) else [*inputs]
    _check_inputs(ordered, symbols)

    builder = Builder()
    values = {
        each._node: [builder.input(each.name or f"input_{position}", each.dtype, each.shape)]
        for position, each in enumerate(ordered)
    }
    for node in nodes:
        if node.emit:
            values[node] = node.emit(builder, [values[x._node][x._position] for x in node.operands])
    returned = [values[each._node][each._position] for each in results]
    return Graph(builder.finish(returned, names))


def from_mlir(
    path: str | os.PathLike[str],
    weights: str | os.PathLike[str] | None = None,
    entry: str | None = None,
) -> Graph:
    """Reads an `.mlir` or `.mlirbc` file, with its parameters from a safetensors file. `entry`
    names the function; by default it is `main`, or the only public one."""
    model = _native.create("Model", "ModelLoad", path, weights)
    if entry is not None:
        _native.call("ModelSelectEntry", model, entry)
    return Graph(model)


def from_onnx(path: str | os.PathLike[str], inputs: Mapping[str, Any] | None = None) -> Graph:
    """Imports an ONNX file. It is built for the values that `inputs` has of those that decide a
    shape, an axis or a branch. A call may leave these out, and may not give them other values."""
    graph = _load_onnx(path, inputs or {})
    _allow_reimport(graph, os.path.abspath(path), os.stat(path).st_mtime_ns, [])
    return graph


def _allow_reimport(graph: Graph, path: str, written: int, earlier: Sequence[Handle]) -> None:
    """Lets `graph` give the one in which the dims broadcast that do so in some example inputs."""
    models = [*earlier, graph._model]

    def reimport(examples: Mapping[str, Any]) -> Graph | None:
        try:
            if os.stat(path).st_mtime_ns != written:
                return None
            other = _load_onnx(path, examples)
        except (Error, OSError):
            return None
        if str(other) in (str(Graph(each)) for each in models):
            return None
        _allow_reimport(other, path, written, models)
        return other

    graph._reimport = reimport


def _load_onnx(path: str | os.PathLike[str], inputs: Mapping[str, Any]) -> Graph:
    views = [_arrays.view_on_host(each) for each in inputs.values()]
    tensors = [each.to_native() for each in views]
    given = (pack_names(inputs), _native.array(_native.Tensor, tensors), c_size_t(len(tensors)))
    try:
        return Graph(_native.create("Model", "ModelLoadWithInputs", path, None, *given))
    except Error as error:
        in_python = "from_onnx(path, inputs={name: array})"
        raise Error(str(error).replace("hidetModelLoadWithInputs", in_python)) from None


def optimize(graph: Graph, device: str = "auto", **options: object) -> Graph:
    """The graph, simplified and fused for a device. `build` also does this by itself."""
    request = _runtime.open_device(device).get_compile_options(_options.spell(options))
    return Graph(graph._transform("ModelOptimize", request), graph._is_decoder)
