# GoogleTest has a different std::string ABI, so pytest drives this program, which emulates GE's
# compiler and runtime with GE's own libraries.
add_executable(ge_host graphs.cc main.cc run.cc)
target_link_libraries(ge_host PRIVATE ge_private -lmmpa -lopp_registry -lunified_dlog ascendcl dvpp_simulator)
target_link_options(ge_host PRIVATE LINKER:-rpath-link,${DVPP_GE_TOOLKIT}/lib64)
add_dependencies(ge_host dvpp_ge_engine dvpp_ge_op dvpp_ge_pass simulator)
file(CREATE_LINK ${DVPP_GE_TOOLKIT} ${PROJECT_BINARY_DIR}/ge_toolkit SYMBOLIC)
