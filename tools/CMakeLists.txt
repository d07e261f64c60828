file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(dvpp ${sources})
enable_directory_unity_build(dvpp)
use_message_headers(dvpp)
target_link_libraries(dvpp PRIVATE
  dvpp_base dvpp_client dvpp_proto gflags nlohmann_json::nlohmann_json opencv_core opencv_imgproc opencv_imgcodecs)
target_compile_definitions(dvpp PRIVATE DVPP_VERSION="${PROJECT_VERSION}")
install(TARGETS dvpp DESTINATION bin)

add_subdirectory(bench)
