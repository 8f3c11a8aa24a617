# In C, and against the shared library, as a user's program would be.
add_executable(CAPITests CAPITest.c)
target_include_directories(CAPITests PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(CAPITests PRIVATE
  -Wall -Wextra -Wpedantic $<$<BOOL:${HIDET_WERROR}>:-Werror>)
target_link_libraries(CAPITests PRIVATE HidetShared)
set_target_properties(CAPITests PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unittests)
add_test(NAME CAPITests
         COMMAND CAPITests ${CMAKE_CURRENT_SOURCE_DIR}/decoder.mlir
                           ${CMAKE_CURRENT_SOURCE_DIR}/counter.mlir)
set_tests_properties(CAPITests PROPERTIES
                     ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})

hidet_add_unittest(CudaCallTests CudaCallTest.cpp LINK HidetCRuntime MockCuda)
target_compile_definitions(CudaCallTests PRIVATE
  HIDET_MOCK_CUDA="$<TARGET_FILE:MockCuda>")
