//===- Session.cpp - Calls from the standard input ------------------------===//

#include "Driver/Session.h"

#include "Engine/Sequences.h"
#include "HidetDialect/Compiler/Helpers.h"
#include "HidetDialect/Format/TensorFiles.h"
#include "HidetDialect/Runtime/Symbols.h"
#include "Runtime/Transfer.h"
#include "Support/Nesting.h"

#include "llvm/ADT/StringExtras.h"

#include <iostream>

using namespace hidet;
using namespace hidet::driver;
using namespace hidet::engine;
using namespace hidet::runtime;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;
namespace json = llvm::json;

namespace {
/// The arguments of all calls.
struct Request {
  int64_t id = 0, parent = 0, count = 0, layer = 0, state = 0;
  int64_t layers = 0, capacity = 0, history = 0, maxLength = 0;
  std::vector<int64_t> ids, lengths;
  std::vector<Tokens> tokens;
  std::string tensor, file;
  std::vector<std::string> initial, inputs, outputs;
  GenerateOptions generate;
};

bool fromJSON(const json::Value &value, Request &r, json::Path path) {
  json::ObjectMapper m(value, path);
  Sampling &sampling = r.generate.sampling;
  return m && m.mapOptional("id", r.id) && m.mapOptional("parent", r.parent) &&
         m.mapOptional("count", r.count) && m.mapOptional("layer", r.layer) &&
         m.mapOptional("state", r.state) && m.mapOptional("layers", r.layers) &&
         m.mapOptional("capacity", r.capacity) &&
         m.mapOptional("history", r.history) &&
         m.mapOptional("max_length", r.maxLength) &&
         m.mapOptional("ids", r.ids) && m.mapOptional("lengths", r.lengths) &&
         m.mapOptional("tokens", r.tokens) &&
         m.mapOptional("tensor", r.tensor) && m.mapOptional("file", r.file) &&
         m.mapOptional("initial", r.initial) &&
         m.mapOptional("inputs", r.inputs) &&
         m.mapOptional("outputs", r.outputs) &&
         m.mapOptional("temperature", sampling.temperature) &&
         m.mapOptional("top_k", sampling.topK) &&
         m.mapOptional("seed", sampling.seed) &&
         m.mapOptional("stop_tokens", r.generate.stopTokens);
}

class Session {
public:
  explicit Session(const SessionSetup &setup) : setup(setup) {}

  Expected<json::Object> answer(StringRef line);

private:
  enum class Need : uint8_t { Nothing, Model, Either, Store, Cache };
  struct Call {
    StringRef name;
    Need need;
    std::vector<StringRef> required;
    std::function<Error()> run;
    std::vector<StringRef> optional;
  };
  struct NamedTensor {
    Allocation memory;
    std::optional<DeviceTensor> view;
  };

  std::vector<Call> listCalls();
  Error check(const Call &call, const json::Object &arguments) const;
  SequenceSet &getSequences() const { return sequences->getStore(); }
  StateStore &getStates() const { return *sequences->getStates(); }

  Expected<DeviceTensor> find(const std::string &name) const;
  Expected<DeviceTensor> define(const std::string &name,
                                const StaticType &type);
  Error copyTo(const std::string &name, const DeviceTensor &tensor);
  Error write(const HostTensor &value) const;
  Error load();
  Error save();
  Error run();
  Error createStore();
  Error createCache();
  Error get();
  Error set();
  Error debugGet();
  Error forward();
  Error generate();

  const SessionSetup &setup;
  Device &device = *setup.placement.device;
  const CompileEnvironment environment =
      setup.placement.getEnvironment(setup.context);
  const std::vector<Call> calls = listCalls();
  Request request;
  json::Object reply;

  std::map<std::string, NamedTensor> tensors;
  Plan statePlan;
  std::optional<Executable> stateKernels;
  std::unique_ptr<Sequences> sequences;
};
} // namespace

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

Expected<DeviceTensor> Session::find(const std::string &name) const {
  auto found = tensors.find(name);
  if (found == tensors.end() || !found->second.view)
    return makeError("there is no tensor '{0}'", name);
  return *found->second.view;
}

/// A name keeps its address where it can, so that runs are recorded only once.
Expected<DeviceTensor> Session::define(const std::string &name,
                                       const StaticType &type) {
  NamedTensor &tensor = tensors[name];
  HIDET_TRY(reserve(device, tensor.memory, type.getNumBytes()));
  return tensor.view.emplace(type, tensor.memory.getAddress());
}

