//===- CAPITest.c - The C API, from C -------------------------------------===//
//
// All values are small whole numbers, so that every result is exact.
//
//===----------------------------------------------------------------------===//

#include "hidet-c/Compiler.h"
#include "hidet-c/Sequences.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, int line, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "%s:%d: %s\n", __FILE__, line, what);
  exit(1);
}

/// `wanted` is a part of the message, or null if there must be no error.
static void expectError(HidetError *error, const char *wanted, int line) {
  const char *message = error ? hidetErrorGetMessage(error) : "no error";
  expect(wanted ? error && strstr(message, wanted) : !error, line, message);
  hidetErrorDestroy(error);
}

static void expectText(char *text, const char *wanted, int line) {
  expect(strstr(text, wanted) != NULL, line, text);
  hidetTextDestroy(text);
}

static int areEqual(const float *found, const float *wanted, int count) {
  for (int i = 0; i < count; ++i)
    if (found[i] != wanted[i])
      return 0;
  return 1;
}

#define EXPECT(condition) expect(condition, __LINE__, #condition)
#define OK(call) expectError(call, NULL, __LINE__)
#define FAILS(call, wanted) expectError(call, wanted, __LINE__)
#define HOLDS(text, wanted) expectText(text, wanted, __LINE__)

static const char *const kForCpu = "{\"target\": \"cpu\"}";
static const HidetType kTwoRows = {HidetF32, 2, (const int64_t[]){2, 3}};
static float input[2][3] = {{1, 2, 3}, {6, 5, 4}};
static const float kOutput[4] = {14, 0, 28, 1};

/// relu(x w), for any number of rows.
static HidetProgram *compileLayer(const char *options) {
  float values[3][2] = {{1, 0}, {2, 1}, {3, -1}};
  HidetTensor weight = {{HidetF32, 2, (int64_t[]){3, 2}}, values};
  HidetBuilder *builder = hidetBuilderCreate();
  HidetValue operands[2], product, y;
  OK(hidetBuilderAddInput(builder, "x", HidetF32, "[rows, 3]", &operands[0]));
  OK(hidetBuilderAddConstant(builder, "w", &weight, &operands[1]));
  OK(hidetBuilderAddOp(builder, "MatMul", "", NULL, operands, 2, &product, 1));

  // The builder outlives its refusals.
  FAILS(hidetBuilderAddOp(builder, "No", "", NULL, &product, 1, &y, 1),
        "unsupported operator 'No'");
  FAILS(hidetBuilderAddOp(builder, "Relu", "", NULL, &(int32_t){9}, 1, &y, 1),
        "no value 9");
  FAILS(hidetBuilderAddInput(builder, "z", 99, "[]", &y), "unsupported dtype");
  OK(hidetBuilderAddOp(builder, "Relu", "", NULL, &product, 1, &y, 1));

  char *type;
  OK(hidetBuilderDescribe(builder, y, &type));
  HOLDS(type, "[\"rows\",2]");
  HidetModel *model;
  OK(hidetBuilderFinish(builder, &y, 1, &model));
  hidetBuilderDestroy(builder);
  HOLDS(hidetModelPrint(model), "hgraph.relu");

  HidetProgram *program;
  FAILS(hidetCompile(model, "{", &program), "not JSON");
  FAILS(hidetCompile(model, "{\"fast\": 1}", &program), "the options are");
  FAILS(hidetCompile(model, "{\"space\": 3}", &program), "0, 1 or 2");
  FAILS(hidetCompile(model, "{\"space\": 4294967296}", &program), "0, 1 or 2");
  FAILS(hidetCompile(model, "{\"parallel-k\": 257}", &program), "1 to 256");
  char *table;
  OK(hidetDescribeOptions(&table));
  HOLDS(table, "\"choices\":[0,1,2],\"default\":0");
  OK(hidetCompile(model, options, &program));
  hidetModelDestroy(model);
  return program;
}

