//===- Objects.cpp - Devices, programs and executables --------------------===//

#include "CAPI/Runtime/Objects.h"

#include "CAPI/Runtime/Options.h"
#include "Engine/Devices.h"
#include "HidetDialect/Runtime/SavedModel.h"
#include "HidetDialect/Runtime/Symbols.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;
namespace json = llvm::json;

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

Error capi::withDevice(SharedDevice &shared, std::optional<void *> stream,
                       llvm::function_ref<Error()> work) {
  return shared.mutex.take([&]() -> Error {
    HIDET_TRY(shared.device->attach(stream));
    llvm::scope_exit detach([&] {
      if (!std::exchange(shared.isLeftDetached, false))
        shared.device->detach();
    });
    return work();
  });
}

Error capi::withoutDevice(SharedDevice &shared,
                          llvm::function_ref<Error()> work) {
  if (shared.mutex.isNested())
    return work();
  void *stream = shared.device->getStreamHandle();
  shared.device->detach();
  Error error = shared.mutex.pause(work);
  Error attaching = shared.device->attach(stream);
  shared.isLeftDetached = bool(attaching);
  return llvm::joinErrors(std::move(error), std::move(attaching));
}

HidetDevice *HidetDevice::create(std::unique_ptr<Device> device) {
  return new HidetDevice{
      std::shared_ptr<SharedDevice>(new SharedDevice{std::move(device)})};
}

HidetError *hidetDeviceOpen(const char *name, HidetDevice **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(auto device, engine::openDevice(name));
    *result = HidetDevice::create(std::move(device));
    return Error::success();
  });
}

void hidetDeviceDestroy(HidetDevice *device) { delete device; }

HidetError *hidetDeviceSetThreads(HidetDevice *device, int32_t threads) {
  return guard([&]() -> Error {
    constexpr int32_t kMaxThreads = 4096;
    if (threads < 0 || threads > kMaxThreads)
      return makeError("the number of threads must be from 0 to {0}, not {1}",
                       kMaxThreads, threads);
    return device->shared->mutex.take(
        [&] { return device->shared->device->setThreads(threads); });
  });
}

const char *hidetDeviceGetTarget(const HidetDevice *device) {
  return device->shared->device->getInfo().target.c_str();
}

//===----------------------------------------------------------------------===//
// Programs
//===----------------------------------------------------------------------===//

HidetProgram *HidetProgram::create(Plan plan, Weights weights) {
  return new HidetProgram{
      std::shared_ptr<SharedPlan>(new SharedPlan{std::move(plan)}),
      std::move(weights)};
}

Expected<HostTensor> HidetProgram::operator()(const Buffer &parameter) const {
  auto found = weights.find(parameter.name);
  if (found == weights.end())
    return makeError("parameter '{0}' has no value", parameter.name);
  return found->second;
}

HidetError *hidetProgramLoad(const char *path, HidetProgram **result) {
  return guard([&]() -> Error {
    HIDET_TRY_ASSIGN(SavedModel saved, loadModel(StringRef(path)));
    *result = HidetProgram::create(std::move(saved.plan),
                                   std::move(saved.parameters));
    return Error::success();
  });
}

void hidetProgramDestroy(HidetProgram *program) { delete program; }

const char *hidetProgramGetTarget(const HidetProgram *program) {
  return program->source->plan.target.c_str();
}

static json::Value toJsonText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static Expected<Bindings> readDims(const SymbolSet &symbols, const char *text) {
  Bindings bindings;
  OptionReader reader(text);
  for (const std::string &symbol : symbols)
    reader.read(symbol, bindings.symbols[symbol] = -1);
  HIDET_TRY(withPlace("the dims", reader.finish()));
  std::erase_if(bindings.symbols, [](auto &entry) { return entry.second < 0; });
  return bindings;
}

