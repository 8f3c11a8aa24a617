//===- Boundary.h - Values between C and C++ --------------------*- C++ -*-===//

#ifndef HIDET_CAPI_RUNTIME_BOUNDARY_H
#define HIDET_CAPI_RUNTIME_BOUNDARY_H

#include "HidetDialect/Format/Tensor.h"
#include "Support/Errors.h"
#include "hidet-c/Runtime.h"

#include "llvm/Support/JSON.h"

namespace hidet::capi {

using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

HidetError *toC(Error error);
/// Destroys `error`, which may be null.
Error fromC(HidetError *error);
HidetType toC(const runtime::StaticType &type);
HidetTensor toC(const runtime::HostTensor &tensor);
/// For `hidetTextDestroy`.
char *toText(StringRef text);
char *printJson(const llvm::json::Value &value);
/// Each dim that `bindings` does not decide is text.
llvm::json::Array toJson(ArrayRef<Expr> dims, const Bindings &bindings = {});

/// Runs the body of a function of the API, under the thread's cancel check. A
/// fork waits for it.
HidetError *guard(llvm::function_ref<Error()> body);
/// Whether this thread has been called from its cancel check.
bool isInCancelCheck();

Expected<runtime::DType> readDType(int32_t dtype);
Expected<runtime::StaticType> readType(const HidetType &type);
Expected<runtime::HostTensor> copyTensor(const HidetTensor &tensor);
/// Null stands for the empty object.
Expected<llvm::json::Object> readObject(const char *text);

} // namespace hidet::capi

#endif // HIDET_CAPI_RUNTIME_BOUNDARY_H
