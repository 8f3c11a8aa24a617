//===- Passes.td - Conversions between dialects ------------*- tablegen -*-===//

#ifndef HIDETDIALECT_CONVERSION_PASSES_TD
#define HIDETDIALECT_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertGraphToTask : Pass<"hidet-convert-graph-to-task", "mlir::ModuleOp"> {
  let summary = "Turn each fused group into a task and a call of it";
  let description = [{
    The ops before a group's anchor become its prologues and those after it its
    epilogue, each as a function from an index to a scalar. Constants,
    parameters and reshapes that stand alone stay in the graph.
  }];
  let dependentDialects = [
    "hidet::task::TaskDialect", "mlir::arith::ArithDialect",
    "mlir::math::MathDialect", "mlir::scf::SCFDialect"
  ];
}

def ConvertTaskToPlan : Pass<"hidet-convert-task-to-plan", "mlir::ModuleOp"> {
  let summary = "Turn each entry function into a plan on buffers";
  let description = [{
    Each result gets a buffer of its own, and whatever is to be overwritten is
    copied first. The functions that an entry calls become a part of it.
  }];
  let dependentDialects = ["hidet::plan::PlanDialect"];
}

def ConvertTaskToGPU : Pass<"hidet-convert-task-to-gpu", "mlir::ModuleOp"> {
  let summary = "Move all kernels into one `gpu.module`";
  let description = [{
    Each `htask.kernel` becomes a `gpu.func` in `@kernels` and leaves an
    `htask.launch` behind. A kernel gets 32-bit indices where its tensors are
    small enough; where their sizes are symbolic, that becomes a guard.
  }];
  let dependentDialects = [
    "hidet::task::TaskDialect", "mlir::arith::ArithDialect",
    "mlir::gpu::GPUDialect", "mlir::NVVM::NVVMDialect"
  ];
}

def ConvertTaskToNVVM
    : Pass<"hidet-convert-task-to-nvvm", "mlir::gpu::GPUModuleOp"> {
  let summary = "Pick the instructions for accesses and tile ops";
  let description = [{
    Lays out shared memory, turns index expressions into arithmetic, accesses
    into the widest loads and stores that are provably aligned, and tile ops
    into NVVM ops. All kernels use one declaration of shared memory.
  }];
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect",
    "mlir::math::MathDialect", "mlir::NVVM::NVVMDialect",
    "mlir::scf::SCFDialect", "mlir::vector::VectorDialect"
  ];
}

def ExpandMath : Pass<"hidet-expand-math", "mlir::gpu::GPUModuleOp"> {
  let summary = "Expand the math functions that PTX lacks";
  let description = [{
    Upstream lowers them to calls into libdevice, which comes with the CUDA
    toolkit. This pass writes them out, so that users need only the driver.
    It also converts vectors of bytes to floats by bit operations, which are
    faster than the instruction for it.
  }];
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::LLVM::LLVMDialect",
    "mlir::math::MathDialect", "mlir::NVVM::NVVMDialect",
    "mlir::scf::SCFDialect", "mlir::vector::VectorDialect"
  ];
}

def ConvertGPUToLLVM
    : Pass<"hidet-convert-gpu-to-llvm", "mlir::gpu::GPUModuleOp"> {
  let summary = "Lower kernels to the LLVM and NVVM dialects";
  let description = [{
    Upstream's conversions, with each kernel's own index width, and with tensor
    maps passed by value.
  }];
  let dependentDialects = [
    "mlir::cf::ControlFlowDialect", "mlir::LLVM::LLVMDialect",
    "mlir::NVVM::NVVMDialect"
  ];
}

def ConvertGPUToHost : Pass<"hidet-convert-gpu-to-host", "mlir::ModuleOp"> {
  let summary = "Lower kernels of one thread per block to host functions";
  let description = [{
    Replaces the `gpu.module` by a module of the LLVM dialect, in which a kernel
    takes its packed arguments and the number of the block to run.
  }];
  let dependentDialects = [
    "mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
    "mlir::func::FuncDialect", "mlir::LLVM::LLVMDialect",
    "mlir::vector::VectorDialect"
  ];
}

#endif // HIDETDIALECT_CONVERSION_PASSES_TD
