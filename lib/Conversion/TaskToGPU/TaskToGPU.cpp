//===- TaskToGPU.cpp - Move all kernels into one gpu.module ---------------===//

#include "Conversion/TaskToGPU/LongSums.h"
#include "HidetDialect/Conversion/Passes.h"
#include "HidetDialect/Task/IR/TileOps.h"
#include "Task/IR/IndexWidth.h"
#include "Task/IR/ModuleLayout.h"
#include "Task/Transforms/AccessAnalysis.h"
#include "Task/Transforms/SharedLayout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hidet {
#define GEN_PASS_DEF_CONVERTTASKTOGPU
#include "HidetDialect/Conversion/Passes.h.inc"
} // namespace hidet

using namespace hidet;
using namespace hidet::task;
using namespace mlir;

/// Decides on the width of a task's indices, and guards the decision. A
/// candidate with symbolic sizes may be narrow only if another one, the trusted
/// one, is there for the sizes that it then refuses. Only symbols in the shapes
/// of buffers bring that one about.
static unsigned chooseIndexBits(TaskOp task) {
  Exprs sizes;
  auto addSizes = [&](TypeRange types) {
    for (Type type : llvm::make_filter_range(types, llvm::IsaPred<BufferType>))
      if (Expr size = product(cast<BufferType>(type).getShape());
          !llvm::is_contained(sizes, size))
        sizes.push_back(size);
  };
  addSizes(task.getBody()->getArgumentTypes());
  for (Operation &op : *task.getBody())
    addSizes(op.getResultTypes());

  bool mayGuard = task.getSchedule() && !task.getTrusted() &&
                  !llvm::all_of(sizes, std::mem_fn(&Expr::getConstant));
  if (auto spans = dyn_cast_if_present<ExprsAttr>(task->removeAttr(kSpansAttr)))
    llvm::append_range(sizes, spans.getValue());
  if (llvm::any_of(sizes, [&](const Expr &size) {
        std::optional<int64_t> constant = size.getConstant();
        return constant ? *constant > kMaxNarrowIndex : !mayGuard;
      }))
    return 64;
  auto builder = OpBuilder::atBlockBegin(task.getBody());
  for (const Expr &size : sizes)
    if (!size.getConstant())
      GuardOp::create(builder, task.getLoc(), size, Relation::AtMost,
                      kMaxNarrowIndex);
  return 32;
}

/// The symbols, `sms` and the long sums that the code of `body` needs at run
/// time.
static Exprs collectLeaves(Region &body) {
  Exprs leaves;
  auto add = [&](const Expr &leaf) {
    if (!llvm::is_contained(leaves, leaf))
      leaves.push_back(leaf);
    return leaf;
  };
  auto collect = [&](ArrayRef<Expr> exprs) {
    for (const Expr &expr : exprs) {
      size_t count = 0;
      expr.forEachLeaf([&](const Expr::Atom &atom) {
        if (atom.kind != Expr::Kind::Symbol &&
            atom.kind != Expr::Kind::Processors)
          return;
        add(atom.kind == Expr::Kind::Symbol ? Expr::symbol(atom.name)
                                            : Expr::processors());
        ++count;
      });
      if (count > kMaxTermsInKernel)
        mapLongSums(expr, add);
    }
  };
  for (Type type : body.getArgumentTypes())
    if (auto buffer = dyn_cast<BufferType>(type))
      collect(buffer.getShape());
  body.walk([&](Operation *op) {
    for (NamedAttribute attribute : op->getAttrs())
      if (auto exprs = dyn_cast<ExprsAttr>(attribute.getValue()))
        collect(exprs.getValue());
  });
  return leaves;
}

/// A name that PTX and object files accept, whatever the task is called.
static std::string getKernelName(TaskOp task) {
  std::string name = "hidet_" + task.getSymName().str();
  std::replace_if(name.begin(), name.end(), std::not_fn(llvm::isAlnum), '_');
  return name;
}

