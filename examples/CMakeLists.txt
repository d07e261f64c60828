# A standalone project, built against an installation. docs/install.md has the commands.
cmake_minimum_required(VERSION 4.4)
project(DvppExamples LANGUAGES C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 23)

find_package(DvppEngine 0.2 REQUIRED)

add_executable(linked_host linked_host.c)
target_link_libraries(linked_host PRIVATE DvppEngine::plugin)

find_path(ORT_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ORT_LIBRARY onnxruntime)
if(ORT_INCLUDE_DIR AND ORT_LIBRARY)
  add_executable(ort_host ort_host.cc)
  target_include_directories(ort_host SYSTEM PRIVATE ${ORT_INCLUDE_DIR})
  target_link_libraries(ort_host PRIVATE ${ORT_LIBRARY})
  target_compile_definitions(ort_host PRIVATE DVPP_PLUGIN_PATH="$<TARGET_FILE:DvppEngine::plugin>")
endif()
