//===- Model.cpp - Reading and compiling models ---------------------------===//

#include "CAPI/Compiler/Model.h"

#include "CAPI/Runtime/Names.h"
#include "CAPI/Runtime/Objects.h"
#include "CAPI/Runtime/Options.h"
#include "Engine/Compiler/Compilation.h"
#include "Format/Elements.h"
#include "HidetDialect/Compiler/Helpers.h"
#include "HidetDialect/Runtime/SavedModel.h"
#include "Simulator/Device.h"
#include "Support/WriteFile.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

namespace {
struct Request {
  CompileOptions options;
  CompileEnvironment environment;
  std::string cacheDirectory;
};
} // namespace

static Expected<Request> readRequest(const char *text) {
  Request request;
  HIDET_TRY(OptionReader(text)
                .readTable(request.options)
                .read("cache-dir", request.cacheDirectory)
                .read("dump-graph-ir", request.environment.dumpDirectory)
                .read("simulate", request.environment.simulate)
                .finish());
  HIDET_TRY(request.options.validate());
  return request;
}

HidetError *hidetModelLoad(const char *path, const char *weights,
                           HidetModel **result) {
  return hidetModelLoadWithInputs(path, weights, nullptr, nullptr, 0, result);
}

HidetError *hidetModelLoadWithInputs(const char *path, const char *weights,
                                     const char *const *names,
                                     const HidetTensor *inputs,
                                     size_t numInputs, HidetModel **result) {
  return guard([&]() -> Error {
    ArrayRef given(names, numInputs);
    Weights fixed;
    auto find = [&](StringRef name) -> size_t {
      return llvm::find_if(given,
                           [&](StringRef each) { return each == name; }) -
             given.begin();
    };
    InputSource source;
    std::optional<StaticType> example;
    source.getExample = [&](StringRef name, unsigned) {
      size_t position = find(name);
      example = position == numInputs
                    ? std::nullopt
                    : llvm::expectedToOptional(readType(inputs[position].type));
      return example ? example->getShape() : ArrayRef<int64_t>();
    };
    source.getValue =
        [&](StringRef name, unsigned,
            bool isRequired) -> Expected<std::optional<HostTensor>> {
      size_t position = find(name);
      if (position == numInputs && !isRequired)
        return std::nullopt;
      if (position == numInputs)
        return makeError("its value must be known at compile time; give it to "
                         "hidetModelLoadWithInputs");
      HIDET_TRY_ASSIGN(HostTensor value, copyTensor(inputs[position]));
      fixed.emplace(name, value);
      return value;
    };
    engine::WeightSource values;
    if (weights)
      HIDET_TRY(values.open(weights));
    const SafetensorsFile *file = values.getFile();
    HIDET_TRY_ASSIGN(Model model,
                     Model::load(path, source, /*extensions=*/nullptr, file));
    HIDET_TRY(withPlace(
        path, findNames("input", model.getInputNames(), given).takeError()));
    auto handle = std::make_unique<HidetModel>(std::move(model));
    handle->fixedInputs = std::move(fixed);
    for (StringRef each : llvm::concat<const std::string>(
             handle->model.getPaths(),
             file ? file->getPaths() : ArrayRef<std::string>()))
      handle->paths.push_back(Destination::of(each).path);
    handle->weights = std::move(values);
    *result = handle.release();
    return Error::success();
  });
}

HidetError *hidetModelCopy(const HidetModel *model, HidetModel **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Model copy, model->model.makeCopier()());
    *result = new HidetModel{std::move(copy), model->weights,
                             model->fixedInputs, model->paths};
    return Error::success();
  });
}

void hidetModelDestroy(HidetModel *model) { delete model; }

char *hidetModelPrint(const HidetModel *model) {
  std::string text;
  llvm::raw_string_ostream os(text);
  model->model.printGraph(os);
  return toText(text);
}

HidetError *hidetModelSelectEntry(HidetModel *model, const char *name) {
  return guard([&] { return model->model.selectEntry(name); });
}

HidetError *hidetModelUseCache(HidetModel *model) {
  return guard([&] { return model->model.useCache(); });
}

HidetError *hidetModelOptimize(HidetModel *model, const char *options) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    return model->model.optimize(request.options);
  });
}

static Error recordFixedInputs(const HidetModel &model, Plan &plan) {
  for (unsigned position : plan.inputs) {
    Buffer &input = plan.buffers[position];
    auto found = model.fixedInputs.find(input.name);
    if (found == model.fixedInputs.end())
      continue;
    HIDET_TRY_ASSIGN(HostTensor value,
                     convertWithinRange(found->second, input.type.dtype));
    input.bytes = value.getBytes();
  }
  return Error::success();
}

/// Lets the program be saved with prepared weights where no GPU is.
static void allowHostCode(HidetProgram &program, const Model &model,
                          const Request &request) {
  const Plan &own = program.source->plan;
  if (own.target == "cpu" || chooseWeightsToPrepare(own).empty())
    return;
  program.compileForHost =
      [copy = model.makeCopier(), options = request.options,
       directory = request.cacheDirectory](const Plan &plan) {
        std::optional<Model> same = llvm::expectedToOptional(copy());
        engine::Workspace workspace(directory);
        return same ? engine::compileSameStepsForHost(*same, plan, options,
                                                      workspace)
                    : std::nullopt;
      };
}

HidetError *hidetCompile(HidetModel *model, const char *options,
                         HidetProgram **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    engine::Workspace workspace(request.cacheDirectory);
    HIDET_TRY_ASSIGN(engine::Compilation compilation,
                     engine::compileModel(model->model, request.options,
                                          workspace, request.environment));
    auto &[plan, numCompiled] = compilation;
    engine::WeightSource source = model->weights;
    source.builtIn = model->model.getWeights();
    HIDET_TRY_ASSIGN(Weights weights, source.collect(plan));
    HIDET_TRY(recordFixedInputs(*model, plan));
    *result = HidetProgram::create(std::move(plan), std::move(weights));
    allowHostCode(**result, model->model, request);
    (*result)->paths = model->paths;
    (*result)->numCompiled = numCompiled;
    return Error::success();
  });
}

HidetError *hidetCompileStateKernels(const char *options,
                                     HidetProgram **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    engine::Workspace workspace(request.cacheDirectory);
    request.environment.cache = &workspace.cache;
    HIDET_TRY_ASSIGN(Plan plan, compileStateKernels(request.options.target,
                                                    request.environment));
    *result = HidetProgram::create(std::move(plan), {});
    return Error::success();
  });
}

HidetError *hidetProgramAddSampler(HidetProgram *decoder, const char *options) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    engine::Workspace workspace(request.cacheDirectory);
    request.environment.cache = &workspace.cache;
    std::scoped_lock lock(decoder->source->mutex);
    return addSampler(decoder->source->plan, request.environment);
  });
}

HidetError *hidetDeviceOpenSimulator(const char *target, HidetDevice **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(auto device, Expected<std::unique_ptr<Device>>(
                                      sim::createDevice(target)));
    *result = HidetDevice::create(std::move(device));
    return Error::success();
  });
}
