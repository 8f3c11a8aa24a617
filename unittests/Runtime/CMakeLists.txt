# The tests link the mock as well, to reach the state of the copy that the
# runtime opens.
add_library(MockCuda SHARED MockCuda.cpp)

hidet_add_unittest(RuntimeTests
  CommandsTest.cpp
  CudaConditionalTest.cpp
  CudaDeviceTest.cpp
  ExecutorTest.cpp
  FilesTest.cpp
  SavedModelTest.cpp
  TensorTest.cpp
  ThreadPoolTest.cpp
  LINK HidetHostRuntime HidetRuntime MockCuda)
target_compile_definitions(RuntimeTests PRIVATE
  HIDET_MOCK_CUDA="$<TARGET_FILE:MockCuda>"
  HIDET_SAMPLES="${PROJECT_SOURCE_DIR}/test/Formats/Inputs")