static Features getNeededFeatures(Operation *op) {
  return TypeSwitch<Operation *, Features>(op)
      .Case([](MmaOp mma) {
        return mma.isAsynchronous() ? Feature::Wgmma : Features();
      })
      .Case([](MmaRegistersOp mma) {
        return mma.getAtom() == Atom::Wgmma ? Feature::Wgmma : Feature::MmaSync;
      })
      .Case([](SyncOp sync) {
        return sync.getScope() == Scope::Cluster ? Feature::Clusters
                                                 : Feature::Threads;
      })
      .Case([](KernelOp kernel) {
        return kernel.getCluster() > 1 ? Feature::Clusters : Features();
      })
      .Case([](LoadRemoteOp) { return Feature::Clusters; })
      .Case<MmaFenceOp, MmaWaitOp>([](auto) { return Feature::Wgmma; })
      .Case<PipelineOp, PrefetchMapOp, PrefetchTileOp>(
          [](auto) { return Feature::Tma; })
      .Case([](SpecializeOp) { return Feature::SetMaxRegisters; })
      .Case([](StoreFragmentOp) { return Feature::StoreMatrix; })
      .Case<CopyAsyncOp, CopyCommitOp, CopyWaitOp>(
          [](auto) { return Feature::CopyAsync; })
      .Default(Features());
}

namespace {

class Outliner {
public:
  Outliner(gpu::GPUModuleOp module, const Architecture &architecture)
      : rewriter(module.getContext()), symbols(module),
        architecture(architecture) {}

  LogicalResult outline(TaskOp task) {
    if (task.getOps<KernelOp>().empty())
      return success();
    unsigned indexBits = architecture.isHost() ? 64 : chooseIndexBits(task);
    for (KernelOp kernel : llvm::to_vector(task.getOps<KernelOp>()))
      if (failed(verifyFitsTarget(kernel)) ||
          failed(outline(kernel, indexBits)))
        return failure();
    for (Operation &op : llvm::make_early_inc_range(*task.getBody()))
      if (isOpTriviallyDead(&op))
        op.erase();
    return success();
  }

private:
  LogicalResult verifyFitsTarget(KernelOp kernel) {
    if (int64_t bytes = SharedLayout(kernel).bytes;
        bytes > architecture.sharedBytes)
      return kernel.emitOpError("needs ")
             << bytes << " bytes of shared memory, but " << architecture.name
             << " has " << architecture.sharedBytes;
    if (architecture.isHost() && kernel.getThreads() != 1)
      return kernel.emitOpError("has ")
             << kernel.getThreads() << " threads, but a block on cpu has one";
    auto check = [&](Operation *op) {
      if (std::optional<Feature> missing =
              architecture.features.findMissing(getNeededFeatures(op)))
        return WalkResult(op->emitOpError("is unsupported on ")
                          << architecture.name << ", which lacks "
                          << getFeatureName(*missing));
      return WalkResult::advance();
    };
    return failure(kernel.walk(check).wasInterrupted());
  }

  /// Gives the body the arguments of a `gpu.func`, and returns what they take.
  SmallVector<Value> isolate(KernelOp kernel) {
    Location loc = kernel.getLoc();
    Region &body = kernel.getBodyRegion();
    SmallVector<Value> captured;
    // Constants and indices are computed again, which may capture more.
    while (true) {
      SetVector<Value> outside;
      getUsedValuesDefinedAbove(body, outside);
      if (outside.empty())
        break;
      rewriter.setInsertionPointToStart(kernel.getBody());
      for (Value value : outside) {
        Value inside;
        if (isa<BufferType, TensorMapType>(value.getType())) {
          captured.push_back(value);
          inside = body.addArgument(value.getType(), loc);
        } else {
          inside = rewriter.clone(*value.getDefiningOp())
                       ->getResult(cast<OpResult>(value).getResultNumber());
        }
        replaceAllUsesInRegionWith(value, inside, body);
      }
    }
    rewriter.setInsertionPointToStart(kernel.getBody());
    kernel.getBlockId().replaceAllUsesWith(
        gpu::BlockIdOp::create(rewriter, loc, gpu::Dimension::x));
    kernel.getThreadId().replaceAllUsesWith(
        gpu::ThreadIdOp::create(rewriter, loc, gpu::Dimension::x));
    kernel.getBody()->eraseArguments(0, 2);
    return captured;
  }

  /// Leaves an `htask.await_earlier_kernels`, and prefetches, just where the
  /// target has a use for them.
  void placeAwait(KernelOp kernel) {
    bool isPlaced = false;
    kernel.walk([&](Operation *op) {
      isPlaced |= isa<AwaitEarlierKernelsOp>(op);
      if (isa<AwaitEarlierKernelsOp, StartNextKernelOp, PrefetchOp>(op) &&
          !architecture.has(Feature::EarlyStart))
        op->erase();
    });
    rewriter.setInsertionPointToStart(kernel.getBody());
    if (!isPlaced && architecture.has(Feature::EarlyStart))
      AwaitEarlierKernelsOp::create(rewriter, kernel.getLoc());
  }

