//===- Condition.cpp - A kernel that steers a graph -----------------------===//

#include "Runtime/Cuda/Condition.h"

#include "Support/Errors.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::cuda;

// The driver provides the function. The alarms may be in the host's memory,
// from where a load takes long, so the lanes of one warp share them out.
constexpr llvm::StringLiteral kPtx = R"(.version 7.0
.target sm_80
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

.visible .entry hidet_set_condition(.param .u64 handle, .param .u64 byte,
    .param .u64 wanted, .param .u64 alarms, .param .u64 stride,
    .param .u64 count) {
  .reg .pred %isDone, %rings, %holds, %isWanted, %differs, %isOther;
  .reg .b32 %lane, %byte, %value;
  .reg .b64 %next, %first, %stride, %count, %address, %word, %any, %handle;
  mov.u32 %lane, %tid.x;
  cvt.u64.u32 %next, %lane;
  ld.param.u64 %first, [alarms];
  ld.param.u64 %stride, [stride];
  ld.param.u64 %count, [count];
  mov.b64 %any, 0;
listen:
  setp.ge.u64 %isDone, %next, %count;
  @%isDone bra decide;
  mad.lo.u64 %address, %next, %stride, %first;
  ld.volatile.u64 %word, [%address];
  or.b64 %any, %any, %word;
  add.u64 %next, %next, 32;
  bra listen;
decide:
  setp.ne.u64 %rings, %any, 0;
  vote.sync.any.pred %rings, %rings, 0xffffffff;
  setp.ne.u32 %isOther, %lane, 0;
  @%isOther ret;
  ld.param.u64 %address, [byte];
  ld.u8 %byte, [%address];
  setp.ne.u32 %holds, %byte, 0;
  ld.param.u64 %word, [wanted];
  setp.ne.u64 %isWanted, %word, 0;
  xor.pred %differs, %holds, %isWanted;
  or.pred %differs, %differs, %rings;
  selp.b32 %value, 0, 1, %differs;
  ld.param.u64 %handle, [handle];
  call cudaGraphSetConditional, (%handle, %value);
  ret;
}
)";

llvm::Expected<KernelCall> Condition::getCall(const PrimaryContext &context,
                                              ConditionalHandle handle,
                                              Address byte, bool wanted,
                                              llvm::ArrayRef<Address> alarms) {
  Address first = alarms.empty() ? 0 : alarms[0];
  uint64_t stride = alarms.size() > 1 ? alarms[1] - first : 0;
  for (auto [position, alarm] : llvm::enumerate(alarms))
    if (alarm != first + position * stride)
      return makeError("the alarms of a loop are not evenly spaced");
  if (!kernel) {
    HIDET_TRY_ASSIGN(module, loadPtx(context, kPtx.str()));
    HIDET_TRY_ASSIGN(kernel, module->findKernel("hidet_set_condition"));
  }
  return KernelCall{.kernel = kernel.get(),
                    .blocks = 1,
                    .threads = 32,
                    .clusterSize = 1,
                    .arguments = {handle, byte, uint64_t(wanted), first, stride,
                                  uint64_t(alarms.size())}};
}
