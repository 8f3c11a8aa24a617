//===- Functions.cpp - Calls from a model to the outside ------------------===//

#include "CAPI/Runtime/Call.h"
#include "CAPI/Runtime/Names.h"

#include <bit>

using namespace hidet;
using namespace hidet::capi;
using namespace hidet::runtime;

std::vector<std::string> capi::listFunctions(const Plan &plan) {
  std::set<std::string> names;
  forEachCommand(plan.commands, [&](const Command &command) {
    if (const auto *call = command.as<command::Call>())
      names.insert(call->name);
  });
  return {names.begin(), names.end()};
}

static Error serve(SharedDevice &shared, HidetFunction function, void *user,
                   ArrayRef<DeviceTensor> inputs,
                   ArrayRef<DeviceTensor> outputs, void *stream) {
  // The simulator's addresses mean nothing outside it.
  Device &device = *shared.device;
  bool needsCopies = isForeign(device, false);
  std::vector<std::vector<char>> copies;
  llvm::SmallVector<HidetTensor> tensors;
  for (const auto &[type, address] :
       llvm::concat<const DeviceTensor>(inputs, outputs))
    tensors.push_back(
        {toC(type), needsCopies ? copies.emplace_back(type.getNumBytes()).data()
                                : std::bit_cast<void *>(address)});
  for (auto [input, copy] : llvm::zip(inputs, copies))
    HIDET_TRY(device.download(copy.data(), input.address, copy.size()));
  HIDET_TRY(withoutDevice(shared, [&] {
    ForkWindow window;
    return fromC(function(user, tensors.data(), inputs.size(),
                          tensors.data() + inputs.size(), outputs.size(),
                          stream));
  }));
  for (auto [output, copy] :
       llvm::zip(llvm::reverse(outputs), llvm::reverse(copies)))
    HIDET_TRY(device.upload(output.address, copy.data(), copy.size()));
  return Error::success();
}

HidetError *hidetExecutableSetFunction(HidetExecutable *handle,
                                       const char *name, HidetFunction function,
                                       void *user) {
  Executable &model = *handle->executable;
  return guard([&]() -> Error {
    if (!name || !function)
      return makeError("a function and its name must not be null");
    HIDET_TRY(findNames("function", model.functionNames, name).takeError());
    return model.use(std::nullopt, [&] {
      model.executor.setFunction(
          name,
          std::bind_front(serve, std::ref(*model.shared), function, user));
      return Error::success();
    });
  });
}