  LogicalResult outline(KernelOp kernel, unsigned indexBits) {
    auto task = kernel->getParentOfType<TaskOp>();
    Location loc = kernel.getLoc();
    if (task.getAnchor() || !task.getOps<PrologueOp>().empty() ||
        !task.getOps<EpilogueOp>().empty())
      return task.emitOpError("still has an anchor, a prologue or an epilogue");
    SmallVector<Value> arguments = isolate(kernel);
    placeAwait(kernel);
    Exprs leaves = collectLeaves(kernel.getBodyRegion());
    Block *body = kernel.getBody();
    for ([[maybe_unused]] const Expr &leaf : leaves)
      body->addArgument(rewriter.getI64Type(), loc);
    rewriter.setInsertionPointToEnd(body);
    rewriter.replaceOpWithNewOp<gpu::ReturnOp>(body->getTerminator());

    OpBuilder detached(kernel.getContext());
    auto function = gpu::GPUFuncOp::create(
        detached, loc, getKernelName(task),
        rewriter.getFunctionType(body->getArgumentTypes(), {}));
    symbols.insert(function);
    function.getBody().takeBody(kernel.getBodyRegion());
    describe(function, kernel, leaves, indexBits);

    rewriter.setInsertionPoint(kernel);
    rewriter.replaceOpWithNewOp<LaunchOp>(
        kernel, function.getName(), arguments, leaves, kernel.getBlocks(),
        kernel.getThreads(), kernel.getCluster(), SharedLayout(function).bytes,
        /*starts_early=*/architecture.has(Feature::EarlyStart));
    return success();
  }

  void describe(gpu::GPUFuncOp function, KernelOp kernel, ArrayRef<Expr> leaves,
                unsigned indexBits) {
    auto alongX = [&](uint32_t size) {
      return rewriter.getDenseI32ArrayAttr({int32_t(size), 1, 1});
    };
    function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                      rewriter.getUnitAttr());
    function.setKnownBlockSizeAttr(alongX(kernel.getThreads()));
    function->setAttr(kIndexBitsAttr,
                      rewriter.getI32IntegerAttr(int32_t(indexBits)));
    if (!architecture.isHost())
      function->setAttr(
          NVVM::NVVMDialect::getMinctasmAttrName(),
          rewriter.getI32IntegerAttr(int32_t(kernel.getBlocksPerProcessor())));
    // The plain schedule judges the others, so it shares no math with them.
    if (ScheduleAttr schedule =
            kernel->getParentOfType<TaskOp>().getScheduleAttr();
        architecture.isHost() && schedule && schedule.getName() != "plain")
      function->setAttr(kVectorMathAttr, rewriter.getUnitAttr());
    if (kernel.getCluster() > 1)
      function->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                        alongX(kernel.getCluster()));

    Multiples multiples(kernel->getParentOfType<TaskOp>());
    unsigned position = function.getNumArguments() - leaves.size();
    for (const Expr &leaf : leaves) {
      function.setArgAttr(position, kLeafAttr,
                          ExprAttr::get(kernel.getContext(), leaf));
      if (int64_t factor = multiples.refine(leaf).getKnownFactor(); factor > 1)
        function.setArgAttr(position, kMultipleOfAttr,
                            rewriter.getI64IntegerAttr(factor));
      ++position;
    }
  }

  IRRewriter rewriter;
  SymbolTable symbols;
  const Architecture &architecture;
};

struct ConvertTaskToGPUPass
    : hidet::impl::ConvertTaskToGPUBase<ConvertTaskToGPUPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module.lookupSymbol(kKernelsSymbol))
      return;
    const Architecture *architecture = getArchitecture(module);
    if (!architecture)
      return signalPassFailure();

    auto builder = OpBuilder::atBlockEnd(module.getBody());
    Outliner outliner(
        gpu::GPUModuleOp::create(builder, module.getLoc(), kKernelsSymbol),
        *architecture);
    for (TaskOp task : module.getOps<TaskOp>())
      if (failed(outliner.outline(task)))
        return signalPassFailure();
  }
};

} // namespace
