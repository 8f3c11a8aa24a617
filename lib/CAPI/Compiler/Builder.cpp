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

/// The values of one line are numbered in a row.
static Error number(Expected<HidetValue> first, HidetValue *values,
                    size_t count) {
  if (first)
    std::iota(values, values + count, *first);
  return first.takeError();
}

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

HidetError *hidetConstantLend(const HidetTensor *value,
                              void (*release)(void *context), void *context,
                              HidetConstant **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(runtime::StaticType type, readType(value->type));
    if (!release || (!value->data && type.getNumBytes()))
      return makeError("a lent tensor needs elements, and a function that "
                       "releases them");
    std::shared_ptr<const void> loan = std::shared_ptr<void>(context, release);
    *result = new HidetConstant{runtime::HostTensor(
        std::move(type), static_cast<const char *>(value->data), loan)};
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
    return number(
        builder->script.addOp(StringRef(op).str(), StringRef(place).str(),
                              std::move(object), {inputs, inputs + numInputs},
                              numOutputs),
        outputs, numOutputs);
  });
}

HidetError *hidetBuilderAddWrite(HidetBuilder *builder, HidetValue input,
                                 HidetValue value) {
  return guard([&] { return builder->script.addWrite(input, value); });
}

HidetError *hidetBuilderDefineDim(HidetBuilder *builder, const char *name,
                                  HidetValue size) {
  return guard(
      [&] { return builder->script.defineDim(StringRef(name).str(), size); });
}

HidetError *hidetBuilderBeginIf(HidetBuilder *builder, const char *place,
                                HidetValue condition) {
  return guard([&] {
    return builder->script.beginIf(StringRef(place).str(), condition);
  });
}

HidetError *hidetBuilderBeginElse(HidetBuilder *builder,
                                  const HidetValue *values, size_t count) {
  return guard(
      [&] { return builder->script.beginElse(ArrayRef(values, count)); });
}

HidetError *hidetBuilderEndIf(HidetBuilder *builder, const HidetValue *values,
                              size_t count, HidetValue *results) {
  return guard([&] {
    return number(builder->script.endIf(ArrayRef(values, count)), results,
                  count);
  });
}

HidetError *hidetBuilderBeginLoop(HidetBuilder *builder, const char *place,
                                  HidetValue condition,
                                  const HidetValue *values, size_t count,
                                  HidetValue *results) {
  return guard([&] {
    return number(builder->script.beginLoop(StringRef(place).str(), condition,
                                            ArrayRef(values, count)),
                  results, count);
  });
}

HidetError *hidetBuilderEndLoop(HidetBuilder *builder, HidetValue condition,
                                const HidetValue *values, size_t count,
                                HidetValue *results) {
  return guard([&] {
    return number(builder->script.endLoop(condition, ArrayRef(values, count)),
                  results, count);
  });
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
