//===- Model.cpp - Reading and compiling models ---------------------------===//

#include "CAPI/Compiler/Model.h"

#include "CAPI/Runtime/Objects.h"
#include "HidetDialect/Compiler/Helpers.h"
#include "Simulator/Device.h"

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
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(Model model, Model::load(path));
    auto handle = std::make_unique<HidetModel>(std::move(model));
    if (weights) {
      HIDET_TRY_ASSIGN(handle->weights, SafetensorsFile::open(weights));
    }
    *result = handle.release();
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
    *result = HidetProgram::create(std::move(plan), std::move(weights));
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
