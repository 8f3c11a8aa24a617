"""Branches and loops. Eager mode runs them in plain Python, as PyTorch's own would compile."""

import torch
import torch._higher_order_ops as higher_order


def cond(test, first, second, operands=()):
    if torch.compiler.is_compiling():
        return torch.cond(test, first, second, operands)
    return (first if test else second)(*operands)


def while_loop(test, turn, carried):
    if torch.compiler.is_compiling():
        return higher_order.while_loop(test, turn, carried)
    while test(*carried):
        carried = turn(*carried)
    return carried


def scan(turn, carried, rows, reverse):
    if torch.compiler.is_compiling():
        return higher_order.scan(turn, carried, rows, reverse=reverse)
    results = []
    for row in rows.flip(0) if reverse else rows:
        carried, result = turn(carried, row)
        results.append(result)
    return carried, torch.stack(results[::-1] if reverse else results)
