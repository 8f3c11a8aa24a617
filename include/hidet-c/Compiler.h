//===- Compiler.h - Building and compiling models, from C ---------*- C -*-===//
//
// A *model* is a graph with its weights, read from a file or made by a
// *builder*. Runtime.h has the conventions, except that a model or a builder
// serves one thread at a time.
//
//===----------------------------------------------------------------------===//

#ifndef HIDET_C_COMPILER_H
#define HIDET_C_COMPILER_H

#include "hidet-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HidetModel HidetModel;
typedef struct HidetBuilder HidetBuilder;
typedef struct HidetConstant HidetConstant;

//===----------------------------------------------------------------------===//
// Models
//===----------------------------------------------------------------------===//

/// Reads an `.onnx`, `.mlir` or `.mlirbc` file. `weights` is null, or a
/// safetensors file or the `.json` index of its shards, whose values come
/// before the model's own.
HidetError *hidetModelLoad(const char *path, const char *weights,
                           HidetModel **result);
/// The same, with the values of some inputs, which are on the host. An ONNX
/// model is built for those that decide a shape, an axis or a branch. They stay
/// inputs, and a run with other values of them is an error. Of the others only
/// the shapes count: a symbolic dim of 1 that broadcasts in them may do so in
/// any run.
HidetError *hidetModelLoadWithInputs(const char *path, const char *weights,
                                     const char *const *names,
                                     const HidetTensor *inputs,
                                     size_t numInputs, HidetModel **result);
/// The copy shares the weights, and reads no file again.
HidetError *hidetModelCopy(const HidetModel *model, HidetModel **result);
void hidetModelDestroy(HidetModel *model);
/// The graph, as text that `hidetTextDestroy` frees.
char *hidetModelPrint(const HidetModel *model);
/// Makes the function `name` the one that is compiled. Otherwise that is
/// `main`, or the only public function.
HidetError *hidetModelSelectEntry(HidetModel *model, const char *name);
/// Gives a decoder that appends to its past keys and values a cache instead.
HidetError *hidetModelUseCache(HidetModel *model);
/// Runs the graph passes, through fusion, under the options of `hidetCompile`.
HidetError *hidetModelOptimize(HidetModel *model, const char *options);

/// The options have the names of `hidet-run`'s flags. They are those that
/// `hidetDescribeOptions` lists, `cache-dir` and `dump-graph-ir`.
/// `simulate` makes code for the simulator.
HidetError *hidetCompile(HidetModel *model, const char *options,
                         HidetProgram **result);
/// The kernels of a store of recurrent states, under the same options.
HidetError *hidetCompileStateKernels(const char *options,
                                     HidetProgram **result);
/// Lets the executables that are later made of a decoder generate tokens.
HidetError *hidetProgramAddSampler(HidetProgram *decoder, const char *options);

/// A device that runs the GPU kernels for `target` on the host, slowly.
HidetError *hidetDeviceOpenSimulator(const char *target, HidetDevice **result);

/// Runs with one of `hidet-run`'s instruments: `benchmark`, `profile` or
/// `debug-tensors`. The result is that tool's JSON, with its report as `text`.
/// States are left as they were.
HidetError *hidetCallInspect(HidetCall *call, void *const *tensors,
                             void *stream, const char *instrument,
                             char **result);

//===----------------------------------------------------------------------===//
// Builders
//===----------------------------------------------------------------------===//

/// A tensor of a builder's graph; -1 stands for an input that is left out.
typedef int32_t HidetValue;

HidetBuilder *hidetBuilderCreate(void);
void hidetBuilderDestroy(HidetBuilder *builder);

/// `dims` is a list of expressions, such as `[batch, past + seq, 64]`.
HidetError *hidetBuilderAddInput(HidetBuilder *builder, const char *name,
                                 int32_t dtype, const char *dims,
                                 HidetValue *result);
