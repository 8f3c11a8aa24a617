//===- Model.cpp - Reading and compiling models ---------------------------===//

#include "CAPI/Compiler/Model.h"

#include "CAPI/Runtime/Names.h"
#include "CAPI/Runtime/Objects.h"
#include "Driver/Saving.h"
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
  CompileOptions &options = request.options;
  int space = 0;
  HIDET_TRY(OptionReader(text)
                .read("target", options.target)
                .read("space", space)
                .read("mma", options.mma)
                .read("conv-mma", options.convMma)
                .read("parallel-k", options.parallelK)
                .read("fuse", options.fuse)
                .read("fuse-attention", options.fuseAttention)
                .read("fp16", options.fp16)
                .read("fp16-reduction", options.fp16Reduction)
                .read("int8-weights", options.int8Weights)
                .read("cache-dir", request.cacheDirectory)
                .read("dump-graph-ir", request.environment.dumpDirectory)
                .read("simulate", request.environment.simulate)
                .finish());
  options.space = space;
  HIDET_TRY(options.validate());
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
    auto source = [&](StringRef name,
                      unsigned) -> Expected<std::optional<HostTensor>> {
      size_t position =
          llvm::find_if(given, [&](StringRef each) { return each == name; }) -
          given.begin();
      if (position == numInputs)
        return makeError("its value must be known at compile time; give it to "
                         "hidetModelLoadWithInputs");
      HIDET_TRY_ASSIGN(HostTensor value, copyTensor(inputs[position]));
      fixed.emplace(name, value);
      return value;
    };
    std::optional<SafetensorsFile> file;
    if (weights) {
      HIDET_TRY_ASSIGN(file, SafetensorsFile::open(weights));
    }
    HIDET_TRY_ASSIGN(Model model,
                     Model::load(path, source, /*extensions=*/nullptr,
                                 file ? &*file : nullptr));
    HIDET_TRY(withPlace(
        path, findNames("input", model.getInputNames(), given).takeError()));
    auto handle = std::make_unique<HidetModel>(std::move(model));
    handle->fixedInputs = std::move(fixed);
    for (StringRef each : llvm::concat<const std::string>(
             handle->model.getPaths(),
             file ? file->getPaths() : ArrayRef<std::string>()))
      handle->paths.push_back(Destination::of(each).path);
    handle->weights = std::move(file);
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

HidetError *hidetModelUseCache(HidetModel *model) {
  return guard([&] { return model->model.useCache(); });
}

HidetError *hidetModelOptimize(HidetModel *model, const char *options) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    return model->model.optimize(request.options);
  });
}

static Expected<Weights> collectWeights(const HidetModel &model,
                                        const Plan &plan) {
  Weights weights;
  for (const Buffer &buffer : plan.buffers) {
    if (buffer.kind != Buffer::Kind::Parameter || !model.weights ||
        !model.weights->contains(buffer.name))
      continue;
    HIDET_TRY_ASSIGN(HostTensor value, model.weights->read(buffer.name));
    weights.emplace(buffer.name, std::move(value));
  }
  weights.merge(Weights(model.model.getWeights()));
  return weights;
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
  program.compileForHost = [copy = model.makeCopier(),
                            options = request.options,
                            directory =
                                request.cacheDirectory](const Plan &plan) {
    std::optional<Model> same = llvm::expectedToOptional(copy());
    DiskCache cache = openCache(directory);
    return same ? driver::compileSameStepsForHost(*same, plan, options, cache)
                : std::nullopt;
  };
}

HidetError *hidetCompile(HidetModel *model, const char *options,
                         HidetProgram **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    DiskCache cache = openCache(request.cacheDirectory);
    ProgressBar progress(llvm::errs());
    unsigned numCompiled = 0;
    request.environment.cache = &cache;
    request.environment.onProgress = [&](unsigned done, unsigned total) {
      numCompiled = done;
      progress.update("compiling", done, total);
    };
    HIDET_TRY_ASSIGN(
        Plan plan, model->model.compile(request.options, request.environment));
    HIDET_TRY_ASSIGN(Weights weights, collectWeights(*model, plan));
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
    DiskCache cache = openCache(request.cacheDirectory);
    request.environment.cache = &cache;
    HIDET_TRY_ASSIGN(Plan plan, compileStateKernels(request.options.target,
                                                    request.environment));
    *result = HidetProgram::create(std::move(plan), {});
    return Error::success();
  });
}

HidetError *hidetProgramAddSampler(HidetProgram *decoder, const char *options) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Request request, readRequest(options));
    DiskCache cache = openCache(request.cacheDirectory);
    request.environment.cache = &cache;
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
