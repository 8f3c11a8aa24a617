//===- Passes.td - Passes on scheduled tasks ---------------*- tablegen -*-===//

#ifndef HIDETDIALECT_TASK_TRANSFORMS_PASSES_TD
#define HIDETDIALECT_TASK_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def FuseNorms : Pass<"hidet-fuse-norms", "mlir::ModuleOp"> {
  let summary = "Move a norm into the task of a product that may have few rows";
  let description = [{
    The layer norm or RMS norm then writes a scratch tensor, which is the A of
    the matmul. `skinny` can compute both in one kernel.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Report each fusion, and each refusal with its reason">
  ];
}

def BatchTasks : Pass<"hidet-batch-tasks", "mlir::ModuleOp"> {
  let summary = "Join small tasks that read only the inputs of their function";
  let description = [{
    Weights that come as inputs are prepared anew in each run, mostly by tasks
    that take no longer than their launch. Such tasks become one, with an
    `htask.compute` for each. It stands where the first of them stood. The first
    value of a small state, such as a counter, is an input too.
  }];
}

def HoistChecks : Pass<"hidet-hoist-checks", "mlir::ModuleOp"> {
  let summary = "Make checks of few indices as soon as those are known";
  let description = [{
    The host waits for the last check of a run. If the late checks are all of
    values that are known at least eight calls earlier, they move to one new task
    there.
  }];
}

def HoistLoads : Pass<"hidet-hoist-loads", "hidet::task::TaskOp"> {
  let summary = "Move loads of weights above `htask.await_earlier_kernels`";
  let description = [{
    Only in kernels whose await has `htask.early_bytes`, and up to so many bytes.
    Loads of other inputs in a branch with `htask.in_bounds` move to just below.
  }];
}

def PrefetchWeights : Pass<"hidet-prefetch-weights", "hidet::task::TaskOp"> {
  let summary = "Have kernels prefetch weights before they wait for earlier ones";
}

def StreamWeights : Pass<"hidet-stream-weights", "hidet::task::TaskOp"> {
  let summary = "Keep weights that are read once from filling the L2 cache";
  let description = [{
    In a task with `htask.cold_weights` and a kernel with `htask.reads_once`,
    the loads of large weights become `streaming`.
  }];
}

def InlineVirtualBuffers
    : Pass<"hidet-inline-virtual-buffers", "hidet::task::TaskOp"> {
  let summary = "Fuse prologues and epilogues into scheduled kernels";
  let description = [{
    Replaces each load of a prologue and each store to an epilogue by its body,
    widened to the lanes of the access. An `htask.copy_async` stays asynchronous
    if its lanes are adjacent and aligned in a real buffer, and otherwise goes
    through registers.
  }];
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::vector::VectorDialect"
  ];
}

def UnrollMappings : Pass<"hidet-unroll-mappings", "hidet::task::TaskOp"> {
  let summary = "Write out each `htask.for_each`, one copy per slot";
}

def DrawMappings : Pass<"hidet-draw-mappings"> {
  let summary = "Draw each task mapping in a remark, and change nothing";
  let description = [{
    A cell of the picture is a position, and shows `worker.slot`. A row runs
    along the last dim. Each mapping, of an attribute or a fragment, is drawn
    once.
  }];
}

def BatchStores : Pass<"hidet-batch-stores", "hidet::task::TaskOp"> {
  let summary = "Move stores to outputs below the loads of inputs after them";
  let description = [{
    A task's outputs never overlap its inputs, but PTX cannot say so, and each
    load would wait for the one before. This pass lets a batch of loads be in
    flight together.
  }];
}

#endif // HIDETDIALECT_TASK_TRANSFORMS_PASSES_TD
