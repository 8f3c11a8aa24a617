# The C API and the tools as one shared library, so that a wheel holds one copy
# of the compiler. It exports nothing of LLVM or of the C++ library, of which a
# Python process may have others.
add_library(HidetShared SHARED Addresses.cpp ${PROJECT_SOURCE_DIR}/tools/Main.cpp)
hidet_export_c_api(HidetShared HidetCCompiler HidetCRuntime)
target_link_libraries(HidetShared PRIVATE HidetTools)
target_link_options(HidetShared PRIVATE LINKER:--defsym=hidetToolMain=main)
set_target_properties(HidetShared PROPERTIES
  OUTPUT_NAME hidet
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hidet_mlir)

install(TARGETS HidetShared LIBRARY DESTINATION hidet_mlir
        COMPONENT Python EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/hidet-c
        DESTINATION hidet_mlir/include COMPONENT Python EXCLUDE_FROM_ALL)

# With these links, this folder of the build can stand in PYTHONPATH.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     hidet_mlir/*.py hidet_mlir/language hidet_mlir/torch)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hidet_mlir)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry}
       ${CMAKE_CURRENT_BINARY_DIR}/${entry} SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT hidet_mlir-${PROJECT_VERSION}.dist-info/METADATA
     CONTENT "Name: hidet-mlir\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT hidet_mlir-${PROJECT_VERSION}.dist-info/entry_points.txt
     CONTENT "[torch_dynamo_backends]\nhidet_mlir = hidet_mlir.torch:backend\n")
