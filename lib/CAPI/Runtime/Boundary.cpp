//===- Boundary.cpp - Values between C and C++ ----------------------------===//

#include "CAPI/Runtime/Boundary.h"

#include "HidetDialect/Support/Cancellation.h"
#include "Support/Fork.h"
#include "Support/Nesting.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;
namespace json = llvm::json;

static_assert(HidetBool == int(DType::Bool) && HidetU8 == int(DType::U8) &&
              HidetF16 == int(DType::F16) && HidetF64 == int(DType::F64));

struct HidetError {
  std::string message;
  bool isCancellation = false;
};

HidetError *hidetErrorCreate(const char *message) {
  return new HidetError{message ? message : "failed"};
}

const char *hidetErrorGetMessage(const HidetError *error) {
  return error->message.c_str();
}

int hidetErrorIsCancellation(const HidetError *error) {
  return error->isCancellation;
}

void hidetErrorDestroy(HidetError *error) { delete error; }

void hidetTextDestroy(char *text) { delete[] text; }

HidetError *capi::toC(Error error) {
  return error ? new HidetError{toString(std::move(error))} : nullptr;
}

Error capi::fromC(HidetError *error) {
  std::unique_ptr<HidetError> owner(error);
  return error ? makeError("{0}", error->message) : Error::success();
}

namespace {
struct CancelCheck {
  bool operator()() {
    ForkWindow window;
    llvm::SaveAndRestore running(isRunning, true);
    return function && function(user);
  }

  HidetCancelCheck function = nullptr;
  void *user = nullptr;
  bool isRunning = false;
};
} // namespace

static constinit thread_local CancelCheck cancelCheck;

void hidetSetCancelCheck(HidetCancelCheck check, void *user) {
  cancelCheck.function = check;
  cancelCheck.user = user;
}

bool capi::isInCancelCheck() { return cancelCheck.isRunning; }

HidetError *capi::guard(llvm::function_ref<Error()> body) {
  ForkBarrier barrier;
  llvm::function_ref<bool()> shouldCancel;
  if (cancelCheck.function && !cancelCheck.isRunning)
    shouldCancel = cancelCheck;
  CancelScope scope(shouldCancel);
  Error error = body();
  if (!error || !scope.wasCancelled())
    return toC(std::move(error));
  // Where it stopped is of no interest.
  llvm::consumeError(std::move(error));
  return new HidetError{toString(checkCancelled()), true};
}

HidetType capi::toC(const StaticType &type) {
  return {int32_t(type.getDType()), int32_t(type.getShape().size()),
          type.getShape().data()};
}

HidetTensor capi::toC(const HostTensor &tensor) {
  return {toC(tensor.getType()), const_cast<char *>(tensor.getBytes().data())};
}

char *capi::toText(StringRef text) {
  auto *copy = new char[text.size() + 1]();
  llvm::copy(text, copy);
  return copy;
}

char *capi::printJson(const json::Value &value) {
  return toText(llvm::formatv("{0}", value).str());
}

json::Array capi::toJson(ArrayRef<Expr> dims, const Bindings &bindings) {
  json::Array list;
  for (const Expr &dim : dims) {
    if (std::optional<int64_t> size = dim.evaluate(bindings))
      list.push_back(*size);
    else
      list.push_back(dim.str());
  }
  return list;
}

Expected<DType> capi::readDType(int32_t dtype) {
  if (dtype < HidetBool || dtype > HidetF64)
    return makeError("unsupported dtype {0}", dtype);
  return DType(dtype);
}

Expected<StaticType> capi::readType(const HidetType &type) {
  HIDET_TRY_ASSIGN(DType dtype, readDType(type.dtype));
  if (type.rank < 0 || (type.rank > 0 && !type.shape))
    return makeError("a type of rank {0} has no shape", type.rank);
  return StaticType::get(dtype, ArrayRef(type.shape, type.rank));
}

Expected<HostTensor> capi::copyTensor(const HidetTensor &tensor) {
  HIDET_TRY_ASSIGN(StaticType type, readType(tensor.type));
  if (!tensor.data && type.getNumBytes())
    return makeError("a tensor of type {0} has no data", type.str());
  return HostTensor::create(type, [&](char *bytes) {
    std::copy_n(static_cast<char *>(tensor.data), type.getNumBytes(), bytes);
    return Error::success();
  });
}

Expected<json::Object> capi::readObject(const char *text) {
  HIDET_TRY_ASSIGN(json::Value value,
                   withPlace("not JSON", parseJson(text ? text : "{}")));
  if (!value.getAsObject())
    return makeError("expected a JSON object, not {0}", value);
  return std::move(*value.getAsObject());
}
