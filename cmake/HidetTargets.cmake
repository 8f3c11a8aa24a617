# The functions that every CMakeLists.txt in the project uses to add a target.

add_library(HidetBuildOptions INTERFACE)
target_include_directories(HidetBuildOptions INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(HidetBuildOptions SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_compile_options(HidetBuildOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  -fno-exceptions -ffunction-sections -fdata-sections
  $<$<NOT:$<BOOL:${LLVM_ENABLE_RTTI}>>:-fno-rtti>
  $<$<BOOL:${HIDET_WERROR}>:-Werror>)
target_link_options(HidetBuildOptions INTERFACE
  LINKER:--gc-sections LINKER:--as-needed)

# Stands for every TableGen output.
add_custom_target(HidetGenerated)

# hidet_tablegen(<file.td> <output> <flags> [<output> <flags>]...)
function(hidet_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    mlir_tablegen(${output} ${flags}
      EXTRA_INCLUDES ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  endwhile()
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/include
       ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_target(${name} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(HidetGenerated ${name})
endfunction()

# hidet_tablegen_each(<kind> <names>...)
# Makes NAME.h.inc and NAME.cpp.inc from each NAME.td, by -gen-<kind>-decls and -defs.
function(hidet_tablegen_each kind)
  foreach(name IN LISTS ARGN)
    hidet_tablegen(${name}.td
      ${name}.h.inc -gen-${kind}-decls
      ${name}.cpp.inc -gen-${kind}-defs)
  endforeach()
endfunction()

# Parsing MLIR's headers takes some 20 s per file, so they are parsed once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(HidetPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(HidetPrecompiled PRIVATE HidetBuildOptions)
target_precompile_headers(HidetPrecompiled PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

# hidet_add_library(<name> [USES_MLIR] <sources>... [LINK <libraries>...])
function(hidet_add_library name)
  cmake_parse_arguments(ARG "USES_MLIR" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC
    $<BUILD_INTERFACE:HidetBuildOptions> $<INSTALL_INTERFACE:HidetMLIR::Headers>
    ${ARG_LINK})
  if(ARG_USES_MLIR)
    target_precompile_headers(${name} REUSE_FROM HidetPrecompiled)
    add_dependencies(${name} HidetGenerated)
  endif()
endfunction()

# hidet_collect_libraries(<variable> <libraries>...)
# Gives these libraries, and all of ours that they need.
function(hidet_collect_libraries result)
  set(found "")
  while(ARGN)
    list(POP_FRONT ARGN library)
    if(library MATCHES "^Hidet" AND NOT library IN_LIST found)
      list(APPEND found ${library})
      get_target_property(needed ${library} LINK_LIBRARIES)
      list(APPEND ARGN ${needed})
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# hidet_export_c_api(<shared library> <libraries>...)
# Links in all of these libraries, and exports only their C functions. The
# process may have another LLVM and another C++ library.
function(hidet_export_c_api name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
  target_link_libraries(${name} PRIVATE
    -Wl,--whole-archive ${archives} -Wl,--no-whole-archive ${ARGN})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  # Its threads and its handler of SIGBUS would outlive a dlclose.
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:-z,nodelete LINKER:--version-script=${exports}
    $<$<NOT:$<BOOL:${HIDET_SANITIZE}>>:LINKER:--no-undefined>)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

# hidet_add_unittest(<name> <sources>... LINK <libraries>...)
function(hidet_add_unittest name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE
    HidetBuildOptions GTest::gtest_main ${ARG_LINK})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unittests)
  add_test(NAME ${name} COMMAND ${name})
  # Some tests ask for more memory than there is.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
endfunction()