/// Takes the program.
static HidetExecutable *load(HidetProgram *program, HidetDevice *device) {
  HidetExecutable *executable;
  OK(hidetExecutableCreate(program, device, NULL, &executable));
  hidetProgramDestroy(program);
  return executable;
}

/// Takes the program. The call must keep alive all that it needs.
static HidetCall *prepareLayer(HidetProgram *program, HidetDevice *device) {
  HidetExecutable *executable = load(program, device);
  HidetCall *call;
  HidetType narrow = {HidetF32, 2, (int64_t[]){2, 2}};
  FAILS(hidetCallCreate(executable, &narrow, 1, HidetOnHost, &call), "'x'");
  FAILS(hidetCallCreate(executable, &kTwoRows, 1, 7, &call), "memory is 7");
  OK(hidetCallCreate(executable, &kTwoRows, 1, HidetOnHost, &call));
  hidetExecutableDestroy(executable);
  EXPECT(hidetCallGetNumOutputs(call) == 1);
  EXPECT(hidetCallGetOutputs(call)[0].shape[0] == 2);

  float output[4];
  OK(hidetCallRun(call, (void *[]){input, output}, NULL));
  EXPECT(areEqual(output, kOutput, 4));
  return call;
}

static void testSavingAndRunning(HidetDevice *cpu) {
  HidetProgram *program = compileLayer(kForCpu);
  OK(hidetProgramSave(program, "layer.hidet"));
  hidetProgramDestroy(program);
  FAILS(hidetProgramLoad("absent.hidet", &program), "absent.hidet");
  OK(hidetProgramLoad("layer.hidet", &program));
  char *text;
  OK(hidetProgramDescribe(program, "{\"rows\": 7}", &text));
  HOLDS(text, "\"shape\":[7,2]");

  HidetCall *call = prepareLayer(program, cpu);
  FAILS(hidetCallRun(call, (void *[]){input, NULL}, NULL), "has no data");
  FAILS(hidetCallRun(call, (void *[]){input, input}, NULL), "overlaps");
  HidetCallStatistics statistics;
  hidetCallGetStatistics(call, &statistics);
  EXPECT(statistics.runs == 1 && statistics.copies == 0);
  hidetCallDestroy(call);
}

/// a - b, and a.
static void testNames(HidetDevice *cpu) {
  HidetBuilder *builder = hidetBuilderCreate();
  HidetValue values[3];
  OK(hidetBuilderAddInput(builder, "a", HidetF32, "[2, 3]", &values[1]));
  OK(hidetBuilderAddInput(builder, "b", HidetF32, "[]", &values[2]));
  OK(hidetBuilderAddOp(builder, "Sub", "", NULL, &values[1], 2, values, 1));
  HidetModel *model;
  OK(hidetBuilderFinishNamed(builder, values, (const char *[]){"less", "same"},
                             2, &model));
  hidetBuilderDestroy(builder);
  HidetProgram *program;
  OK(hidetCompile(model, kForCpu, &program));
  hidetModelDestroy(model);
  HidetExecutable *executable = load(program, cpu);

  HidetCall *call;
  const char *names[] = {"b", "a", "a", "c"};
  HidetType types[] = {{HidetF32, 0, NULL}, kTwoRows, kTwoRows};
  FAILS(hidetCallCreateNamed(executable, names, types, 1, HidetOnHost, &call),
        "no value is given for input 'a'");
  FAILS(hidetCallCreateNamed(executable, names, types, 3, HidetOnHost, &call),
        "input 'a' is given twice");
  FAILS(
      hidetCallCreateNamed(executable, names + 2, types, 2, HidetOnHost, &call),
      "no input 'c'; it has 'a', 'b'");
  OK(hidetCallCreateNamed(executable, names, types, 2, HidetOnHost, &call));
  hidetExecutableDestroy(executable);

  size_t position;
  FAILS(hidetCallFindOutput(call, "a", &position), "it has 'less', 'same'");
  OK(hidetCallFindOutput(call, "same", &position));
  EXPECT(position == 1);
  float one = 1, less[6], same[6];
  OK(hidetCallRun(call, (void *[]){&one, input, less, same}, NULL));
  EXPECT(areEqual(less, (float[]){0, 1, 2, 5, 4, 3}, 6));
  hidetCallDestroy(call);
}

