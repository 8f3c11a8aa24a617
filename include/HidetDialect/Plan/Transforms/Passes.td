//===- Passes.td - Passes on plans -------------------------*- tablegen -*-===//

#ifndef HIDETDIALECT_PLAN_TRANSFORMS_PASSES_TD
#define HIDETDIALECT_PLAN_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def FindWeights : Pass<"hidet-find-weights", "mlir::ModuleOp"> {
  let summary = "Run once, at load, what follows from weights alone";
  let description = [{
    The outputs of a dispatch become weights if it reads only weights and its task
    uses no symbol. It also leaves any branch or loop, unless it could fail.
  }];
}

def MarkWeights : Pass<"hidet-mark-weights", "mlir::ModuleOp"> {
  let summary = "Tell tasks which inputs they may read early";
  let description = [{
    `htask.weights` lists the inputs that are weights of the plan.
    `htask.early_cache` marks attention whose cache is ready when its block begins.
    `htask.cold_weights` says that the model's weights outgrow the L2 cache.
  }];
}

def RemoveCopies : Pass<"hidet-remove-copies", "hidet::plan::EntryOp"> {
  let summary = "Work in place wherever the old value is dead";
  let description = [{
    The two buffers of a copy become one, unless either is written while the
    other is still needed. That serves updates, writes of state, the results of
    branches and what loops carry.
  }];
}

def FreeBuffers : Pass<"hidet-free-buffers", "hidet::plan::EntryOp"> {
  let summary = "End the life of each buffer after its last use";
  let description = [{
    Buffers whose lives do not overlap can share memory. Their offsets depend on
    the symbols, so the runtime packs them when it knows the sizes.
  }];
}

def PlaceBarriers : Pass<"hidet-place-barriers", "mlir::ModuleOp"> {
  let summary = "Decide which launches may overlap";
  let description = [{
    On Hopper a kernel starts while earlier ones still run, and waits for them by
    itself. A barrier forbids that. One goes before the first dispatch of a run,
    of a region and after any other work, and between a write and a dispatch that
    reads that buffer before it waits.
  }];
}

#endif // HIDETDIALECT_PLAN_TRANSFORMS_PASSES_TD
