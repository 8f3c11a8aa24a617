//===- Addresses.cpp - The addresses of PyTorch's tensors -----------------===//
//
// Functions that Python calls directly, by the convention `METH_FASTCALL`. Two
// give a `bytes` with one pointer for each argument, and the third runs a model
// on such addresses. They are told what they need of Python and PyTorch at run
// time, so that one build serves all releases of both.
//
//===----------------------------------------------------------------------===//

#include "hidet-c/Runtime.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstddef>
#include <cstdint>

namespace {
/// As `_Host` in hidet_mlir/torch/addresses.py.
struct Host {
  /// `PyBytes_FromStringAndSize`.
  void *(*makeBytes)(const void *data, ptrdiff_t size);
  /// `PyBytes_AsString`.
  void *(*readBytes)(void *bytes);
  /// `PyLong_FromVoidPtr` and `PyLong_AsVoidPtr`.
  void *(*makeInteger)(void *pointer);
  void *(*readInteger)(void *integer);
  /// `PyEval_SaveThread` and `PyEval_RestoreThread`.
  void *(*leavePython)();
  void (*enterPython)(void *thread);
  /// `aoti_torch_get_data_ptr`, which gives 0 unless it fails.
  int32_t (*getAddress)(void *tensor, void **address);
  void *none;
  /// Of the `at::Tensor` within the object that stands for it in Python.
  ptrdiff_t tensorOffset;
};
} // namespace

static constinit Host host = {};

static void *makeBytes(llvm::ArrayRef<void *> pointers) {
  return host.makeBytes(static_cast<const void *>(pointers.data()),
                        ptrdiff_t(pointers.size() * sizeof(void *)));
}

extern "C" {

[[gnu::visibility("default")]] void hidetPythonSetHost(const void *given) {
  host = *static_cast<const Host *>(given);
}

/// `None` gives null. So does a tensor without memory, which a run refuses.
[[gnu::visibility("default")]] void *
hidetPythonPackAddresses(void *, void *const *tensors, ptrdiff_t count) {
  llvm::SmallVector<void *, 256> addresses(count);
  for (ptrdiff_t each = 0; each < count; ++each)
    if (tensors[each] != host.none &&
        host.getAddress(static_cast<char *>(tensors[each]) + host.tensorOffset,
                        &addresses[each]))
      addresses[each] = nullptr;
  return makeBytes(addresses);
}

[[gnu::visibility("default")]] void *
hidetPythonPackIdentities(void *, void *const *objects, ptrdiff_t count) {
  return makeBytes({objects, size_t(count)});
}

/// `hidetCallRun`, with the addresses as `bytes` and the rest as integers.
[[gnu::visibility("default")]] void *
hidetPythonRun(void *, void *const *arguments, ptrdiff_t) {
  auto *call = static_cast<HidetCall *>(host.readInteger(arguments[0]));
  auto *addresses = static_cast<void *const *>(host.readBytes(arguments[1]));
  void *stream = host.readInteger(arguments[2]);
  void *thread = host.leavePython();
  HidetError *error = hidetCallRun(call, addresses, stream);
  host.enterPython(thread);
  return host.makeInteger(error);
}

} // extern "C"