/// The size of the file of x w, for a GPU that need not be there.
static long saveProduct(const char *options) {
  static float values[512][512];
  HidetTensor weight = {{HidetF32, 2, (int64_t[]){512, 512}}, values};
  HidetConstant *constant;
  OK(hidetConstantCreate(&weight, &constant));
  HidetBuilder *builder = hidetBuilderCreate();
  HidetValue operands[2], y;
  OK(hidetBuilderAddInput(builder, "x", HidetF32, "[1, 512]", &operands[0]));
  OK(hidetBuilderAddSharedConstant(builder, "w", constant, &operands[1]));
  hidetConstantDestroy(constant);
  OK(hidetBuilderAddOp(builder, "MatMul", "", NULL, operands, 2, &y, 1));
  HidetModel *model;
  OK(hidetBuilderFinish(builder, &y, 1, &model));
  hidetBuilderDestroy(builder);
  HidetProgram *program;
  OK(hidetCompile(model, options, &program));
  hidetModelDestroy(model);
  OK(hidetProgramSave(program, "product.hidet"));
  hidetProgramDestroy(program);

  FILE *file = fopen("product.hidet", "rb");
  EXPECT(file && !fseek(file, 0, SEEK_END));
  long size = ftell(file);
  fclose(file);
  return size;
}

static void testSavingNarrowWeights(void) {
  EXPECT(saveProduct("{\"target\": \"sm_80\", \"fp16\": true}") /
             (512L * 512) ==
         2);
}

static void testSimulator(HidetDevice *cpu) {
  HidetDevice *device;
  OK(hidetDeviceOpenSimulator("sm_80", &device));
  HidetProgram *program =
      compileLayer("{\"target\": \"sm_80\", \"simulate\": true}");
  HidetExecutable *executable;
  FAILS(hidetExecutableCreate(program, cpu, NULL, &executable), "sm_80");
  HidetCall *call = prepareLayer(program, device);
  hidetDeviceDestroy(device);
  hidetCallDestroy(call);
}

static int stopAtResult(void *seen, const HidetStep *step) {
  return *(int *)seen = strstr(step->ops, "relu") &&
                        areEqual(step->outputs[0].data, kOutput, 4);
}

static void testInstruments(HidetDevice *cpu) {
  HidetCall *call = prepareLayer(compileLayer(kForCpu), cpu);
  float output[2][2];
  void *tensors[] = {input, output};
  int seen = 0;
  FAILS(hidetCallWatch(call, tensors, NULL, stopAtResult, &seen), "ended");
  EXPECT(seen);
  char *report;
  OK(hidetCallInspect(call, tensors, NULL, "benchmark", &report));
  HOLDS(report, "median_us");
  FAILS(hidetCallInspect(call, tensors, NULL, "?", &report), "debug-tensors");
  hidetCallDestroy(call);
}

static int cancelAtSecondTurn(void *turns) { return ++*(int *)turns == 2; }

/// Not cancelled, so many tokens would take hours.
static void testCancelling(HidetExecutable *decoder) {
  HidetStore *store;
  OK(hidetStoreCreateForDecoder(decoder, 1, 2000000, &store));
  int turns = 0;
  hidetSetCancelCheck(cancelAtSecondTurn, &turns);
  OK(hidetStoreAdd(store, 5));
  HidetError *error = hidetStoreAdd(store, 5);
  EXPECT(!hidetErrorIsCancellation(error) && turns == 0);
  hidetErrorDestroy(error);

  char *reply;
  error = hidetStoreGenerate(
      store, "{\"ids\": [5], \"prompts\": [[2]], \"count\": 2000000}", &reply);
  EXPECT(hidetErrorIsCancellation(error) && turns == 2);
  FAILS(error, "cancelled");
  hidetSetCancelCheck(NULL, NULL);
  OK(hidetStoreGenerate(
      store, "{\"ids\": [5], \"prompts\": [[0]], \"count\": 2}", &reply));
  HOLDS(reply, "[[1,2]]");
  hidetStoreDestroy(store);
}

