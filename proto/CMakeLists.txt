get_target_property(protobuf_library_type protobuf::libprotobuf TYPE)
if(NOT protobuf_library_type STREQUAL "STATIC_LIBRARY")
  message(FATAL_ERROR "The protobuf in ${Protobuf_DIR} is a shared library, which would conflict with "
    "a host program's. Set Protobuf_ROOT to a static one, such as that of proto/environment.yml.")
endif()

file(GLOB messages CONFIGURE_DEPENDS *.proto)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_library(dvpp_proto STATIC value_info.cc)
target_link_libraries(dvpp_proto PUBLIC dvpp_base protobuf::libprotobuf)
lower_optimization_level(dvpp_proto -O1)
if(DVPP_PRECOMPILE_HEADERS)
  # Other targets share this through use_message_headers().
  target_link_libraries(dvpp_proto PRIVATE nlohmann_json::nlohmann_json)
  target_precompile_headers(dvpp_proto PRIVATE
    <algorithm> <filesystem> <ranges> <fmt/base.h> <nlohmann/json.hpp> <proto/dvpp.pb.h>)
endif()
foreach(message IN LISTS messages)
  get_filename_component(name ${message} NAME_WE)
  set(stem ${PROJECT_BINARY_DIR}/generated/proto/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR}/generated ${message}
    DEPENDS ${message} DEPENDS_EXPLICIT_ONLY)
  target_sources(dvpp_proto PRIVATE ${stem}.pb.cc)
endforeach()

install(FILES dvpp.proto DESTINATION share/dvpp)
