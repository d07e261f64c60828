#pragma once

#include <cstdint>

namespace dvpp {

// Input that exceeds a limit is rejected before memory is allocated for it.
struct Limits {
  int64_t max_pixels = int64_t{1} << 28;  // The limit applies to each encoded image.
  int64_t max_jpeg_scans = 500;
  int64_t max_memory = int64_t{8} << 30;  // The byte limit of a run, including its outputs.
};

}  // namespace dvpp
