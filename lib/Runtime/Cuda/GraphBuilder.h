//===- GraphBuilder.h - Work as a CUDA graph --------------------*- C++ -*-===//
//
// Kernels and copies are captured from a stream. A `Conditional` becomes nodes
// whose bodies are graphs again, after a kernel that sets their handles:
//
//   while c { A }         set(h, c)  WHILE h { A  set(h, c) }
//   if c { A } else { B } set(h, c)  set(g, !c)  IF h { A }  IF g { B }
//
// Both handles are set first, since A may reuse the memory of c. One node with
// two bodies would need CUDA 12.8. A body is captured after the graph around
// it, so one stream serves any depth.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_LIB_RUNTIME_CUDA_GRAPHBUILDER_H
#define HIDET_LIB_RUNTIME_CUDA_GRAPHBUILDER_H

#include "Runtime/Cuda/Condition.h"

namespace hidet::runtime::cuda {

bool hasConditionals(llvm::ArrayRef<Work> work);

/// Builds one graph. The context must be current, and `own` is a stream that is
/// free to be captured.
class GraphBuilder {
public:
  GraphBuilder(const PrimaryContext &context, Condition &condition, Stream own)
      : context(context), condition(condition), own(own) {}

  /// The caller destroys the result.
  llvm::Expected<GraphExec> instantiate(llvm::ArrayRef<Work> work);
  /// Adds to the graph into which the owner of `stream` captures it.
  llvm::Error appendTo(Stream stream, llvm::ArrayRef<Work> work);

private:
  /// Of a conditional node, and still empty.
  struct Body {
    Graph graph;
    llvm::ArrayRef<Work> work;
    /// In a loop, this decides on the next turn.
    std::optional<KernelCall> last;
  };

  llvm::Error add(Stream stream, llvm::ArrayRef<Work> work, bool mayStartEarly);
  llvm::Error add(Stream stream, const Conditional &work);
  llvm::Expected<Graph> addNode(Stream stream, ConditionalHandle handle,
                                bool repeats);
  llvm::Error fillBodies();

  const PrimaryContext &context;
  const Driver &driver = context.driver;
  Condition &condition;
  Stream own;
  std::vector<Body> bodies;
  bool hasLostBody = false;
};

} // namespace hidet::runtime::cuda

#endif // HIDET_LIB_RUNTIME_CUDA_GRAPHBUILDER_H