static void testDecoder(HidetDevice *cpu, const char *path) {
  HidetModel *model;
  HidetProgram *program;
  OK(hidetModelLoad(path, NULL, &model));
  FAILS(hidetModelSelectEntry(model, "step"), "no entry 'step'");
  OK(hidetModelSelectEntry(model, "main"));
  OK(hidetModelUseCache(model));
  OK(hidetCompile(model, kForCpu, &program));
  OK(hidetProgramAddSampler(program, kForCpu));
  hidetModelDestroy(model);
  HidetExecutable *decoder = load(program, cpu);
  HidetStore *store;
  testCancelling(decoder);
  OK(hidetStoreCreateForDecoder(decoder, 2, 8, &store));
  hidetExecutableDestroy(decoder);

  HidetTensor logits;
  OK(hidetStoreAdd(store, 5));
  OK(hidetStoreForward(store, (int64_t[]){5}, 1, (int64_t[]){0, 1}, 2,
                       &logits));
  EXPECT(areEqual(logits.data, (float[]){0, 1, 2, 0}, 4));
  OK(hidetStoreFork(store, 5, 6));
  OK(hidetStorePopn(store, 6, 2));
  char *reply;
  OK(hidetStoreGenerate(
      store, "{\"ids\": [5, 6], \"prompts\": [[2], [0]], \"count\": 2}",
      &reply));
  HOLDS(reply, "[[3,0],[1,2]]");
  int64_t length;
  OK(hidetStoreGetLength(store, 5, &length));
  EXPECT(length == 4);
  FAILS(hidetStoreEndForward(store), "unsupported for a store of keys");
  hidetStoreDestroy(store);
}

static void testStates(HidetDevice *cpu) {
  HidetProgram *program;
  OK(hidetCompileStateKernels(kForCpu, &program));
  HidetExecutable *kernels = load(program, cpu);
  int32_t value = 3;
  HidetTensor initial = {{HidetI32, 0, NULL}, &value};
  HidetTensor batch = {{HidetI32, 1, (int64_t[]){1}}, &value};
  HidetStore *store;
  OK(hidetStoreCreateForStates(kernels, 1, 1, 2, &initial, 1, &store));
  hidetExecutableDestroy(kernels);

  OK(hidetStoreAdd(store, 9));
  for (int step = 0; step < 3; ++step) {
    if (step == 2)
      OK(hidetStorePopn(store, 9, 1));
    OK(hidetStoreBeginForward(store, (int64_t[]){9}, (int64_t[]){1}, 1));
    OK(hidetStoreGet(store, 0, 0, &batch, HidetOnHost, NULL));
    EXPECT(value == (step ? 6 : 3));
    value *= 2;
    OK(hidetStoreSet(store, 0, 0, &batch, HidetOnHost, NULL));
    OK(hidetStoreEndForward(store));
  }
  OK(hidetStoreClear(store));
  FAILS(hidetStoreRemove(store, 9), "9");
  hidetStoreDestroy(store);
}

/// `path` has a model that adds 1 to a state, gives that to "scale", and
/// returns as many of the results as its second input says.
static HidetExecutable *loadCounter(HidetDevice *device, const char *path) {
  HidetModel *model;
  HidetProgram *program;
  OK(hidetModelLoad(path, NULL, &model));
  OK(hidetCompile(model, kForCpu, &program));
  hidetModelDestroy(model);
  const char *wanted[] = {"\"state\":true", "\"data_dims\":[0]",
                          "\"functions\":[\"scale\"]"};
  for (int i = 0; i < 3; ++i) {
    char *text;
    OK(hidetProgramDescribe(program, NULL, &text));
    HOLDS(text, wanted[i]);
  }
  return load(program, device);
}

