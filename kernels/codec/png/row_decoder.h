#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "kernels/ir/image_steps.h"

namespace dvpp::codec {

// Decodes a range of columns of a PNG file, one row at a time, in memory proportional to its width.
// After an Error the object can only be destroyed.
class PngRowDecoder {
 public:
  struct Params {
    ImageHeader header;  // header.is_streamable_png must be true.
    int64_t first_column = 0;
    int64_t width = 0;
    int64_t channel_count = 3;  // A count of 3 drops alpha, and 4 requires header.has_alpha.
  };

  // `file` must outlive the object.
  PngRowDecoder(std::string_view file, const Params& params);
  ~PngRowDecoder();
  PngRowDecoder(const PngRowDecoder&) = delete;
  PngRowDecoder& operator=(const PngRowDecoder&) = delete;

  // Writes exactly width * channel_count bytes. `y` may not be less than in the previous call.
  void ReadRow(int64_t y, uint8_t* row);

  // Validates the rest of the file, so that errors do not depend on the rows that were read.
  void Finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dvpp::codec
