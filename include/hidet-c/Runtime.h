//===- Runtime.h - Running compiled models, from C ----------------*- C -*-===//
//
// A *program* is compiled code with its weights. An *executable* is a program
// on a device. A *call* is an executable made ready for inputs of some shapes.
//
// A function that can fail gives null or an error, which the caller destroys.
// Objects may be destroyed in any order, and destroying null does nothing. Any
// thread may use any object; those on one device take turns. Options are the
// text of a JSON object, or null for the defaults.
//
// No function changes the thread's current CUDA context. The only signal that
// is handled is SIGBUS, for a mapped file that is cut; others' faults go on to
// the earlier handler.
//
// Any object may be destroyed while a CUDA graph is being captured, and a graph
// keeps alive what it has captured. A fork waits for the calls in progress; the
// child can then use all objects but those on a GPU.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_C_RUNTIME_H
#define HIDET_C_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HidetError HidetError;
typedef struct HidetDevice HidetDevice;
typedef struct HidetProgram HidetProgram;
typedef struct HidetExecutable HidetExecutable;
typedef struct HidetCall HidetCall;
typedef struct HidetResult HidetResult;

/// For a `HidetFunction` to give. It copies the message.
HidetError *hidetErrorCreate(const char *message);
const char *hidetErrorGetMessage(const HidetError *error);
/// Whether the call ended because its cancel check said so.
int hidetErrorIsCancellation(const HidetError *error);
void hidetErrorDestroy(HidetError *error);
/// For the texts that functions give through a `char **`.
void hidetTextDestroy(char *text);

/// Gives 0 to go on. It cannot use the device of the call that asks.
typedef int (*HidetCancelCheck)(void *user);

/// From now on, this thread's calls that compile, tune, run, generate or wait
/// ask `check` ten times a second, on this thread. A short call never asks. One
/// that is cancelled fails, and leaves all objects usable, but its outputs
/// undefined. Work that a GPU has been given still runs, and a call that is
/// nearly done may succeed after all. Null ends the asking.
void hidetSetCancelCheck(HidetCancelCheck check, void *user);

//===----------------------------------------------------------------------===//
// Tensors and devices
//===----------------------------------------------------------------------===//

/// A `HidetBool` takes one byte, which holds 0 or 1.
enum {
  HidetBool,
  HidetI8,
  HidetI16,
  HidetI32,
  HidetI64,
  HidetU8,
  HidetU16,
  HidetU32,
  HidetU64,
  HidetF16,
  HidetBF16,
  HidetF32,
  HidetF64,
};

/// Tensors are dense and row-major.
typedef struct HidetType {
  int32_t dtype;
  int32_t rank;
  const int64_t *shape;
} HidetType;

typedef struct HidetTensor {
  HidetType type;
  void *data;
} HidetTensor;

/// Where the caller's tensors are. On the CPU both mean the same.
enum { HidetOnHost, HidetOnDevice };

/// `name` is `cpu`, `cuda` or `cuda:N`. A GPU is used in its primary context.
HidetError *hidetDeviceOpen(const char *name, HidetDevice **result);
void hidetDeviceDestroy(HidetDevice *device);
/// Sets how many threads later runs on the CPU use. The default, 0, stands for
/// one on each core.
HidetError *hidetDeviceSetThreads(HidetDevice *device, int32_t threads);
/// The target whose code suits the device best, such as `sm_90a` or `cpu`.
const char *hidetDeviceGetTarget(const HidetDevice *device);
/// Executables on one device share their equal weights. This gives JSON with
/// the `count` and the `bytes` of those, of 1 KiB or more, that it has
/// allocated.
HidetError *hidetDeviceDescribeWeights(const HidetDevice *device,
                                       char **result);

//===----------------------------------------------------------------------===//
// Programs and executables
//===----------------------------------------------------------------------===//

/// These read and write `.hidet` files. Saving keeps what has been tuned, and
/// stores each weight once, as runs read it.
HidetError *hidetProgramLoad(const char *path, HidetProgram **result);
HidetError *hidetProgramSave(const HidetProgram *program, const char *path);
void hidetProgramDestroy(HidetProgram *program);
const char *hidetProgramGetTarget(const HidetProgram *program);
/// Gives JSON with the inputs, outputs and symbols. A dim is a number if it is
/// constant or follows from `dims`, such as `{"seq": 77}`, and otherwise text.
/// An input that the model was compiled for has its value as `fixed_bytes`, in
/// hexadecimal. One that runs update in place has `"state": true`. An output
/// lists as `data_dims` the positions of the dims that only a run tells, if
/// any. `functions` has the names of those that the model calls.
HidetError *hidetProgramDescribe(const HidetProgram *program, const char *dims,
                                 char **result);

