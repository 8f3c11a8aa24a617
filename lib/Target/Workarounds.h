//===- Workarounds.h - Steering around faults of back ends ------*- C++ -*-===//
//
// These run on optimized LLVM IR, as the optimizer would undo them.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_TARGET_WORKAROUNDS_H
#define HIDET_TARGET_WORKAROUNDS_H

namespace llvm {
class Module;
} // namespace llvm

namespace hidet {

/// Strength reduction rebuilds addresses from their parts, and puts a division
/// by a variable back into the loop that it was hoisted from. It does not look
/// through `freeze`.
void pinDivisions(llvm::Module &module);

/// For Hopper, NVIDIA's assembler merges two integer minima, or two maxima,
/// into one `VIMNMX3`. Its releases 12.8 to 13.0 then drop the negation of an
/// operand; 13.4 does not. So a zero that it cannot know is added between the
/// two.
void separateExtrema(llvm::Module &module);

/// The PTX back end ignores that a load is `nontemporal`. Those of 8 or 16
/// bytes become `ld.global.cs`.
void spellStreamingLoads(llvm::Module &module);

} // namespace hidet

#endif // HIDET_TARGET_WORKAROUNDS_H
