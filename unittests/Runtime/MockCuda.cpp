//===- MockCuda.cpp - A stand-in for libcuda that runs nothing ------------===//
//
// It shares no declaration with the runtime: layouts and constants are spelled
// out again, so that a slip in either shows.
//
//===----------------------------------------------------------------------===//

#include "MockCuda.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <string_view>

static MockCuda state;
/// Where the runtime's own stream is captured to.
static MockGraph *captured;
static bool isCapturingBody;
/// The values of conditional handles. A node uses its value up.
static std::map<uint64_t, bool> conditions;
static std::recursive_mutex mutex;
static thread_local MockThread thread;
/// Its address is the primary context.
static char primary;
static constexpr int kInvalidValue = 1, kOutOfMemory = 2, kInvalidContext = 201,
                     kInvalidPtx = 218, kNotReady = 600, kLaunchFailed = 719,
                     kCaptureUnsupported = 900;

MockCuda &getMockCuda() { return state; }
std::recursive_mutex &getMockMutex() { return mutex; }
MockThread &getMockThread() { return thread; }

namespace {
/// Where it was last recorded.
struct Event {
  void *stream;
  bool isCaptured;
  size_t launches;
};
} // namespace

static bool isCapturedByCaller(void *stream) {
  return state.capturedByCaller.contains(stream);
}

static int ruinCapture() {
  state.isCaptureRuined = true;
  return kCaptureUnsupported;
}

static bool startsWithAny(std::string_view name,
                          std::initializer_list<std::string_view> prefixes) {
  for (std::string_view prefix : prefixes)
    if (name.starts_with(prefix))
      return true;
  return false;
}

/// Whether a capture in the global mode goes on past this call. The driver does
/// not list the others, so all that queue no work count among them.
static bool suitsAnyCapture(std::string_view name) {
  return startsWithAny(name,
                       {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset",
                        "cuEventRecord", "cuStreamWaitEvent",
                        "cuStreamGetCaptureInfo", "cuInit", "cuDeviceGet"});
}

static int enter(std::string_view name) {
  if (state.failing == name) {
    if (state.spared == 0)
      return state.failure;
    --state.spared;
  }
  if (startsWithAny(name, {"cuCtx", "cuThread", "cuDriver"}))
    return 0;
  ++state.calls;
  if (!startsWithAny(name, {"cuInit", "cuDevice"}) &&
      (thread.contexts.empty() || thread.contexts.back() != &primary))
    return kInvalidContext;
  constexpr int kRelaxed = 2;
  if (!state.capturedByCaller.empty() && thread.captureMode != kRelaxed &&
      !suitsAnyCapture(name))
    return ruinCapture();
  return 0;
}

/// Whether the stream may neither be queried nor waited for.
static bool isTiedToCapture(void *stream) {
  return state.isCapturing || isCapturedByCaller(stream) ||
         (!stream && state.isCaptureBlocking);
}

static MockGraph *findCapture(void *stream) {
  return isCapturedByCaller(stream) ? &state.callersGraph
         : state.isCapturing        ? captured
                                    : nullptr;
}

/// Captures the node or runs it. Tests see at once what a caller captures.
static int enqueue(void *stream, const MockGraph::Node &node) {
  if (MockGraph *graph = findCapture(stream)) {
    if (!graph->nodes.empty() && graph->last != &graph->nodes.back())
      return kInvalidValue;
    if (node.name.starts_with("^") && graph->last && graph->last->body)
      return kInvalidValue;
    graph->last = &graph->nodes.emplace_back(node);
    if (graph == captured)
      return 0;
  }
  return node.run() ? 0 : kLaunchFailed;
}

bool MockGraph::run() const {
  for (const Node &node : nodes)
    if (!node.run())
      return false;
  return true;
}

std::string MockGraph::str() const {
  std::string text;
  for (const Node &node : nodes)
    text += (text.empty() ? "" : " ") + node.name +
            (node.body ? "(" + node.body->str() + ")" : "");
  return text;
}

