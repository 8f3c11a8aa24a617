//===- GraphBuilder.cpp - Work as a CUDA graph ----------------------------===//

#include "Runtime/Cuda/GraphBuilder.h"

#include "Support/Errors.h"

#include "llvm/ADT/ScopeExit.h"

using namespace hidet;
using namespace hidet::runtime;
using namespace hidet::runtime::cuda;
using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;

bool cuda::hasConditionals(ArrayRef<Work> work) {
  return llvm::any_of(work, [](const Work &each) {
    return std::holds_alternative<Conditional>(each);
  });
}

/// An early start is an edge that may only join two kernels of one graph.
Error GraphBuilder::add(Stream stream, ArrayRef<Work> work,
                        bool mayStartEarly) {
  for (const Work &each : work) {
    if (const auto *copy = std::get_if<CopyCall>(&each)) {
      HIDET_TRY(
          driver.cuMemcpyDtoDAsync(copy->to, copy->from, copy->bytes, stream));
    } else if (const auto *conditional = std::get_if<Conditional>(&each)) {
      HIDET_TRY(add(stream, *conditional));
    } else {
      KernelCall call = std::get<KernelCall>(each);
      call.startsEarly &= mayStartEarly;
      HIDET_TRY(launchKernel(driver, stream, call));
    }
    mayStartEarly = std::holds_alternative<KernelCall>(each);
  }
  return Error::success();
}

/// Gives its body.
Expected<Graph> GraphBuilder::addNode(Stream stream, ConditionalHandle handle,
                                      bool repeats) {
  int status = 0;
  Graph graph = nullptr;
  const GraphNode *before = nullptr;
  size_t count = 0;
  HIDET_TRY(driver.cuStreamGetCaptureInfo(stream, &status, nullptr, &graph,
                                          &before, &count));
  using Type = ConditionalNode::Type;
  ConditionalNode parameters{.handle = handle,
                             .type = repeats ? Type::While : Type::If,
                             .context = context.getHandle()};
  GraphNode node = nullptr;
  HIDET_TRY(driver.cuGraphAddNode(&node, graph, before, count, &parameters));
  HIDET_TRY(driver.cuStreamUpdateCaptureDependencies(stream, &node, size_t(1),
                                                     kReplaceDependencies));
  return parameters.bodies[0];
}

Error GraphBuilder::add(Stream stream, const Conditional &work) {
  if (!driver.hasConditionalNodes())
    return makeError("conditional nodes need a driver for CUDA 12.4 or later");
  assert((!work.repeats || work.otherwise.empty()) && "a loop has one body");
  int status = 0;
  Graph graph = nullptr;
  HIDET_TRY(driver.cuStreamGetCaptureInfo(stream, &status, nullptr, &graph,
                                          nullptr, nullptr));
  if (status != kCaptureActive)
    return makeError("an earlier error has ruined the capture of this stream");

  llvm::SmallVector<std::pair<ConditionalHandle, Body>, 2> nodes;
  for (bool wanted : {true, false}) {
    Body body{.work = wanted ? work.taken : work.otherwise};
    if (body.work.empty() && !(wanted && work.repeats))
      continue;
    ConditionalHandle handle = 0;
    HIDET_TRY(driver.cuGraphConditionalHandleCreate(
        &handle, graph, context.getHandle(), 0U, 0U));
    HIDET_TRY_ASSIGN(KernelCall set,
                     condition.getCall(context, handle, work.condition, wanted,
                                       wanted ? ArrayRef(work.alarms)
                                              : ArrayRef<Address>()));
    HIDET_TRY(launchKernel(driver, stream, set));
    if (work.repeats)
      body.last = std::move(set);
    nodes.emplace_back(handle, std::move(body));
  }
  for (auto &[handle, body] : nodes) {
    HIDET_TRY_ASSIGN(body.graph, addNode(stream, handle, work.repeats));
    bodies.push_back(std::move(body));
  }
  return Error::success();
}

Error GraphBuilder::fillBodies() {
  while (!bodies.empty()) {
    Body body = std::move(bodies.back());
    bodies.pop_back();
    HIDET_TRY(driver.cuStreamBeginCaptureToGraph(
        own, body.graph, nullptr, nullptr, size_t(0), kCaptureThreadLocal));
    Error added = add(own, body.work, false);
    if (!added && body.last)
      added = launchKernel(driver, own, *body.last);
    Error ended = driver.cuStreamEndCapture(own, &body.graph);
    hasLostBody = bool(ended);
    HIDET_TRY(llvm::joinErrors(std::move(added), std::move(ended)));
  }
  return Error::success();
}

Expected<GraphExec> GraphBuilder::instantiate(ArrayRef<Work> work) {
  HIDET_TRY(driver.cuStreamBeginCapture(own, kCaptureThreadLocal));
  Error added = add(own, work, true);
  // The capture must end even so, or the stream stays unusable.
  Graph graph = nullptr;
  Error ended = driver.cuStreamEndCapture(own, &graph);
  // Drivers are known to crash on a graph after the capture of a body in it
  // was ruined (NVIDIA/cuda-python, issue 2918), so such a one is left alone.
  llvm::scope_exit destroyGraph([&] {
    if (graph && !hasLostBody)
      llvm::consumeError(driver.cuGraphDestroy(graph));
  });
  HIDET_TRY(llvm::joinErrors(std::move(added), std::move(ended)));
  HIDET_TRY(fillBodies());
  GraphExec executable = nullptr;
  HIDET_TRY(driver.cuGraphInstantiateWithFlags(&executable, graph, 0ULL));
  return executable;
}

Error GraphBuilder::appendTo(Stream stream, ArrayRef<Work> work) {
  // What the driver refuses is thus found before the caller's graph is touched.
  HIDET_TRY_ASSIGN(GraphExec trial, instantiate(work));
  HIDET_TRY(driver.cuGraphExecDestroy(trial));
  HIDET_TRY(add(stream, work, false));
  return fillBodies();
}
