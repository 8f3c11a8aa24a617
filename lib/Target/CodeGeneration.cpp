//===- CodeGeneration.cpp - From the LLVM dialect to code -----------------===//

#include "Target/CodeGeneration.h"
#include "HidetDialect/Support/DiskCache.h"
#include "Support/Cancellable.h"
#include "Target/Workarounds.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

using namespace hidet;
using namespace mlir;

namespace {
struct Machine {
  llvm::Triple triple;
  std::string processor, features;
};

/// LLVM cannot stop midway, but it can skip each pass that only optimizes.
struct SkipOnceCancelled final : llvm::OptPassGate {
  bool isEnabled() const override { return CancelScope::getCurrent(); }
  bool shouldRunPass(StringRef, StringRef) const override {
    return !isCancelled();
  }
};
} // namespace

static void initializeBackEnds() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

/// Schedules have vectorized and unrolled what gains from it. What is left is
/// index arithmetic, which these passes tidy in a quarter of the time of O2.
constexpr const char *kHostPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "reassociate,loop-mssa(loop-rotate,licm),gvn,"
    "instcombine<no-verify-fixpoint>,simplifycfg)";

static llvm::Error optimize(llvm::Module &module,
                            llvm::TargetMachine &machine) {
  // The C interface spares the build the pass builder's headers.
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopUnrolling(options, true);
  bool isPtx = machine.getTargetTriple().isNVPTX();
  LLVMErrorRef error =
      LLVMRunPasses(llvm::wrap(&module), isPtx ? "default<O2>" : kHostPasses,
                    reinterpret_cast<LLVMTargetMachineRef>(&machine), options);
  LLVMDisposePassBuilderOptions(options);
  return llvm::unwrap(error);
}

static FailureOr<std::string> generate(Operation *op, const Machine &machine) {
  initializeBackEnds();
  std::string problem;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(machine.triple, problem);
  if (!target)
    return emitError(op->getLoc(), problem);
  std::unique_ptr<llvm::TargetMachine> backEnd(target->createTargetMachine(
      machine.triple, machine.processor, machine.features,
      llvm::TargetOptions(), llvm::Reloc::PIC_));

  SkipOnceCancelled gate;
  llvm::LLVMContext context;
  context.setOptPassGate(gate);
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(op, context);
  if (!module)
    return failure();
  module->setTargetTriple(machine.triple);
  module->setDataLayout(backEnd->createDataLayout());
  if (llvm::Error error = optimize(*module, *backEnd))
    return emitError(op->getLoc(), llvm::toString(std::move(error)));
  if (failed(checkCancelled(op->getContext())))
    return failure();

  bool isPtx = machine.triple.isNVPTX();
  if (isPtx) {
    separateExtrema(*module);
    spellStreamingLoads(*module);
  } else {
    pinDivisions(*module);
  }
  for (llvm::Function &function : *module)
    if (isPtx && function.isDeclaration() && !function.isIntrinsic())
      return emitError(op->getLoc(), "unsupported: the PTX would call '")
             << function.getName() << "', which no driver provides";

  SmallString<0> code;
  llvm::raw_svector_ostream os(code);
  llvm::legacy::PassManager passes;
  if (backEnd->addPassesToEmitFile(passes, os, nullptr,
                                   isPtx ? llvm::CodeGenFileType::AssemblyFile
                                         : llvm::CodeGenFileType::ObjectFile))
    return emitError(op->getLoc(), "LLVM cannot generate code for ")
           << machine.triple.str();
  passes.run(*module);
  if (failed(checkCancelled(op->getContext())))
    return failure();
  return std::string(code);
}

FailureOr<std::string> hidet::generatePtx(Operation *module,
                                          const Architecture &architecture) {
  return generate(module,
                  {llvm::Triple("nvptx64-nvidia-cuda"), architecture.name.str(),
                   architecture.ptxFeature.str()});
}

static const Machine &getHost() {
  static const Machine host = [] {
    SmallVector<std::string> features;
    llvm::StringMap<bool> found = llvm::sys::getHostCPUFeatures();
    // These would round to bf16 with instructions that flush subnormals.
    for (StringRef feature : {"avx512bf16", "avxneconvert"})
      if (found.contains(feature))
        found[feature] = false;
    for (const auto &feature : found)
      features.push_back((feature.second ? "+" : "-") + feature.first().str());
    llvm::sort(features);
    return Machine{llvm::Triple(llvm::sys::getProcessTriple()),
                   llvm::sys::getHostCPUName().str(),
                   llvm::join(features, ",")};
  }();
  return host;
}

FailureOr<std::string> hidet::generateHostObject(Operation *module) {
  return generate(module, getHost());
}

std::string hidet::getHostName() {
  return getHost().processor + "-" +
         hashText({getHost().features}).substr(0, 8);
}
