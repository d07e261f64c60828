# Simulated versions of CANN's libraries. Point ASCEND_HOME_PATH at <build>/simulator to use them.

# A version script selects the exports, since visibility flags do not hide template instantiations.
# The libraries are never unloaded, because queued work holds pointers into their code.
function(add_simulator_library name exports)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${exports}; local: *; };\n")
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PRIVATE fmt::fmt)
  # The engine passes CANN's enums as ints, which tests/kernels/cann_headers shows to be sound.
  if(DVPP_SANITIZE)
    target_compile_options(${name} PRIVATE -fno-sanitize=function)
  endif()
  target_link_options(${name} PRIVATE LINKER:--version-script=${script} LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator/lib64
    BUILD_RPATH "$ORIGIN"
    CXX_VISIBILITY_PRESET default
    LINK_DEPENDS ${script})
endfunction()

add_simulator_library(dvpp_simulator "DvppSim*; extern \"C++\" { dvpp_sim::*; }" state.cc)
add_simulator_library(ascendcl "acl*" runtime.cc)
add_simulator_library(nnopbase "acl*" descriptors.cc)
add_simulator_library(acl_dvpp_op "acldvpp*" op.cc color_ops.cc geometry_ops.cc jpeg_ops.cc)
target_link_libraries(dvpp_simulator PRIVATE Threads::Threads)
target_link_libraries(ascendcl PRIVATE dvpp_simulator)
target_link_libraries(nnopbase PRIVATE dvpp_simulator)
target_link_libraries(acl_dvpp_op
  PRIVATE dvpp_simulator opencv_core opencv_geometry opencv_imgproc opencv_imgcodecs)

add_custom_target(simulator)
add_dependencies(simulator dvpp_simulator ascendcl nnopbase acl_dvpp_op)

add_executable(simulator_test simulator_test.cc)
target_link_libraries(simulator_test
  PRIVATE dvpp_simulator ascendcl nnopbase acl_dvpp_op GTest::gtest_main Threads::Threads)
add_test(NAME simulator_test COMMAND simulator_test)
