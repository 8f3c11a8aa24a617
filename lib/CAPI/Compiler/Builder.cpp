//===- Builder.cpp - Building a graph op by op ----------------------------===//

#include "CAPI/Compiler/Model.h"
#include "CAPI/Compiler/Snapshot.h"
#include "Import/Script.h"

#include <numeric>

using namespace hidet;
using namespace hidet::capi;

struct HidetBuilder {
  import::Script script;
};

struct HidetConstant {
  runtime::HostTensor value;
};

HidetBuilder *hidetBuilderCreate() { return new HidetBuilder; }

void hidetBuilderDestroy(HidetBuilder *builder) { delete builder; }

HidetError *hidetBuilderAddInput(HidetBuilder *builder, const char *name,
                                 int32_t dtype, const char *dims,
                                 HidetValue *result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(runtime::DType type, readDType(dtype));
    return builder->script.addInput(StringRef(name).str(), type, dims)
        .moveInto(*result);
  });
}

HidetError *hidetBuilderAddConstant(HidetBuilder *builder, const char *name,
                                    const HidetTensor *value,
                                    HidetValue *result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(runtime::HostTensor copy, takeSnapshot(*value));
    return builder->script.addConstant(StringRef(name).str(), std::move(copy))
        .moveInto(*result);
  });
}

HidetError *hidetConstantCreate(const HidetTensor *value,
                                HidetConstant **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(runtime::HostTensor copy, takeSnapshot(*value));
    *result = new HidetConstant{std::move(copy)};
    return Error::success();
  });
}

HidetError *hidetBuilderAddSharedConstant(HidetBuilder *builder,
                                          const char *name,
                                          const HidetConstant *constant,
                                          HidetValue *result) {
  return guard([&] {
    return builder->script.addConstant(StringRef(name).str(), constant->value)
        .moveInto(*result);
  });
}

void hidetConstantGet(const HidetConstant *constant, HidetTensor *result) {
  *result = toC(constant->value);
}

void hidetConstantDestroy(HidetConstant *constant) { delete constant; }

HidetError *hidetBuilderAddDims(HidetBuilder *builder, const char *dims,
                                HidetValue *result) {
  return guard([&] { return builder->script.addDims(dims).moveInto(*result); });
}

HidetError *hidetBuilderAddOp(HidetBuilder *builder, const char *op,
                              const char *place, const char *attributes,
                              const HidetValue *inputs, size_t numInputs,
                              HidetValue *outputs, size_t numOutputs) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(llvm::json::Object object, readObject(attributes));
    HIDET_TRY_ASSIGN(
        HidetValue first,
        builder->script.addOp(StringRef(op).str(), StringRef(place).str(),
                              std::move(object), {inputs, inputs + numInputs},
                              numOutputs));
    std::iota(outputs, outputs + numOutputs, first);
    return Error::success();
  });
}

HidetError *hidetBuilderAddWrite(HidetBuilder *builder, HidetValue input,
                                 HidetValue value) {
  return guard([&] { return builder->script.addWrite(input, value); });
}

HidetError *hidetBuilderDescribe(const HidetBuilder *builder, HidetValue value,
                                 char **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(runtime::TensorType type, builder->script.getType(value));
    *result = printJson(llvm::json::Object{{"dtype", int(type.dtype)},
                                           {"shape", toJson(type.shape)}});
    return Error::success();
  });
}

HidetError *hidetBuilderFinish(const HidetBuilder *builder,
                               const HidetValue *outputs, size_t numOutputs,
                               HidetModel **result) {
  return hidetBuilderFinishNamed(builder, outputs, nullptr, numOutputs, result);
}

HidetError *hidetBuilderFinishNamed(const HidetBuilder *builder,
                                    const HidetValue *outputs,
                                    const char *const *names, size_t numOutputs,
                                    HidetModel **result) {
  return guard([&]() -> Error {
    llvm::SmallVector<StringRef> given(ArrayRef(names, names ? numOutputs : 0));
    HIDET_TRY_ASSIGN(Model model, Model::build([&](mlir::MLIRContext &context) {
                       return builder->script.finish(
                           ArrayRef(outputs, numOutputs), given, context);
                     }));
    *result = new HidetModel{std::move(model)};
    return Error::success();
  });
}
