//===- Assertion.cpp - A kernel that fails a graph ------------------------===//

#include "Runtime/Cuda/Assertion.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::cuda;

constexpr llvm::StringLiteral kReason =
    "an index is out of range, or an integer is divided by 0; a call of the "
    "model outside the CUDA graph says where";

constexpr llvm::StringLiteral kHead = R"(.version 7.0
.target sm_80
.address_size 64
.extern .func __assertfail(.param .b64 reason, .param .b64 file,
    .param .b32 line, .param .b64 function, .param .b64 width);
)";

constexpr llvm::StringLiteral kEntry = R"(
.visible .entry hidet_assert(.param .u64 word) {
  .reg .pred %isZero;
  .reg .b64 %value, %reason, %place;
  ld.param.u64 %value, [word];
  ld.u64 %value, [%value];
  setp.eq.u64 %isZero, %value, 0;
  @%isZero ret;
  cvta.global.u64 %reason, hidet_reason;
  cvta.global.u64 %place, hidet_place;
  call.uni __assertfail, (%reason, %place, 0, %place, 1);
  ret;
}
)";

static std::string defineText(llvm::StringRef name, llvm::StringRef text) {
  std::string line = (".global .b8 " + name + "[] = {").str();
  for (char letter : text)
    line += std::to_string(letter) + ", ";
  return line + "0};\n";
}

llvm::Expected<KernelCall> Assertion::getCall(const PrimaryContext &context,
                                              Address word) {
  if (!kernel) {
    std::string ptx = kHead.str() + defineText("hidet_reason", kReason) +
                      defineText("hidet_place", "hidet-mlir") + kEntry.str();
    HIDET_TRY_ASSIGN(module, loadPtx(context, ptx));
    HIDET_TRY_ASSIGN(kernel, module->findKernel("hidet_assert"));
  }
  return KernelCall{.kernel = kernel.get(),
                    .blocks = 1,
                    .threads = 1,
                    .clusterSize = 1,
                    .arguments = {word}};
}
