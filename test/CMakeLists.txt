find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_path(HIDET_FILECHECK_DIR FileCheck REQUIRED NO_DEFAULT_PATH
          PATHS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_TOOLS_BINARY_DIR}/../libexec/llvm)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_program(HIDET_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_test(NAME lit COMMAND ${HIDET_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME docs
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs/run.py
                 --build=${PROJECT_BINARY_DIR} --llvm-bin=${LLVM_TOOLS_BINARY_DIR})
set_tests_properties(docs PROPERTIES ENVIRONMENT PYTHONDONTWRITEBYTECODE=)

add_test(NAME reference
         COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/utils/reference.py --check
                 --llvm-bin=${LLVM_TOOLS_BINARY_DIR})

add_test(NAME layers
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/utils/test_layers.py)

add_test(NAME package
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/package/run.py
                 --build=${PROJECT_BINARY_DIR} --cmake=${CMAKE_COMMAND}
                 -- -G ${CMAKE_GENERATOR} -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                 -DCMAKE_EXE_LINKER_FLAGS=${CMAKE_EXE_LINKER_FLAGS})

# Each suite uses all cores by itself, and exits with 77 if its device is absent.
foreach(device ref cpu sim ptxas cuda)
  add_test(NAME numeric-${device}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/numeric/run.py
                   --device=${device} --bin=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  set_tests_properties(numeric-${device} PROPERTIES
                       RUN_SERIAL ON SKIP_RETURN_CODE 77)
endforeach()

function(add_onnx_test name)
  add_test(NAME onnx-${name}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/onnx/run.py
                   --bin=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${ARGN})
  set_tests_properties(onnx-${name} PROPERTIES RUN_SERIAL ON)
endfunction()
add_onnx_test(cpu --device=cpu)
add_onnx_test(symbolic --device=cpu --symbolic --sample=300)
add_onnx_test(late --device=cpu --late --sample=300 --seed=2)
add_onnx_test(sim --device=sim --sample=200 --seed=1)

function(add_random_test name)
  add_test(NAME random-${name}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/random/run.py
                   --bin=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${ARGN})
  set_tests_properties(random-${name} PROPERTIES RUN_SERIAL ON SKIP_RETURN_CODE 77)
endfunction()
add_random_test(cpu --device=cpu --count=400 --every=20)
add_random_test(onnx --device=cpu --count=160 --forms onnx)
add_random_test(sim --device=sim --first=400 --count=200 --every=10 --forms fused candidates)
add_random_test(cuda --device=cuda --count=1000 --every=5)
foreach(family flows regions)
  add_random_test(${family}-cpu --family=${family} --device=cpu --count=160 --every=8)
  add_random_test(${family}-sim --family=${family} --device=sim --first=160 --count=40 --forms fused)
  add_random_test(${family}-cuda --family=${family} --device=cuda --count=500 --every=5)
endforeach()

add_test(NAME python
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/python/run.py)
# Without bytecode, each process would take half a minute to import PyTorch.
set_tests_properties(python PROPERTIES RUN_SERIAL ON ENVIRONMENT
                     "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=")

function(add_programs_test device)
  add_test(NAME programs-${device}
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/programs/run.py
                   --device=${device} ${ARGN})
  set_tests_properties(programs-${device} PROPERTIES
                       RUN_SERIAL ON SKIP_RETURN_CODE 77 DISABLED ${HIDET_SANITIZE} ENVIRONMENT
                       "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=")
endfunction()
add_programs_test(cpu --count=160)
add_programs_test(sim --first=160 --count=40)
add_programs_test(cuda --count=500)

# These load our libraries into programs that lack the sanitizers' runtime.
set_tests_properties(docs package python PROPERTIES DISABLED ${HIDET_SANITIZE})

add_subdirectory(fuzz)
