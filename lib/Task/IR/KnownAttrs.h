//===- KnownAttrs.h - The names of htask's attributes -----------*- C++ -*-===//
//
// KnownAttrs.cpp says where each may stand, and with which values.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_TASK_IR_KNOWNATTRS_H
#define HIDET_LIB_TASK_IR_KNOWNATTRS_H

#include "llvm/ADT/StringRef.h"

namespace hidet::task {

/// Attributes that a module has once its candidates are enumerated.
inline constexpr llvm::StringLiteral kTargetAttr = "htask.target";
inline constexpr llvm::StringLiteral kSpaceAttr = "htask.space";
inline constexpr llvm::StringLiteral kVersionAttr = "htask.version";
/// The version of the format of lowered modules.
inline constexpr int64_t kFormatVersion = 2;

/// On a call: what it stands for. See OriginAttr.h.
inline constexpr llvm::StringLiteral kOriginAttr = "htask.origin";

/// On a template's variant: the values of its knobs, and the targets it is for.
inline constexpr llvm::StringLiteral kKnobsAttr = "htask.knobs";
inline constexpr llvm::StringLiteral kTargetsAttr = "htask.targets";

/// On an anchor, and once that is expanded, on its task: what its indices can
/// reach beyond the sizes of its buffers.
inline constexpr llvm::StringLiteral kSpansAttr = "htask.spans";

/// On a task: the positions of the inputs that no kernel of a run writes.
inline constexpr llvm::StringLiteral kWeightsAttr = "htask.weights";
/// On a task of attention: no kernel before it in a run writes any part of its
/// cache.
inline constexpr llvm::StringLiteral kEarlyCacheAttr = "htask.early_cache";
/// On a task: the weights of its model do not stay in L2 from run to run.
inline constexpr llvm::StringLiteral kColdWeightsAttr = "htask.cold_weights";
/// On a kernel: only one of its threads reads an element of a large weight.
inline constexpr llvm::StringLiteral kReadsOnceAttr = "htask.reads_once";
/// On `htask.await_earlier_kernels`: the bytes that a thread may load early.
inline constexpr llvm::StringLiteral kEarlyBytesAttr = "htask.early_bytes";
/// On an `scf.if`: its loads are in bounds, whichever way it goes.
inline constexpr llvm::StringLiteral kInBoundsAttr = "htask.in_bounds";

/// On an outlined kernel: the width of its indices.
inline constexpr llvm::StringLiteral kIndexBitsAttr = "htask.index_bits";
/// On one for the host: its math functions need not be the C library's.
inline constexpr llvm::StringLiteral kVectorMathAttr = "htask.vector_math";
/// On a scalar argument of one: the symbol, or `sms`, that it carries, and a
/// number that the guards have shown to divide it.
inline constexpr llvm::StringLiteral kLeafAttr = "htask.leaf";
inline constexpr llvm::StringLiteral kMultipleOfAttr = "htask.multiple_of";

} // namespace hidet::task

#endif // HIDET_LIB_TASK_IR_KNOWNATTRS_H
