cmake_minimum_required(VERSION 3.25)
project(DvppEngine VERSION 0.1.0 LANGUAGES C CXX)

option(DVPP_BUILD_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Programs find the plugin in ../lib, here as in an installation.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Designated initializers leave fields at their defaults on purpose. Size arithmetic must round as
# the graph says, so the compiler may not fuse a multiplication with an addition.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

find_package(fmt REQUIRED)
find_package(gflags REQUIRED)
find_package(hwy 1.2 REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenCV 4 REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(OpenJPEG 2.5 CONFIG REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
# Only the headers. The runtime's own CMake package names another folder than the one they are in.
find_path(ORT_INCLUDE_DIR onnxruntime_ep_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

add_subdirectory(kernels)
add_subdirectory(proto)
add_subdirectory(engine)
add_subdirectory(engine/ge)
add_subdirectory(tools)
include(cmake/package.cmake)
if(DVPP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
