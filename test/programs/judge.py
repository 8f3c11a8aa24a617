"""Compares a compiled program with eager mode, one statement at a time.

Most statements have one right result. A sum or a transcendental function has several, and what is
computed from it could differ without bound. So the compiled program also returns each such value.
Eager mode checks it against a bound for that one op, and then goes on with the compiled value.
Errors thus never add up, and all else must be equal.
"""

import itertools
import linecache
import math
import re

import torch
from program import evaluate, find_names

# The error of one op, in epsilons of the type that it computes in, which is f32 or f64.
EPSILONS = 16
# The same for a statement of several ops, in epsilons of the type that each of them rounds to.
MIDWAY_EPSILONS = 4
FILE = "a_program.py"


class Mismatch(Exception):
    pass


def is_same(x, y):
    return (x == y) | (x.isnan() & y.isnan())


def compare(what, ours, theirs, allow=None):
    if not isinstance(theirs, torch.Tensor):
        if type(ours) is not type(theirs) or repr(ours) != repr(theirs):
            raise Mismatch(f"{what} is {ours!r}, and in eager mode {theirs!r}")
        return
    forms = [f"{x.dtype}{list(x.shape)} on {x.device}" for x in (ours, theirs)]
    if forms[0] != forms[1]:
        raise Mismatch(f"{what} is {forms[0]}, and in eager mode {forms[1]}")
    is_right = is_same(ours, theirs)
    if allow and theirs.is_floating_point() and not is_right.all():
        is_right |= allow(ours, theirs)
    if not is_right.all():
        at = tuple((~is_right).nonzero()[0].tolist())
        raise Mismatch(
            f"{what}{list(at)} is {ours[at].item()!r}, and in eager mode {theirs[at].item()!r}; "
            f"{int((~is_right).sum())} of {ours.numel()} elements differ"
        )


def widen(x):
    if not isinstance(x, torch.Tensor):
        return x
    return x.to(torch.float64 if x.is_floating_point() else x.dtype, copy=True)


def make_bound(statement, scope):
    """Says which elements lie between eager's result and that in f64, give or take the error."""
    names = find_names(f"{statement.text} {statement.size}")
    wide = scope | {name: widen(scope[name]) for name in names}

    def allow(ours, theirs):
        torch.set_default_dtype(torch.float64)
        try:
            size, exact = eval(statement.size, wide), eval(statement.text, wide).double()
        finally:
            torch.set_default_dtype(torch.float32)
        dtype = theirs.dtype
        limits = torch.finfo(torch.promote_types(dtype, torch.float32))
        unit = EPSILONS * limits.eps
        if statement.rounds_midway:
            unit = max(unit, MIDWAY_EPSILONS * torch.finfo(dtype).eps)
        eager = theirs.double()
        size = torch.as_tensor(size, dtype=torch.float64, device=ours.device)
        magnitude = size + exact.abs().nan_to_num(0, 0)
        error = unit * (magnitude + limits.tiny)
        # Where eager mode has rounded an operand, its own last rounding may go either way.
        is_apart = ~is_same(exact.to(dtype), theirs)
        error = error + is_apart * torch.finfo(dtype).eps * eager.abs().nan_to_num(0, 0)
        low, high = torch.fmin(exact, eager) - error, torch.fmax(exact, eager) + error
        is_within = (low.to(dtype) <= ours) & (ours <= high.to(dtype))
        # Whether a partial sum overflows depends on the order of the terms.
        may_overflow = (size > limits.max) & ((size < math.inf) | (dtype == torch.float64))
        return is_within | is_same(ours, exact.to(dtype)) | may_overflow

    return allow


def get_memory(x):
    """All of its storage, so that a write beside a view is seen."""
    return x.new_empty(0).set_(x.untyped_storage())


def list_aliases(named):
    tensors = {k: x for k, x in named.items() if isinstance(x, torch.Tensor) and x.numel()}
    return {
        (first, second)
        for (first, x), (second, y) in itertools.combinations(tensors.items(), 2)
        if x.untyped_storage().data_ptr() == y.untyped_storage().data_ptr()
    }


def check_call(program, call, arguments, outcome):
    scope = program.make_inputs(call)
    has_raised = isinstance(outcome, Exception)
    results, seen = ([], {}) if has_raised else outcome
    for each in program.statements:
        allow = make_bound(each, scope) if each.name in seen else None
        try:
            scope[each.name] = evaluate(each.text, scope)
        except Exception as error:
            if has_raised:
                return
            raise Mismatch(f"{each.name} has a value, and eager mode raises {error!r}") from None
        if allow:
            compare(each.name, seen[each.name], scope[each.name], allow)
            # An expanded tensor cannot be written. It is an operand, which the op has given back.
            steps = zip(scope[each.name].shape, scope[each.name].stride(), strict=True)
            if not any(size > 1 and stride == 0 for size, stride in steps):
                scope[each.name].copy_(seen[each.name])
    if has_raised:
        # Faults are compared by their text, and addresses differ from one run to the next.
        text = re.sub(r" at 0x\w+", "", str(outcome))
        raise Mismatch(f"it raises {type(outcome).__name__}: {text[:500]}")

    ours = dict(zip(program.results + program.parameters, results + arguments, strict=True))
    for name, value in ours.items():
        compare(name, value, scope[name])
        if name in program.parameters and isinstance(value, torch.Tensor):
            compare(f"the storage of {name}", get_memory(value), get_memory(scope[name]))
    if differing := list_aliases(ours) ^ list_aliases({name: scope[name] for name in ours}):
        raise Mismatch(f"these share memory on one side only: {sorted(differing)}")


def find_fault(program, **settings):
    """What is wrong when `torch.compile` gets these settings, or None."""
    torch.compiler.reset()
    scope = program.make_scope()
    # Dynamo notes the line of each op, as it would for a function in a file.
    source = program.write_function()
    linecache.cache[FILE] = len(source), None, source.splitlines(keepends=True), FILE
    exec(compile(source, FILE, "exec"), scope)
    compiled = torch.compile(scope["program"], dynamic=program.dynamic, **settings)
    # All calls come first, so that one that spoils the results of another is found.
    calls = []
    for call in range(program.calls):
        arguments = list(map(program.make_inputs(call).get, program.parameters))
        try:
            calls.append((arguments, compiled(*arguments)))
        except Exception as error:
            calls.append((arguments, error))
    for call, (arguments, outcome) in enumerate(calls):
        try:
            check_call(program, call, arguments, outcome)
        except Mismatch as mismatch:
            return f"in call {call}, {mismatch}"
    return None


def shrink(program, fault, **settings):
    """A program of as few of the statements as still fail, and its fault."""
    for statement in reversed(program.statements):
        smaller = program.without(statement.name)
        is_new = 0 < len(smaller.statements) < len(program.statements)
        if is_new and (found := find_fault(smaller, **settings)):
            program, fault = smaller, found
    return program, fault