/// Copies a tensor on the host. With a name it is a weight. A process holds one
/// copy of equal weights, and from 1 MiB on maps it from a temporary file.
HidetError *hidetBuilderAddConstant(HidetBuilder *builder, const char *name,
                                    const HidetTensor *value,
                                    HidetValue *result);
/// The same in two steps, for a tensor that is gone when a builder needs it.
HidetError *hidetConstantCreate(const HidetTensor *value,
                                HidetConstant **result);
/// Makes no copy. The elements must stay as they are until `release(context)`
/// is called: once, on any thread, when no constant, builder, model, program or
/// executable needs them any more. After an error it is not called.
HidetError *hidetConstantLend(const HidetTensor *value,
                              void (*release)(void *context), void *context,
                              HidetConstant **result);
HidetError *hidetBuilderAddSharedConstant(HidetBuilder *builder,
                                          const char *name,
                                          const HidetConstant *constant,
                                          HidetValue *result);
/// Shows the elements, which must not be written.
void hidetConstantGet(const HidetConstant *constant, HidetTensor *result);
void hidetConstantDestroy(HidetConstant *constant);
/// The `i64` vector that holds the values of `dims`.
HidetError *hidetBuilderAddDims(HidetBuilder *builder, const char *dims,
                                HidetValue *result);
/// Applies an operator of the newest ONNX opset, or one of those that the
/// manual adds. `attributes` is JSON. `place` names the op in reports.
HidetError *hidetBuilderAddOp(HidetBuilder *builder, const char *op,
                              const char *place, const char *attributes,
                              const HidetValue *inputs, size_t numInputs,
                              HidetValue *outputs, size_t numOutputs);
/// Makes `input` a state: each run leaves `value` in the caller's tensor. All
/// ops still see the value that the input had before the run.
HidetError *hidetBuilderAddWrite(HidetBuilder *builder, HidetValue input,
                                 HidetValue value);
/// In the lists of dims that follow, up to the end of the region, `name` stands
/// for the one integer that `size` holds, which must not be negative. If it
/// comes from data, a run waits for it.
HidetError *hidetBuilderDefineDim(HidetBuilder *builder, const char *name,
                                  HidetValue size);

/// The ops that follow run only if the one boolean of `condition` is true.
HidetError *hidetBuilderBeginIf(HidetBuilder *builder, const char *place,
                                HidetValue condition);
/// Ends that region with its `values`, and begins the other.
HidetError *hidetBuilderBeginElse(HidetBuilder *builder,
                                  const HidetValue *values, size_t count);
/// The `results` are the `values` of the region that has run.
HidetError *hidetBuilderEndIf(HidetBuilder *builder, const HidetValue *values,
                              size_t count, HidetValue *results);
/// Begins the body of a loop, which takes a first turn if `condition` is true.
/// The `results` are what each turn gets, and are `values` in the first.
HidetError *hidetBuilderBeginLoop(HidetBuilder *builder, const char *place,
                                  HidetValue condition,
                                  const HidetValue *values, size_t count,
                                  HidetValue *results);
/// A further turn gets `values` if `condition` is true. Else they are
/// `results`.
HidetError *hidetBuilderEndLoop(HidetBuilder *builder, HidetValue condition,
                                const HidetValue *values, size_t count,
                                HidetValue *results);

/// Gives JSON with `dtype` and `shape`, whose dims are numbers or text.
HidetError *hidetBuilderDescribe(const HidetBuilder *builder, HidetValue value,
                                 char **result);
/// The builder stays as it is.
HidetError *hidetBuilderFinish(const HidetBuilder *builder,
                               const HidetValue *outputs, size_t numOutputs,
                               HidetModel **result);
/// The same, with a name for each output.
HidetError *hidetBuilderFinishNamed(const HidetBuilder *builder,
                                    const HidetValue *outputs,
                                    const char *const *names, size_t numOutputs,
                                    HidetModel **result);

#ifdef __cplusplus
}
#endif

#endif // HIDET_C_COMPILER_H