HidetError *hidetProgramDescribe(const HidetProgram *program, const char *dims,
                                 char **result) {
  return guard([&]() -> Error {
    const Plan &plan = program->source->plan;
    SymbolSet symbols = collectSymbols(plan);
    HIDET_TRY_ASSIGN(Bindings bindings, readDims(symbols, dims));
    auto describe = [&](unsigned buffer, StringRef name) {
      const TensorType &type = plan.buffers[buffer].type;
      return json::Object{{"name", toJsonText(name)},
                          {"dtype", int(type.dtype)},
                          {"shape", toJson(type.shape, bindings)}};
    };
    json::Array inputs, outputs, functions;
    for (unsigned buffer : plan.inputs) {
      const Buffer &input = plan.buffers[buffer];
      json::Object described = describe(buffer, input.name);
      if (!input.bytes.empty())
        described["fixed_bytes"] = llvm::toHex(input.bytes);
      if (input.isState)
        described["state"] = true;
      inputs.push_back(std::move(described));
    }
    for (auto [position, buffer, axes] :
         llvm::enumerate(plan.outputs, engine::findDataDims(plan))) {
      json::Object described = describe(buffer, plan.getOutputName(position));
      if (!axes.empty())
        described["data_dims"] = json::Array(axes);
      outputs.push_back(std::move(described));
    }
    for (const std::string &name : listFunctions(plan))
      functions.push_back(toJsonText(name));
    *result =
        printJson(json::Object{{"inputs", std::move(inputs)},
                               {"outputs", std::move(outputs)},
                               {"symbols", json::Array(symbols)},
                               {"functions", std::move(functions)},
                               {"space", plan.space},
                               {"candidates_compiled", program->numCompiled}});
    return Error::success();
  });
}

//===----------------------------------------------------------------------===//
// Executables
//===----------------------------------------------------------------------===//

Executable::Executable(std::shared_ptr<SharedDevice> sharedDevice,
                       std::shared_ptr<SharedPlan> sharedPlan,
                       const ExecutableOptions &options)
    : ExecutableGrounds{std::move(sharedDevice), std::move(sharedPlan),
                        engine::Workspace(options.cacheDirectory)},
      engine::Executable(
          planCopy, *shared->device, workspace, options,
          {.recording = engine::ExecutableSetup::Recording::Lazily,
           .onChosen = std::bind_front(&Executable::shareChoices, this)}) {}

Error Executable::use(std::optional<void *> stream,
                      llvm::function_ref<Error()> work) {
  auto once = [&](llvm::function_ref<Error()> rest) {
    return turns.take([&] {
      return turns.isNested()
                 ? makeError("a model cannot be used from within its own run")
                 : rest();
    });
  };
  // Whoever waits for a run that has left the device must not hold that. Any
  // other run waits for the device first, as a call from a hook has done.
  return functionNames.empty()
             ? withDevice(*shared, stream, [&] { return once(work); })
             : once([&] { return withDevice(*shared, stream, work); });
}

Error Executable::shareChoices(const Choices &choices, const Bindings &,
                               double) {
  std::scoped_lock lock(source->mutex);
  for (unsigned task : llvm::make_first_range(choices))
    storeChoices(task, source->plan);
  return Error::success();
}

HidetError *hidetExecutableCreate(const HidetProgram *program,
                                  HidetDevice *device, const char *options,
                                  HidetExecutable **result) {
  return guard([&]() -> Error {
    ExecutableOptions parsed;
    HIDET_TRY(OptionReader(options).readTable(parsed).finish());
    std::unique_lock lock(program->source->mutex);
    auto executable =
        ownOn(device->shared,
              new Executable(device->shared, program->source, parsed));
    lock.unlock();
    HIDET_TRY(withDevice(*device->shared, std::nullopt, [&] {
      return executable->executor.loadWeights(*program);
    }));
    lock.lock();
    program->source->lastDevice = device->shared;
    *result = new HidetExecutable{std::move(executable)};
    return Error::success();
  });
}

void hidetExecutableDestroy(HidetExecutable *executable) { delete executable; }
