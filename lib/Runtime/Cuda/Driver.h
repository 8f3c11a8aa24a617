//===- Driver.h - The part of the CUDA Driver API that is used --*- C++ -*-===//
//
// Declared here, and opened at run time, so that the project builds and starts
// without CUDA. Every entry point exists from CUDA 12.0 on, but for those of
// conditional nodes.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_RUNTIME_CUDA_DRIVER_H
#define HIDET_RUNTIME_CUDA_DRIVER_H

#include "llvm/Support/Error.h"

#include <cstddef>
#include <cstdint>

namespace hidet::runtime::cuda {

using Result = int;
using Pointer = uint64_t;
using ConditionalHandle = uint64_t;
using Context = struct OpaqueContext *;
using Event = struct OpaqueEvent *;
using Function = struct OpaqueFunction *;
using Graph = struct OpaqueGraph *;
using GraphExec = struct OpaqueGraphExec *;
using GraphNode = struct OpaqueGraphNode *;
using Library = struct OpaqueLibrary *;
using Linker = struct OpaqueLinker *;
using ModuleHandle = struct OpaqueModule *;
using Stream = struct OpaqueStream *;
using UserObject = struct OpaqueUserObject *;

inline constexpr Result kSuccess = 0, kNotReady = 600;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventWithoutTime = 2;
inline constexpr unsigned kHostMemoryMapped = 2;
inline constexpr int kCaptureThreadLocal = 1, kCaptureRelaxed = 2;
inline constexpr int kCaptureActive = 1;
inline constexpr unsigned kReplaceDependencies = 1;
inline constexpr unsigned kUserObjectWithoutSync = 1;

inline constexpr llvm::StringLiteral kForkAdvice =
    "a forked process cannot use a GPU if its parent has used CUDA; start it "
    "afresh, as multiprocessing's 'spawn' does, or use the device cpu";

enum class DeviceAttribute {
  Kilohertz = 13,
  Processors = 16,
  L2Bytes = 38,
  Major = 75,
  Minor = 76,
  /// The most that a block can be allowed.
  SharedBytes = 97,
};
enum class FunctionAttribute {
  LocalBytes = 3,
  Registers = 4,
  MaxDynamicSharedBytes = 8,
};
enum class JitOption { ErrorLog = 5, ErrorLogBytes = 6 };
enum class MapType {
  U8 = 0,
  U16 = 1,
  U32 = 2,
  U64 = 4,
  F16 = 6,
  F32 = 7,
  F64 = 8,
  BF16 = 9,
  TF32 = 11,
};
enum class MapInterleave { None };
enum class MapSwizzle { None, Bytes32, Bytes64, Bytes128 };
enum class MapPromotion { Bytes256 = 3 };
enum class MapFill { Zero };

struct LaunchAttribute {
  enum class Id { ClusterDims = 4, ProgrammaticStreamSerialization = 6 };
  Id id;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  unsigned grid[3], block[3];
  unsigned sharedBytes;
  Stream stream;
  LaunchAttribute *attributes;
  unsigned numAttributes;
};

struct alignas(128) EncodedMap {
  uint64_t opaque[16];
};

/// A `CUgraphNodeParams` of that kind.
struct ConditionalNode {
  enum class Type { If, While };
  int nodeType = 13;
  int reserved[3] = {};
  ConditionalHandle handle;
  Type type;
  unsigned numBodies = 1;
  /// The driver sets this.
  Graph *bodies = nullptr;
  Context context;
  uint64_t padding[26] = {};
};

static_assert(sizeof(LaunchAttribute) == 72 && sizeof(LaunchConfig) == 56 &&
              sizeof(ConditionalNode) == 256);

/// The name, the suffix of the version in use, and the parameters.
#define HIDET_CUDA_ENTRY_POINTS(X)                                             \
  X(cuGetErrorName, "", Result, const char **)                                 \
  X(cuGetErrorString, "", Result, const char **)                               \
  X(cuInit, "", unsigned)                                                      \
  X(cuDriverGetVersion, "", int *)                                             \
  X(cuDeviceGetCount, "", int *)                                               \
  X(cuDeviceGet, "", int *, int)                                               \
  X(cuDeviceGetName, "", char *, int, int)                                     \
  X(cuDeviceGetAttribute, "", int *, DeviceAttribute, int)                     \
  X(cuDevicePrimaryCtxRetain, "", Context *, int)                              \
  X(cuDevicePrimaryCtxRelease, "_v2", int)                                     \
  X(cuCtxGetCurrent, "", Context *)                                            \
  X(cuCtxPushCurrent, "_v2", Context)                                          \
  X(cuCtxPopCurrent, "_v2", Context *)                                         \
  X(cuThreadExchangeStreamCaptureMode, "", int *)                              \
  X(cuStreamGetCaptureInfo, "_v2", Stream, int *, unsigned long long *,        \
    Graph *, const GraphNode **, size_t *)                                     \
  X(cuStreamWaitEvent, "", Stream, Event, unsigned)                            \
  X(cuStreamCreate, "", Stream *, unsigned)                                    \
  X(cuStreamDestroy, "_v2", Stream)                                            \
  X(cuStreamQuery, "", Stream)                                                 \
  X(cuStreamSynchronize, "", Stream)                                           \
  X(cuStreamBeginCapture, "_v2", Stream, int)                                  \
  X(cuStreamEndCapture, "", Stream, Graph *)                                   \
  X(cuGraphInstantiateWithFlags, "", GraphExec *, Graph, unsigned long long)   \
  X(cuGraphUpload, "", GraphExec, Stream)                                      \
  X(cuGraphLaunch, "", GraphExec, Stream)                                      \
  X(cuGraphDestroy, "", Graph)                                                 \
  X(cuGraphExecDestroy, "", GraphExec)                                         \
  X(cuUserObjectCreate, "", UserObject *, void *, void (*)(void *), unsigned,  \
    unsigned)                                                                  \
  X(cuUserObjectRelease, "", UserObject, unsigned)                             \
  X(cuGraphRetainUserObject, "", Graph, UserObject, unsigned, unsigned)        \
  X(cuEventCreate, "", Event *, unsigned)                                      \
  X(cuEventDestroy, "_v2", Event)                                              \
  X(cuEventRecord, "", Event, Stream)                                          \
  X(cuEventQuery, "", Event)                                                   \
  X(cuEventSynchronize, "", Event)                                             \
  X(cuEventElapsedTime, "", float *, Event, Event)                             \
  X(cuMemAlloc, "_v2", Pointer *, size_t)                                      \
  X(cuMemFree, "_v2", Pointer)                                                 \
  X(cuMemGetInfo, "_v2", size_t *, size_t *)                                   \
  X(cuMemHostAlloc, "", void **, size_t, unsigned)                             \
  X(cuMemFreeHost, "", void *)                                                 \
  X(cuMemcpyHtoDAsync, "_v2", Pointer, const void *, size_t, Stream)           \
  X(cuMemcpyDtoHAsync, "_v2", void *, Pointer, size_t, Stream)                 \
  X(cuMemcpyDtoDAsync, "_v2", Pointer, Pointer, size_t, Stream)                \
  X(cuMemsetD8Async, "", Pointer, unsigned char, size_t, Stream)               \
  X(cuLinkCreate, "_v2", unsigned, JitOption *, void **, Linker *)             \
  X(cuLinkDestroy, "", Linker)                                                 \
  X(cuLibraryLoadData, "", Library *, const void *, JitOption *, void **,      \
    unsigned, int *, void **, unsigned)                                        \
  X(cuLibraryGetModule, "", ModuleHandle *, Library)                           \
  X(cuLibraryUnload, "", Library)                                              \
  X(cuModuleGetFunction, "", Function *, ModuleHandle, const char *)           \
  X(cuFuncGetAttribute, "", int *, FunctionAttribute, Function)                \
  X(cuFuncSetAttribute, "", Function, FunctionAttribute, int)                  \
  X(cuLaunchKernelEx, "", const LaunchConfig *, Function, void **, void **)    \
  X(cuTensorMapEncodeTiled, "", EncodedMap *, MapType, uint32_t, Pointer,      \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    MapInterleave, MapSwizzle, MapPromotion, MapFill)                          \
  X(cuTensorMapEncodeIm2col, "", EncodedMap *, MapType, uint32_t, Pointer,     \
    const uint64_t *, const uint64_t *, const int *, const int *, uint32_t,    \
    uint32_t, const uint32_t *, MapInterleave, MapSwizzle, MapPromotion,       \
    MapFill)

/// A driver may lack these.
#define HIDET_CUDA_CONDITIONAL_ENTRY_POINTS(X)                                 \
  X(cuGraphAddNode, "", GraphNode *, Graph, const GraphNode *, size_t,         \
    ConditionalNode *)                                                         \
  X(cuGraphConditionalHandleCreate, "", ConditionalHandle *, Graph, Context,   \
    unsigned, unsigned)                                                        \
  X(cuStreamBeginCaptureToGraph, "", Stream, Graph, const GraphNode *,         \
    const void *, size_t, int)                                                 \
  X(cuStreamUpdateCaptureDependencies, "", Stream, GraphNode *, size_t,        \
    unsigned)

/// Each entry point is a method, which turns a failure into an error that names
/// the call and the code.
class Driver {
public:
  static llvm::Expected<Driver> open(llvm::StringRef library);

#define HIDET_CUDA_DECLARE(name, suffix, ...)                                  \
  template <typename... Arguments>                                             \
  llvm::Error name(Arguments... arguments) const {                             \
    return check(#name, entries.name(arguments...));                           \
  }
  HIDET_CUDA_ENTRY_POINTS(HIDET_CUDA_DECLARE)
  HIDET_CUDA_CONDITIONAL_ENTRY_POINTS(HIDET_CUDA_DECLARE)
#undef HIDET_CUDA_DECLARE

  /// Only then may their entry points be called.
  bool hasConditionalNodes() const { return areConditionalsThere; }

  /// Whether all work on the stream, or before the event, has ended.
  llvm::Expected<bool> hasEnded(Stream stream) const {
    return checkQuery("cuStreamQuery", entries.cuStreamQuery(stream));
  }
  llvm::Expected<bool> hasEnded(Event event) const {
    return checkQuery("cuEventQuery", entries.cuEventQuery(event));
  }

private:
  llvm::Error check(llvm::StringRef call, Result result) const;
  llvm::Expected<bool> checkQuery(llvm::StringRef call, Result result) const;

  struct {
#define HIDET_CUDA_DECLARE(name, suffix, ...) Result (*name)(__VA_ARGS__);
    HIDET_CUDA_ENTRY_POINTS(HIDET_CUDA_DECLARE)
    HIDET_CUDA_CONDITIONAL_ENTRY_POINTS(HIDET_CUDA_DECLARE)
#undef HIDET_CUDA_DECLARE
  } entries{};
  bool areConditionalsThere = false;
};

} // namespace hidet::runtime::cuda

#endif // HIDET_RUNTIME_CUDA_DRIVER_H
