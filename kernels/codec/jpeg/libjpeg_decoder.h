// Wraps libjpeg-turbo, for the files and the options that the SIMD decoder does not support.

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "kernels/base/limits.h"
#include "kernels/codec/jpeg/row_decoder.h"
#include "kernels/ir/image_steps.h"

namespace dvpp::codec::jpeg {

// The validation state of a file before libjpeg reads it.
enum class Integrity : uint8_t {
  kValidated,  // ValidateHuffmanScans accepts the file.
  kUnchecked,  // libjpeg must read the whole file, and its warnings are errors.
  kTruncated,  // The file has no end marker, and Decode::min_decoded_fraction applies.
};

std::unique_ptr<RowDecoder> MakeLibjpegDecoder(const Decode& step, std::string_view file,
                                               const Limits& limits, const PixelRegion& region,
                                               Integrity integrity);

}  // namespace dvpp::codec::jpeg