/// Defines an entry point that does `...` unless it is meant to fail.
#define ENTRY(name, parameters, ...)                                           \
  extern "C" int name parameters {                                             \
    std::scoped_lock lock(mutex);                                              \
    if (int failure = enter(#name))                                            \
      return failure;                                                          \
    __VA_ARGS__;                                                               \
    return 0;                                                                  \
  }

static void acquire(void **handle, void *value = &state) {
  *handle = value;
  ++state.resources;
}

// NOLINTBEGIN(readability-identifier-naming): the driver gives the names.
extern "C" int cuGetErrorName(int code, const char **name) {
  *name = code == kOutOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_MOCK";
  return 0;
}
extern "C" int cuGetErrorString(int code, const char **text) {
  *text = code == kOutOfMemory ? "out of memory" : "mock failure";
  return 0;
}

static int getAttribute(int attribute) {
  switch (attribute) {
  case 13:
    return 2000000;
  case 16:
    return 132;
  case 38:
    return 1 << 20;
  case 75:
    return state.major;
  case 76:
    return state.minor;
  case 97:
    return state.sharedBytes;
  default:
    return -1;
  }
}

ENTRY(cuInit, (unsigned), )
ENTRY(cuDriverGetVersion, (int *version), *version = state.version)
ENTRY(cuDeviceGetCount, (int *count), *count = state.devices)
ENTRY(cuDeviceGet, (int *device, int ordinal), *device = ordinal)
ENTRY(cuDeviceGetName, (char *name, int size, int),
      std::snprintf(name, size, "Mock GPU"))
ENTRY(cuDeviceGetAttribute, (int *value, int attribute, int),
      *value = getAttribute(attribute))
ENTRY(cuDevicePrimaryCtxRetain, (void **context, int),
      acquire(context, &primary))
ENTRY(cuDevicePrimaryCtxRelease_v2, (int), --state.resources)
ENTRY(cuCtxGetCurrent, (void **context),
      *context = thread.contexts.empty() ? nullptr : thread.contexts.back())
ENTRY(cuCtxSetCurrent, (void *context), {
  if (thread.contexts.empty())
    thread.contexts.emplace_back();
  thread.contexts.back() = context;
})
ENTRY(cuCtxPushCurrent_v2, (void *context), thread.contexts.push_back(context))
ENTRY(cuCtxPopCurrent_v2, (void **), thread.contexts.pop_back())
ENTRY(cuThreadExchangeStreamCaptureMode, (int *mode),
      std::swap(*mode, thread.captureMode))
ENTRY(cuStreamGetCaptureInfo_v2,
      (void *stream, int *status, uint64_t *id, MockGraph **graph,
       MockGraph::Node ***before, size_t *count),
      {
        MockGraph *found = findCapture(stream);
        *status = found != nullptr;
        if (id)
          *id = state.captureId;
        if (found && graph)
          *graph = found;
        if (found && before) {
          *before = &found->last;
          *count = found->last != nullptr;
        }
      })
ENTRY(cuStreamWaitEvent, (void *stream, Event *event, unsigned), {
  if (event->isCaptured != isCapturedByCaller(stream))
    return kCaptureUnsupported;
  if (event->stream != stream)
    state.waits.emplace_back(stream, event->stream);
})
ENTRY(cuStreamCreate, (void **stream, unsigned), acquire(stream))
ENTRY(cuStreamDestroy_v2, (void *), --state.resources)
ENTRY(cuStreamSynchronize, (void *stream), {
  if (isTiedToCapture(stream))
    return ruinCapture();
  state.awaitedLaunches = state.launches.size();
})
ENTRY(cuStreamQuery, (void *stream), {
  if (isTiedToCapture(stream))
    return ruinCapture();
  if (state.isBusy)
    return kNotReady;
})
ENTRY(cuEventCreate, (void **event, unsigned), acquire(event, new Event{}))
ENTRY(cuEventDestroy_v2, (Event * event), delete event, --state.resources)
ENTRY(cuEventRecord, (Event * event, void *stream), {
  if (stream && stream == state.destroyedByCaller)
    return kInvalidValue;
  if (!stream && state.isCaptureBlocking)
    return ruinCapture();
  *event = {stream, isCapturedByCaller(stream), state.launches.size()};
})
ENTRY(cuEventQuery, (Event * event), {
  state.awaitedLaunches = event->launches;
  if (state.isBusy)
    return kNotReady;
})
ENTRY(cuEventSynchronize, (Event * event),
      state.awaitedLaunches = event->launches)
ENTRY(cuEventElapsedTime, (float *time, void *, void *), *time = 0.25)

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

ENTRY(cuMemAlloc_v2, (void **pointer, size_t bytes), {
  if (bytes == 0 || bytes > (1 << 26))
    return bytes ? kOutOfMemory : kInvalidValue;
  acquire(pointer,
          std::memset(std::aligned_alloc(256, (bytes + 255) / 256 * 256), 0,
                      bytes));
})
ENTRY(cuMemFree_v2, (void *pointer), {
  std::free(pointer);
  --state.resources;
})
ENTRY(cuMemGetInfo_v2, (size_t *spare, size_t *total),
      { *spare = *total = size_t(1) << 30; })
ENTRY(cuMemHostAlloc, (void **pointer, size_t bytes, unsigned flags), {
  if (flags != 2)
    return kInvalidValue;
  acquire(pointer, std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  state.mapped = *pointer;
})
ENTRY(cuMemFreeHost, (void *pointer), {
  std::free(pointer);
  --state.resources;
})
ENTRY(cuMemcpyHtoDAsync_v2, (void *to, void *from, size_t bytes, void *),
      std::memcpy(to, from, bytes))
ENTRY(cuMemcpyDtoHAsync_v2, (void *to, void *from, size_t bytes, void *),
      std::memcpy(to, from, bytes))
ENTRY(cuMemcpyDtoDAsync_v2, (void *to, void *from, size_t bytes, void *stream),
      {
        auto copy = [=] { return std::memmove(to, from, bytes) != nullptr; };
        if (int failure = enqueue(stream, {"copy", copy}))
          return failure;
      })
ENTRY(cuMemsetD8Async, (void *to, uint8_t value, size_t bytes, void *),
      std::memset(to, value, bytes))

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

namespace {
struct Function {
  std::string name;
  /// The dynamic shared memory that it may use.
  int limit = 48 << 10;
};
} // namespace

static std::deque<Function> functions;

/// Does what the runtime's kernel does with these arguments.
static MockGraph::Node makeSetter(uint64_t **arguments) {
  return {"set", [handle = *arguments[0], byte = *arguments[1],
                  wanted = *arguments[2], alarms = *arguments[3],
                  stride = *arguments[4], count = *arguments[5]] {
            bool value = bool(*reinterpret_cast<char *>(byte)) == bool(wanted);
            for (uint64_t i = 0; i < count; ++i)
              value &= !*reinterpret_cast<uint64_t *>(alarms + i * stride);
            conditions[handle] = value;
            return true;
          }};
}

ENTRY(cuLinkCreate_v2, (unsigned, int *, void **, void **linker), {
  state.isAssemblerOpen = true;
  acquire(linker);
})
ENTRY(cuLinkDestroy, (void *), --state.resources)
ENTRY(cuLibraryLoadData,
      (void **library, const char *ptx, int *options, void **values, unsigned,
       int *, void **, unsigned),
      {
        if (!std::strstr(ptx, ".version")) {
          if (options[0] == 5 && options[1] == 6)
            std::snprintf(static_cast<char *>(values[0]), size_t(values[1]),
                          "line 1: missing .version\n");
          return kInvalidPtx;
        }
        state.ptx = ptx;
        acquire(library);
      })
ENTRY(cuLibraryGetModule, (void **module, void *library),
      { *module = library; })
ENTRY(cuLibraryUnload, (void *), --state.resources)
ENTRY(cuModuleGetFunction, (void **function, void *, const char *name),
      *function = &functions.emplace_back(name))
ENTRY(cuFuncGetAttribute, (int *value, int attribute, void *),
      *value = attribute == 4 ? 168 : 8 * (attribute == 3))
ENTRY(cuFuncSetAttribute, (Function * function, int attribute, int value), {
  if (attribute != 8 || value > state.sharedBytes)
    return kInvalidValue;
  function->limit = value;
})

ENTRY(cuTensorMapEncodeTiled,
      (uint64_t *map, int type, unsigned rank, uint64_t base, uint64_t *extents,
       uint64_t *strides, unsigned *box, unsigned *steps, int interleave,
       int swizzle, int promotion, int fill),
      {
        if (uintptr_t(map) % 64 || base % 16 || interleave || fill)
          return kInvalidValue;
        using std::to_string;
        state.tensorMap = "type " + to_string(type) + " swizzle " +
                          to_string(swizzle) + " l2 " + to_string(promotion);
        for (unsigned dim = 0; dim < rank; ++dim)
          state.tensorMap += ", " + to_string(box[dim] * steps[dim]) + " of " +
                             to_string(extents[dim]) +
                             (dim ? " by " + to_string(strides[dim - 1]) : "");
        *map = base;
      })
ENTRY(cuTensorMapEncodeIm2col, (uint64_t *map, int, unsigned, uint64_t base),
      *map = base)

namespace {
struct Config {
  unsigned words[8];
  void *stream;
  /// Each has an id in its first word, and a value from its third on.
  unsigned (*attributes)[18];
  unsigned numAttributes;
};
} // namespace

ENTRY(cuLaunchKernelEx,
      (void *opaque, Function *function, uint64_t **arguments, void *), {
        const auto &config = *static_cast<Config *>(opaque);
        MockLaunch launch{config.words[0], config.words[3],
                          config.words[6], 1,
                          false,           arguments ? *arguments[0] : 0};
        if (int(launch.sharedBytes) > function->limit)
          return kInvalidValue;
        for (unsigned i = 0; i < config.numAttributes; ++i) {
          const unsigned *words = config.attributes[i];
          if (words[0] == 4)
            launch.clusterSize = words[2] * words[3] * words[4];
          launch.startsEarly |= words[0] == 6 && words[2] == 1;
        }
        state.lastStream = config.stream;
        MockGraph::Node node{(launch.startsEarly ? "^" : "") + function->name,
                             [launch] {
                               state.launches.push_back(launch);
                               return true;
                             }};
        if (function->name == "hidet_set_condition")
          node = makeSetter(arguments);
        if (int failure = enqueue(config.stream, node))
          return failure;
      })

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

using Graph = MockGraph;

static int beginCapture(void *stream, Graph *body) {
  if (!stream || findCapture(stream))
    return kCaptureUnsupported;
  static Graph root;
  root = {};
  state.isCapturing = true;
  isCapturingBody = body != nullptr;
  captured = body ? body : &root;
  return 0;
}

ENTRY(cuStreamBeginCapture_v2, (void *stream, int), {
  if (int failure = beginCapture(stream, nullptr))
    return failure;
})
ENTRY(cuStreamBeginCaptureToGraph,
      (void *stream, Graph *body, void *, void *, size_t, int), {
        if (int failure = beginCapture(stream, body))
          return failure;
      })
ENTRY(cuStreamEndCapture, (void *, void **graph), {
  state.isCapturing = false;
  if (isCapturingBody)
    *graph = captured;
  else
    acquire(graph, new Graph(*captured));
})
ENTRY(cuGraphInstantiateWithFlags, (void **exec, Graph *graph, uint64_t), {
  if (!graph->handles.empty())
    return kInvalidValue;
  acquire(exec, new Graph(*graph));
})
ENTRY(cuGraphUpload, (Graph *, void *), )
ENTRY(cuGraphLaunch, (Graph * graph, void *stream), {
  if (isCapturedByCaller(stream))
    return kCaptureUnsupported;
  ++state.graphLaunches;
  state.lastGraph = graph->str();
  state.lastStream = stream;
  if (!graph->run())
    return kLaunchFailed;
})
ENTRY(cuGraphDestroy, (Graph * graph), delete graph, --state.resources)
ENTRY(cuGraphExecDestroy, (Graph * graph), delete graph, --state.resources)

ENTRY(cuGraphConditionalHandleCreate,
      (uint64_t *handle, Graph *graph, void *context, unsigned, unsigned flags),
      {
        static uint64_t next = 0;
        if (context != &primary || flags)
          return kInvalidValue;
        graph->handles.insert(*handle = next++);
      })

namespace {
struct NodeParameters {
  int type, reserved[3];
  uint64_t handle;
  int kind;
  unsigned size;
  Graph **bodies;
  void *context;
  char unused[208];
};
} // namespace

static bool runConditional(uint64_t handle, bool repeats, const Graph &body) {
  do {
    auto condition = conditions.extract(handle);
    if (!condition)
      return false;
    if (!condition.mapped())
      return true;
    if (!body.run())
      return false;
  } while (repeats);
  return true;
}

ENTRY(cuGraphAddNode,
      (Graph::Node * *node, Graph *graph, Graph::Node **before, size_t count,
       void *opaque),
      {
        auto &given = *static_cast<NodeParameters *>(opaque);
        if (given.type != 13 || given.size != 1 || given.context != &primary ||
            std::ranges::count(given.reserved, 0) != 3 ||
            std::ranges::count(given.unused, 0) != 208 || count != 1 ||
            *before != &graph->nodes.back() ||
            !graph->handles.erase(given.handle))
          return kInvalidValue;
        auto body = std::make_shared<Graph>();
        auto run = [handle = given.handle, kind = given.kind, body] {
          return runConditional(handle, kind == 1, *body);
        };
        *node = &graph->nodes.emplace_back(given.kind == 1 ? "while" : "if",
                                           run, body);
        static Graph *bodies[1];
        given.bodies = bodies;
        bodies[0] = body.get();
      })
ENTRY(cuStreamUpdateCaptureDependencies,
      (void *stream, Graph::Node **nodes, size_t count, unsigned flags), {
        if (!findCapture(stream) || count != 1 || flags != 1)
          return kInvalidValue;
        findCapture(stream)->last = *nodes;
      })

using UserObject = std::shared_ptr<void>;

ENTRY(cuUserObjectCreate,
      (UserObject * *object, void *held, void (*destroy)(void *),
       unsigned count, unsigned flags),
      {
        if (count != 1 || flags != 1)
          return kInvalidValue;
        *object = new UserObject(held, [destroy](void *each) {
          std::scoped_lock lock(mutex);
          unsigned calls = state.calls;
          destroy(each);
          // The real driver may deadlock if it is called from here.
          if (state.calls != calls)
            std::abort();
        });
      })
ENTRY(cuUserObjectRelease, (UserObject * object, unsigned), delete object)
ENTRY(cuGraphRetainUserObject,
      (Graph * graph, UserObject *object, unsigned, unsigned), {
        if (graph != &state.callersGraph)
          return kInvalidValue;
        state.keptByCallersGraph.push_back(*object);
      })
// NOLINTEND(readability-identifier-naming)
