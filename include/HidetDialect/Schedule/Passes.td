//===- Passes.td - Choosing and applying schedules ---------*- tablegen -*-===//

#ifndef HIDETDIALECT_SCHEDULE_PASSES_TD
#define HIDETDIALECT_SCHEDULE_PASSES_TD

include "mlir/Pass/PassBase.td"

def EnumerateCandidates : Pass<"hidet-enumerate-candidates", "mlir::ModuleOp"> {
  let summary = "Merge equal tasks, and clone each once per schedule";
  let description = [{
    All clones stay in the module, each with its schedule, cost and guards, and
    each call lists the clones of its task. The target and the space are
    recorded on the module for the passes that follow.
  }];
  let dependentDialects = ["hidet::task::TaskDialect"];
  let options = [
    Option<"target", "target", "std::string", "\"sm_90a\"",
           "sm_80, sm_86, sm_89, sm_90a or cpu">,
    Option<"space", "space", "unsigned", "0",
           "0: the cost model's choice; 1: a handful; 2: a large space">,
    Option<"parallelK", "parallel-k", "std::string", "\"default\"",
           "default, disabled, search or a number of parts">,
    Option<"reference", "reference", "bool", "false",
           "Only the plain schedule, with f64 accumulators">,
    Option<"remarks", "remarks", "bool", "false",
           "Report each candidate, and each refusal of a template">,
    Option<"printCosts", "print-costs", "bool", "false",
           "Change nothing, but print the cost of each schedule as JSON, with "
           "the names of the constants that bench/fit_costs.py fits">
  ];
}

def ApplySchedule : Pass<"hidet-apply-schedule", "hidet::task::TaskOp"> {
  let summary = "Expand a candidate's anchor into kernels by its schedule";
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::gpu::GPUDialect",
    "mlir::math::MathDialect", "mlir::scf::SCFDialect",
    "mlir::vector::VectorDialect"
  ];
}

#endif // HIDETDIALECT_SCHEDULE_PASSES_TD
