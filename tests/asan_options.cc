// Protobuf's headers poison the unused capacity of repeated fields, but its library does not.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {  // NOLINT
  return "detect_container_overflow=0";
}
