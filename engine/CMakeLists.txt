set(op_info ${PROJECT_SOURCE_DIR}/op_info/ascend910b.json)
set(embedded ${PROJECT_BINARY_DIR}/generated/embedded_op_info.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${op_info})
file(READ ${op_info} op_info_text)
configure_file(op_info/embedded.cc.in ${embedded} @ONLY)

add_directory_library(dvpp_graph cann graph json op_info)
target_sources(dvpp_graph PRIVATE ${embedded})
enable_target_unity_build(dvpp_graph)
lower_optimization_level(dvpp_graph -O1)
target_link_libraries(dvpp_graph PUBLIC dvpp_base PRIVATE nlohmann_json::nlohmann_json)

# The compiler and the runtime, which run for every new input size or for every call.
add_directory_library(dvpp_runtime backends check lowering ops partition runtime)
enable_directory_unity_build(dvpp_runtime)
lower_optimization_level(dvpp_runtime -O2)
target_link_libraries(dvpp_runtime
  PUBLIC dvpp_ascend dvpp_base dvpp_codec dvpp_fused dvpp_graph dvpp_opencv dvpp_reference)

# The model formats, which are read once for each model.
add_directory_library(dvpp_formats export import loader recipe)
enable_target_unity_build(dvpp_formats)
use_message_headers(dvpp_formats)
target_link_libraries(dvpp_formats
  PUBLIC dvpp_base dvpp_graph dvpp_proto
  PRIVATE dvpp_runtime nlohmann_json::nlohmann_json)

add_directory_library(dvpp_core preload report)
enable_directory_unity_build(dvpp_core)
use_message_headers(dvpp_core)
target_link_libraries(dvpp_core
  PUBLIC dvpp_base dvpp_formats dvpp_graph dvpp_proto dvpp_runtime
  PRIVATE nlohmann_json::nlohmann_json)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/plugin/exports.map)
file(GLOB_RECURSE entry_points CONFIGURE_DEPENDS plugin/*.cc ort/*.cc)
add_library(dvpp_plugin SHARED ${entry_points})
enable_directory_unity_build(dvpp_plugin)
use_message_headers(dvpp_plugin)
target_link_libraries(dvpp_plugin PRIVATE dvpp_core nlohmann_json::nlohmann_json)
target_include_directories(dvpp_plugin SYSTEM PRIVATE ${ORT_INCLUDE_DIR})
target_compile_definitions(dvpp_plugin
  PRIVATE ORT_API_MANUAL_INIT DVPP_VERSION="${PROJECT_VERSION}")
# It is never unloaded (nodelete), because OpenCV's threads may outlive it.
target_link_options(dvpp_plugin PRIVATE LINKER:--version-script=${exports},-z,defs,-z,nodelete)
set_target_properties(dvpp_plugin PROPERTIES LINK_DEPENDS ${exports})

add_library(dvpp_client INTERFACE)
target_link_libraries(dvpp_client INTERFACE ${CMAKE_DL_LIBS})

install(TARGETS dvpp_plugin DESTINATION lib)
install(FILES plugin/dvpp_plugin.h DESTINATION include)
install(FILES ${op_info} DESTINATION share/dvpp)

option(DVPP_BUILD_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})
if(DVPP_BUILD_PYTHON)
  add_subdirectory(python)
endif()
