//===- Executor.h - Running a plan ------------------------------*- C++ -*-===//
//
// Loading the weights also runs, once, the steps that depend on nothing else.
// The first run at some values of the symbols chooses the candidates, lays out
// the memory and records the launches. Later runs at those values allocate
// nothing on the device and replay the recording. Only where a size depends on
// data, or the plan calls the outside, does the host take part in a run.
//
//===----------------------------------------------------------------------===//

#ifndef HIDETDIALECT_RUNTIME_EXECUTOR_H
#define HIDETDIALECT_RUNTIME_EXECUTOR_H

#include "HidetDialect/Runtime/Instrument.h"

#include <functional>
#include <list>
#include <memory>

namespace hidet::runtime {

struct ExecutorParts;
class Instance;
class Run;

/// Positions of candidates, by the position of their task.
using Choices = std::map<unsigned, unsigned>;

/// Serves an `hgraph.call_outside`. The tensors are on the device, and `stream`
/// is its `getStreamHandle`.
using OutsideFunction = std::function<llvm::Error(
    llvm::ArrayRef<DeviceTensor> inputs, llvm::ArrayRef<DeviceTensor> outputs,
    void *stream)>;

struct ExecutorOptions {
  /// Whether runs replay a recording: on a GPU, a CUDA graph.
  bool record = true;
  /// Chooses a candidate for each of the tasks. By default it is the one that
  /// the plan has recorded, or else the cheapest.
  std::function<llvm::Expected<Choices>(llvm::ArrayRef<unsigned> tasks,
                                        const Bindings &)>
      choose;
  /// For how many shapes, those used last, the executor stays ready.
  unsigned maxShapes = 64;
  /// Records only the second run at the same shapes and addresses.
  bool recordsLazily = false;
  /// Whether a run is an error if one of its checks fails.
  bool heedsChecks = true;
};

/// In bytes.
struct MemoryUse {
  /// The weights that runs read.
  uint64_t weights = 0;
  /// The part of the arena that a run at this shape uses.
  uint64_t arena = 0;
  /// The most that the tensors in the arena, each rounded up to the alignment,
  /// take at any one time. No layout needs less.
  uint64_t peakLive = 0;
};

class Executor {
public:
  /// `program` must outlive the executor.
  explicit Executor(Program &program, ExecutorOptions options = {});
  ~Executor();

  /// Replaces all weights. A plan with parameters needs this before its first
  /// run. `source` is asked for each parameter when it is first needed, and one
  /// that no run reads is let go after its last use.
  llvm::Error loadWeights(ParameterSource source, Instruments instruments = {});

  /// Provides the function of this name. A run that calls another is an error.
  void setFunction(llvm::StringRef name, OutsideFunction function);
  /// From now on, an instrument may run other executors on the device, as such
  /// a function may. The tensors must then be set again.
  void stopSharingScratch();

  /// The three calls below in one. The outputs belong to the caller.
  llvm::Expected<std::vector<HostTensor>> run(llvm::ArrayRef<HostTensor> inputs,
                                              const Bindings &given = {});

  /// Gets ready for inputs of these shapes and uploads them. `given` has the
  /// symbols that the shapes leave open.
  llvm::Error setInputs(llvm::ArrayRef<HostTensor> inputs,
                        const Bindings &given = {});
  /// The same for tensors on the device, which stay the caller's and are used
  /// where they are. So are the `outputs`, unless there are none. On a GPU all
  /// start at multiples of `kTensorAlignment`. No output or state overlaps
  /// another tensor. The entry of an output that `isSizedByData` is ignored.
  llvm::Error setTensors(llvm::ArrayRef<DeviceTensor> inputs,
                         llvm::ArrayRef<DeviceTensor> outputs = {},
                         const Bindings &given = {});
  /// Starts a run. It can be repeated, with the same result unless the model
  /// has state.
  llvm::Error launch(Instruments instruments = {});
  /// Whether a launch without instruments replays a recording.
  bool isReplaying() const;
  llvm::Expected<std::vector<HostTensor>> getOutputs();
  /// What the inputs of `findStates` hold after the run.
  llvm::Expected<std::vector<HostTensor>> getStates();
  /// Waits for the last check of the run, if any, and fails if one has. In a
  /// capture it does neither: the caller's graph then fails as it runs.
  llvm::Error awaitChecks();
  /// The same, but waits for the whole run. `getOutputs` includes this.
  llvm::Error finish();

  /// The steps of a run that are not skipped, since its tensors were set with
  /// success. One whose sizes depend on data is among them once it has run.
  std::vector<BoundStep> getSteps() const;
  MemoryUse getMemoryUse() const;
  /// Where a run leaves its outputs, until other tensors are set or the next
  /// run begins. One that `isSizedByData` is empty before the launch.
  std::vector<DeviceTensor> getDeviceOutputs() const;
  Program &getProgram() const;
  /// By position, the addresses of the buffers that a run uses and that are no
  /// aliases.
  llvm::ArrayRef<Address> getAddresses() const;
  /// Whether a run is more than `Work`.
  bool needsHost() const;
  /// A whole run that does not, with its buffers at `addresses`.
  llvm::Expected<std::vector<Work>>
  getWorkAt(llvm::ArrayRef<Address> addresses);

private:
  /// Buffers, each with the caller's address.
  using Loans = llvm::SmallVector<std::pair<unsigned, Address>, 8>;

  llvm::Expected<Instance *>
  findInstance(llvm::ArrayRef<const StaticType *> inputs, const Bindings &given,
               const Loans &loans);
  llvm::Expected<Instance *> addInstance(Bindings bindings, const Loans &loans);
  llvm::Error forgetRun();
  llvm::Error takeReports();
  llvm::Expected<std::vector<HostTensor>>
  downloadAll(llvm::ArrayRef<unsigned> buffers);

  std::unique_ptr<ExecutorParts> parts;
  const Plan &plan;
  Device &device;
  /// Whether kernels may have written to the reports, or may yet.
  bool areReportsOpen = false;
  /// The one that was used last comes first.
  std::list<Instance> instances;
  Instance *current = nullptr;
  /// What the last launch has found out.
  std::unique_ptr<Run> lastRun;
  /// The caller's outputs that no step writes, each with the buffer to copy.
  std::vector<std::pair<Address, unsigned>> copies;
};

} // namespace hidet::runtime

#endif // HIDETDIALECT_RUNTIME_EXECUTOR_H