Error Session::copyTo(const std::string &name, const DeviceTensor &tensor) {
  HIDET_TRY_ASSIGN(DeviceTensor copy, define(name, tensor.type));
  return device.copy(copy.address, tensor.address, tensor.type.getNumBytes());
}

Error Session::write(const HostTensor &value) const {
  HIDET_TRY(setup.context.files.checkOutput("the file", request.file));
  return writeNpy(request.file, value);
}

Error Session::load() {
  HIDET_TRY_ASSIGN(HostTensor value, readNpy(request.file, request.tensor));
  HIDET_TRY_ASSIGN(DeviceTensor tensor,
                   define(request.tensor, value.getType()));
  return upload(device, tensor.address, value);
}

Error Session::save() {
  HIDET_TRY_ASSIGN(DeviceTensor tensor, find(request.tensor));
  HIDET_TRY_ASSIGN(HostTensor value, download(device, tensor));
  return write(value);
}

Error Session::run() {
  Executor &executor = setup.model->executor;
  std::vector<DeviceTensor> inputs, outputs;
  for (const std::string &name : request.inputs) {
    HIDET_TRY_ASSIGN(DeviceTensor input, find(name));
    inputs.push_back(input);
  }
  if (request.outputs.size() != setup.plan->outputs.size())
    return makeError("the model has {0} outputs, not {1}",
                     setup.plan->outputs.size(), request.outputs.size());
  for (const std::string &name : request.outputs)
    if (llvm::is_contained(request.inputs, name) ||
        llvm::count(request.outputs, name) > 1)
      return makeError("the output '{0}' needs a name of its own", name);

  HIDET_TRY_ASSIGN(Signature signature, setup.model->getSignature(inputs));
  for (auto [name, type] :
       llvm::zip_equal(request.outputs, signature.outputs)) {
    HIDET_TRY_ASSIGN(DeviceTensor output, define(name, type));
    outputs.push_back(output);
  }
  HIDET_TRY(executor.setTensors(inputs, outputs));
  HIDET_TRY(executor.launch());
  for (auto [name, buffer, found] : llvm::zip_equal(
           request.outputs, setup.plan->outputs, executor.getDeviceOutputs()))
    if (isSizedByData(*setup.plan, buffer))
      HIDET_TRY(copyTo(name, found));
  return executor.finish();
}

//===----------------------------------------------------------------------===//
// Stores
//===----------------------------------------------------------------------===//

Error Session::createStore() {
  StateStore::Layout layout{request.layers, request.capacity, request.history};
  for (const std::string &file : request.initial) {
    HIDET_TRY_ASSIGN(HostTensor initial, readNpy(file));
    layout.initial.push_back(std::move(initial));
  }
  if (!stateKernels) {
    HIDET_TRY_ASSIGN(
        statePlan,
        compileStateKernels(setup.placement.compile.target, environment));
    stateKernels.emplace(statePlan, device, setup.context,
                         setup.context.options.executable);
  }
  return Sequences::createForStates(*stateKernels, layout).moveInto(sequences);
}

Error Session::get() {
  HIDET_TRY_ASSIGN(StaticType type,
                   getStates().getBatchType(request.layer, request.state));
  HIDET_TRY_ASSIGN(DeviceTensor values, define(request.tensor, type));
  return getStates().get(request.layer, request.state, values);
}

Error Session::set() {
  HIDET_TRY_ASSIGN(DeviceTensor values, find(request.tensor));
  return getStates().set(request.layer, request.state, values);
}

Error Session::debugGet() {
  HIDET_TRY_ASSIGN(
      HostTensor value,
      getStates().debugGet(request.layer, request.state, request.id));
  return write(value);
}

Error Session::createCache() {
  return Sequences::createForDecoder(*setup.model, request.capacity,
                                     request.maxLength)
      .moveInto(sequences);
}

Error Session::forward() {
  HIDET_TRY_ASSIGN(DeviceTensor logits, sequences->getDecoder()->forward(
                                            request.ids, request.tokens));
  return copyTo(request.tensor, logits);
}

Error Session::generate() {
  request.generate.count = request.count;
  HIDET_TRY(addSampler(*setup.plan, environment));
  HIDET_TRY_ASSIGN(Generated result,
                   sequences->getDecoder()->generate(
                       request.ids, request.tokens, request.generate));
  reply["tokens"] = result.tokens;
  reply["us_per_step"] = result.microsecondsPerStep;
  return Error::success();
}