/// Gives JSON with two lists of options: `compile`, for `hidetCompile`, and
/// `executable`, for the function below. Each option has a `name`, a `help`, a
/// `default`, and the `choices` and the `range` of numbers that it allows.
HidetError *hidetDescribeOptions(char **result);

/// Brings the weights to the device. The options are `cuda-graph`,
/// `check-indices` and `cache-dir`.
HidetError *hidetExecutableCreate(const HidetProgram *program,
                                  HidetDevice *device, const char *options,
                                  HidetExecutable **result);
void hidetExecutableDestroy(HidetExecutable *executable);

/// Fills `outputs` from `inputs`, which it must not change. All are on the
/// device, and are lent only for work that is done at once or queued on
/// `stream`. An error that it gives ends the run, which destroys it.
///
/// It is called on the run's thread. Meanwhile any thread may use the device,
/// and all executables but this one: a call of that fails on this thread, and
/// waits for the end of the run on others.
typedef HidetError *(*HidetFunction)(void *user, const HidetTensor *inputs,
                                     size_t numInputs,
                                     const HidetTensor *outputs,
                                     size_t numOutputs, void *stream);

/// Provides or replaces what the model's `hgraph.call_outside` of this name
/// calls. `user` must last as long as the executable is run.
HidetError *hidetExecutableSetFunction(HidetExecutable *executable,
                                       const char *name, HidetFunction function,
                                       void *user);

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

/// `memory` is `HidetOnHost` or `HidetOnDevice`.
HidetError *hidetCallCreate(HidetExecutable *executable,
                            const HidetType *inputs, size_t numInputs,
                            int32_t memory, HidetCall **result);
/// The same with a name for each input, in any order. The call's runs take the
/// inputs in that order.
HidetError *hidetCallCreateNamed(HidetExecutable *executable,
                                 const char *const *names,
                                 const HidetType *inputs, size_t numInputs,
                                 int32_t memory, HidetCall **result);
void hidetCallDestroy(HidetCall *call);
size_t hidetCallGetNumOutputs(const HidetCall *call);
/// Stands for a dim that depends on data.
enum { HidetUnknownDim = -1 };
/// An array that lives as long as the call.
const HidetType *hidetCallGetOutputs(const HidetCall *call);
/// The position of the first output that has this name.
HidetError *hidetCallFindOutput(const HidetCall *call, const char *name,
                                size_t *result);

/// `tensors` has the address of each input and then of each output. For an
/// output with a `HidetUnknownDim` it has a `HidetResult` instead. An input
/// that is a state is updated where it is. No output or state may overlap
/// another tensor. `stream` is a `CUstream`, or null for the default one. With
/// tensors on a GPU, this may return before the run has ended.
HidetError *hidetCallRun(HidetCall *call, void *const *tensors, void *stream);

/// A group of fused ops. All that it points to lives until the hook returns.
typedef struct HidetStep {
  /// Such as `matmul, add, relu`.
  const char *ops;
  const char *schedule;
  size_t numKernels;
  /// Copies, on the host.
  const HidetTensor *outputs;
  size_t numOutputs;
} HidetStep;

/// Gives 0 to go on. It must not use the device.
typedef int (*HidetInstrument)(void *user, const HidetStep *step);

/// Runs step by step, and calls `afterStep` after each.
HidetError *hidetCallWatch(HidetCall *call, void *const *tensors, void *stream,
                           HidetInstrument afterStep, void *user);

typedef struct HidetCallStatistics {
  uint64_t runs;
  /// The runs that replayed a recording: on a GPU, a CUDA graph.
  uint64_t replays;
  /// The tensors that were copied, and not used where they are.
  uint64_t copies;
} HidetCallStatistics;

void hidetCallGetStatistics(const HidetCall *call, HidetCallStatistics *result);

//===----------------------------------------------------------------------===//
// Outputs whose size depends on data
//===----------------------------------------------------------------------===//

/// A result receives such an output from any call of the executable. It holds
/// that on the device until it is destroyed, or is given to another run.
HidetError *hidetResultCreate(HidetExecutable *executable,
                              HidetResult **result);
void hidetResultDestroy(HidetResult *result);
/// The shape lives as long as the output is held.
HidetError *hidetResultGetType(const HidetResult *result, HidetType *type);
/// Copies the elements to `data`, which has room for `bytes` in `memory`. A
/// copy to a GPU is queued on `stream`.
HidetError *hidetResultFetch(const HidetResult *result, void *data,
                             size_t bytes, int32_t memory, void *stream);

#ifdef __cplusplus
}
#endif

#endif // HIDET_C_RUNTIME_H