static HidetError *scale(void *factor, const HidetTensor *inputs,
                         size_t numInputs, const HidetTensor *outputs,
                         size_t numOutputs, void *stream) {
  EXPECT(numInputs == 1 && numOutputs == 1 && !stream);
  if (!factor)
    return hidetErrorCreate("no factor");
  for (int64_t i = 0; i < inputs->type.shape[0]; ++i)
    ((float *)outputs->data)[i] = ((float *)inputs->data)[i] * *(float *)factor;
  return NULL;
}

static void testResultsStatesAndFunctions(HidetDevice *cpu, const char *path) {
  HidetExecutable *executable = loadCounter(cpu, path);
  HidetType types[] = {{HidetF32, 1, (int64_t[]){3}}, {HidetI64, 0, NULL}};
  HidetCall *call;
  HidetResult *first, *second;
  OK(hidetCallCreate(executable, types, 2, HidetOnHost, &call));
  OK(hidetResultCreate(executable, &first));
  OK(hidetResultCreate(executable, &second));
  EXPECT(hidetCallGetOutputs(call)->shape[0] == HidetUnknownDim);

  float state[3] = {0, 1, 2}, found[3] = {0}, factor = 10;
  int64_t count = 2;
  void *tensors[] = {state, &count, first};
  FAILS(hidetCallRun(call, (void *[]){state, &count, found}, NULL),
        "the size of output 0 depends on data");
  FAILS(hidetCallRun(call, (void *[]){state, &count, NULL}, NULL),
        "needs a HidetResult");
  FAILS(hidetExecutableSetFunction(executable, "f", scale, &factor),
        "no function 'f'; it has 'scale'");
  OK(hidetExecutableSetFunction(executable, "scale", scale, &factor));
  OK(hidetCallRun(call, tensors, NULL));
  count = 3;
  tensors[2] = second;
  OK(hidetCallRun(call, tensors, NULL));
  char *report;
  OK(hidetCallInspect(call, tensors, NULL, "benchmark", &report));
  hidetTextDestroy(report);
  EXPECT(areEqual(state, (float[]){2, 3, 4}, 3));

  HidetType type;
  OK(hidetExecutableSetFunction(executable, "scale", scale, NULL));
  FAILS(hidetCallRun(call, tensors, NULL), "'scale': no factor");
  FAILS(hidetResultGetType(second, &type), "holds nothing");
  hidetResultDestroy(second);
  hidetCallDestroy(call);
  hidetExecutableDestroy(executable);

  OK(hidetResultGetType(first, &type));
  EXPECT(type.dtype == HidetF32 && type.rank == 1 && type.shape[0] == 2);
  FAILS(hidetResultFetch(first, found, 7, HidetOnHost, NULL), "takes 8 bytes");
  OK(hidetResultFetch(first, found, sizeof(found), HidetOnHost, NULL));
  EXPECT(areEqual(found, (float[]){10, 20, 0}, 3));
  hidetResultDestroy(first);
}

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  HidetDevice *cpu;
  FAILS(hidetDeviceOpen("tpu", &cpu), "unknown device 'tpu'");
  OK(hidetDeviceOpen("cpu", &cpu));
  EXPECT(!strcmp(hidetDeviceGetTarget(cpu), "cpu"));
  testSavingAndRunning(cpu);
  testNames(cpu);
  testSavingNarrowWeights();
  testSimulator(cpu);
  testInstruments(cpu);
  testDecoder(cpu, argv[1]);
  testStates(cpu);
  testResultsStatesAndFunctions(cpu, argv[2]);
  hidetDeviceDestroy(cpu);
  return 0;
}
