find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

add_subdirectory(arm)
add_subdirectory(simulator)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernels/*.cc engine/*.cc)
list(FILTER sources EXCLUDE REGEX /cann_headers/)
add_executable(unit_tests ${sources} asan_options.cc)
target_link_libraries(unit_tests PRIVATE dvpp_core GTest::gtest_main JPEG::JPEG ZLIB::ZLIB)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

# A partial build for ThreadSanitizer, of the directories that hold shared state or start threads.
# They override the libraries' objects, so each unity group must be listed completely.
file(GLOB threaded_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ../kernels/base/*.cc ../kernels/ascend/*.cc ../kernels/codec/jpeg/*.cc
  ../kernels/fused/*.cc ../kernels/fused/compile/*.cc ../kernels/fused/pass/*.cc ../kernels/fused/pipeline/*.cc
  ../engine/lowering/*.cc ../engine/runtime/*.cc)
list(FILTER threaded_sources EXCLUDE REGEX "/jpeg/.*_kernels[.]cc$")
set_source_files_properties(../kernels/base/error.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(thread_tests EXCLUDE_FROM_ALL engine/threads_test.cc ${threaded_sources})
enable_directory_unity_build(thread_tests)
target_link_libraries(thread_tests PRIVATE dvpp_core GTest::gtest_main)
target_compile_options(thread_tests PRIVATE -O1 -g1 -fsanitize=thread)
target_link_options(thread_tests PRIVATE -fsanitize=thread)
set_target_properties(thread_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Lint each source once.

foreach(target IN ITEMS unit_tests thread_tests)
  target_compile_definitions(${target} PRIVATE DVPP_ROOT="${PROJECT_SOURCE_DIR}")
endforeach()

add_subdirectory(fuzz)

add_executable(example_host ${PROJECT_SOURCE_DIR}/examples/host.c)
target_include_directories(example_host PRIVATE ${PROJECT_SOURCE_DIR}/engine/plugin)
target_link_libraries(example_host PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(example_host PRIVATE -pedantic-errors)

# A test builds these as a standalone project. This target only gives clang-tidy their flags.
add_library(standalone_hosts OBJECT EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/examples/linked_host.c ${PROJECT_SOURCE_DIR}/examples/ort_host.cc)
target_include_directories(standalone_hosts SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/engine/plugin ${ORT_INCLUDE_DIR})
target_compile_definitions(standalone_hosts PRIVATE DVPP_PLUGIN_PATH="")

find_path(CANN_INCLUDE_DIR acldvppop/acldvpp_op_api.h
  HINTS ENV ASCEND_HOME_PATH PATHS /usr/local/Ascend/ascend-toolkit/latest PATH_SUFFIXES include)
add_library(cann_headers_check OBJECT kernels/cann_headers/check.cc)
if(CANN_INCLUDE_DIR)
  message(STATUS "Checking our declarations against CANN's in ${CANN_INCLUDE_DIR}")
  target_include_directories(cann_headers_check SYSTEM PRIVATE ${CANN_INCLUDE_DIR} ${CANN_INCLUDE_DIR}/aclnn)
endif()

# The Python tests write Graph messages.
set(python_messages ${PROJECT_BINARY_DIR}/python/dvpp_pb2.py)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
add_custom_command(
  OUTPUT ${python_messages}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --python_out ${PROJECT_BINARY_DIR}/python dvpp.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/dvpp.proto)
add_custom_target(python_messages ALL DEPENDS ${python_messages})