//===----------------------------------------------------------------------===//
// The protocol
//===----------------------------------------------------------------------===//

std::vector<Session::Call> Session::listCalls() {
  using enum Need;
  auto method = [this](Error (Session::*member)()) {
    return std::bind_front(member, this);
  };
  auto clear = [this] {
    getSequences().clear();
    return Error::success();
  };
  auto getLength = [this] {
    return getSequences().getLength(request.id).moveInto(reply["length"]);
  };
  return {
      {"load", Nothing, {"tensor", "file"}, method(&Session::load)},
      {"save", Nothing, {"tensor", "file"}, method(&Session::save)},
      {"run", Model, {"inputs", "outputs"}, method(&Session::run)},
      {"create_store",
       Nothing,
       {"layers", "capacity", "history", "initial"},
       method(&Session::createStore)},
      {"create_cache",
       Model,
       {"capacity", "max_length"},
       method(&Session::createCache)},
      {"clear", Either, {}, clear},
      {"add_sequence",
       Either,
       {"id"},
       [this] { return getSequences().addSequence(request.id); }},
      {"remove_sequence",
       Either,
       {"id"},
       [this] { return getSequences().removeSequence(request.id); }},
      {"fork_sequence",
       Either,
       {"parent", "id"},
       [this] {
         return getSequences().forkSequence(request.parent, request.id);
       }},
      {"popn",
       Either,
       {"id", "count"},
       [this] { return getSequences().popn(request.id, request.count); }},
      {"get_length", Either, {"id"}, getLength},
      {"begin_forward",
       Store,
       {"ids", "lengths"},
       [this] {
         return getStates().beginForward(request.ids, request.lengths);
       }},
      {"get", Store, {"layer", "state", "tensor"}, method(&Session::get)},
      {"set", Store, {"layer", "state", "tensor"}, method(&Session::set)},
      {"end_forward", Store, {}, [this] { return getStates().endForward(); }},
      {"debug_get",
       Store,
       {"layer", "state", "id", "file"},
       method(&Session::debugGet)},
      {"forward",
       Cache,
       {"ids", "tokens", "tensor"},
       method(&Session::forward)},
      {"generate",
       Cache,
       {"ids", "tokens", "count"},
       method(&Session::generate),
       {"temperature", "top_k", "seed", "stop_tokens"}},
  };
}

Error Session::check(const Call &call, const json::Object &arguments) const {
  for (StringRef key : call.required)
    if (!arguments.get(key))
      return makeError("the argument '{0}' is missing", key);
  for (StringRef key : llvm::make_first_range(arguments))
    if (key != "call" && !llvm::is_contained(call.required, key) &&
        !llvm::is_contained(call.optional, key))
      return makeError("there is no argument '{0}'", key);
  if (call.need == Need::Model && !setup.plan)
    return makeError("hidet-run was given no model");
  if (call.need == Need::Either && !sequences)
    return makeError("create_store or create_cache comes first");
  if (call.need == Need::Store && !(sequences && sequences->getStates()))
    return makeError("create_store comes first");
  if (call.need == Need::Cache && !(sequences && sequences->getDecoder()))
    return makeError("create_cache comes first");
  return Error::success();
}

Expected<json::Object> Session::answer(StringRef line) {
  HIDET_TRY_ASSIGN(json::Value value, parseJson(line));
  const json::Object *arguments = value.getAsObject();
  StringRef name = arguments ? arguments->getString("call").value_or("") : "";
  auto call = std::ranges::find(calls, name, &Call::name);
  if (call == calls.end())
    return makeError(
        "expected an object whose \"call\" is one of {0}",
        llvm::join(llvm::map_range(calls, std::mem_fn(&Call::name)), ", "));
  HIDET_TRY(withPlace(name, check(*call, *arguments)));
  request = {};
  reply.clear();
  json::Path::Root root(name);
  if (!fromJSON(value, request, root))
    return root.getError();
  HIDET_TRY(withPlace(name, call->run()));
  return std::move(reply);
}

void driver::serveSession(const SessionSetup &setup) {
  Session session(setup);
  for (std::string line; std::getline(std::cin, line);) {
    Expected<json::Object> reply = session.answer(line);
    llvm::outs() << json::Value(reply ? std::move(*reply)
                                      : json::Object{{"error",
                                                      Report::toJson(toString(
                                                          reply.takeError()))}})
                 << '\n';
    llvm::outs().flush();
  }
}
