//===- Emitter.h - What the lowerings of htask ops build with ---*- C++ -*-===//

#ifndef HIDET_LIB_CONVERSION_TASKTONVVM_EMITTER_H
#define HIDET_LIB_CONVERSION_TASKTONVVM_EMITTER_H

#include "HidetDialect/Task/IR/IndexScope.h"
#include "Task/Transforms/SharedLayout.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace hidet::task {

inline constexpr llvm::StringLiteral kSharedMemorySymbol = "hidet_shared";

/// What all lowerings within one kernel share.
struct KernelContext {
  /// A symbol, or `sms`, is `quotient * factor`.
  struct Leaf {
    Expr leaf;
    mlir::Value quotient;
    int64_t factor;
  };
  llvm::SmallVector<Leaf> leaves;
  SharedLayout layout;
  bool isHost;
  bool hasTallF64Mma;
  bool usesWgmma = false;
  /// Whether it has an `htask.start_next_kernel`.
  bool startsNextKernel = false;
};

/// A builder for the lowering of one op. It takes the op's original operands,
/// whose types tell the layouts, and finds their lowered values itself.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  Emitter(mlir::Operation *op, mlir::ConversionPatternRewriter &rewriter,
          const KernelContext &kernel)
      : ImplicitLocOpBuilder(op->getLoc(), rewriter), rewriter(rewriter),
        kernel(kernel) {}

  const KernelContext &getKernel() const { return kernel; }
  mlir::Value getLowered(mlir::Value value) {
    return rewriter.getRemappedValue(value);
  }

  Expr getExpr(mlir::Value index) { return resolve(scope.getExpr(index)); }
  Exprs getExprs(mlir::ValueRange variables, llvm::ArrayRef<Expr> exprs);
  Expr getThread();
  /// A variable for a value that is not negative, computed here.
  Expr let(const Expr &expr) { return scope.getExpr(emitIndex(expr)); }

  mlir::Value emitIndex(const Expr &expr);
  mlir::Value emitI32(const Expr &expr);
  mlir::Value emitI64(const Expr &expr);

  /// The offset of an element, as a count of elements, before any swizzle.
  Expr getOffset(mlir::Value memory, llvm::ArrayRef<Expr> index);
  mlir::Value emitAddress(mlir::Value memory, const Expr &offset);
  /// For instructions that apply the swizzle themselves.
  mlir::Value emitUnswizzledAddress(mlir::Value memory, const Expr &offset);
  /// The start of the shared memory that `op` allocates.
  mlir::Value emitAllocation(mlir::Operation *op);
  mlir::Value advance(mlir::Value pointer, const Expr &bytes);

  /// The same place in the shared memory of a block of the cluster.
  mlir::Value mapToBlock(mlir::Value pointer, mlir::Value block);

  /// Accesses with as few instructions as alignment allows.
  mlir::Value emitLoad(mlir::Value memory, llvm::ArrayRef<Expr> index,
                       mlir::Type type, mlir::Value block = {},
                       bool isStreaming = false);
  void emitStore(mlir::Value value, mlir::Value memory,
                 llvm::ArrayRef<Expr> index);

  /// Between a struct or a vector and its elements.
  llvm::SmallVector<mlir::Value> unpack(mlir::Value aggregate);
  mlir::Value packStruct(mlir::ValueRange elements);
  mlir::Value packVector(mlir::ValueRange elements);

  mlir::ConversionPatternRewriter &rewriter;

private:
  Expr resolve(const Expr &expr);
  mlir::Value emitAtom(const Expr::Atom &atom);
  /// How many lanes one instruction can access, and with what alignment.
  std::pair<int64_t, int64_t> chooseWidth(const Expr &offset, int64_t lanes,
                                          int64_t elementBytes) const;

  const KernelContext &kernel;
  IndexScope scope;
};

/// A list of lowerings. Each is a function that returns the op's new value, or
/// nothing.
class Lowerings {
public:
  Lowerings(mlir::RewritePatternSet &patterns,
            const mlir::TypeConverter &converter, const KernelContext &kernel)
      : patterns(patterns), converter(converter), kernel(kernel) {}

  template <typename Result, typename Op>
  void add(Result (*lower)(Emitter &, Op)) {
    patterns.add<Pattern<Result, Op>>(converter, patterns.getContext(), lower,
                                      kernel);
  }

private:
  template <typename Result, typename Op>
  struct Pattern : mlir::ConversionPattern {
    Pattern(const mlir::TypeConverter &converter, mlir::MLIRContext *context,
            Result (*lower)(Emitter &, Op), const KernelContext &kernel)
        : ConversionPattern(converter, Op::getOperationName(), 1, context),
          lower(lower), kernel(kernel) {}

    mlir::LogicalResult
    matchAndRewrite(mlir::Operation *op, llvm::ArrayRef<mlir::Value>,
                    mlir::ConversionPatternRewriter &rewriter) const override {
      Emitter emitter(op, rewriter, kernel);
      if constexpr (std::is_void_v<Result>) {
        lower(emitter, llvm::cast<Op>(op));
        rewriter.eraseOp(op);
      } else {
        rewriter.replaceOp(op, lower(emitter, llvm::cast<Op>(op)));
      }
      return mlir::success();
    }

    Result (*lower)(Emitter &, Op);
    const KernelContext &kernel;
  };

  mlir::RewritePatternSet &patterns;
  const mlir::TypeConverter &converter;
  const KernelContext &kernel;
};

void addMemoryLowerings(Lowerings &lowerings);
void addSynchronizationLowerings(Lowerings &lowerings);
void addMmaLowerings(Lowerings &lowerings);

/// The barrier that a step's producers arrive on.
mlir::Value emitFullBarrier(Emitter &b, mlir::Value pipeline, mlir::Value step);

} // namespace hidet::task

#endif // HIDET_LIB_CONVERSION_TASKTONVVM_EMITTER_H
