// The engine's decoder, for Huffman-coded gray and YCbCr JPEG files. It does not depend
// on libjpeg.

#pragma once

#include <memory>

#include "kernels/base/background_worker.h"
#include "kernels/base/limits.h"
#include "kernels/codec/jpeg/markers.h"
#include "kernels/codec/jpeg/row_decoder.h"

namespace dvpp::codec::jpeg {

// Returns whether `frame` is gray, or YCbCr at 4:4:4, 4:2:2, 4:2:0 or 4:4:0.
bool HasCommonSampling(const Frame& frame);

// Parses all scans of a DCT-based Huffman file, of any color space and sampling, and throws if it
// is corrupt. `parser` is at the first scan.
void ValidateHuffmanScans(MarkerParser parser, const Limits& limits);

// Returns a decoder to 1 or 3 channels, or null for an unsupported file. It throws the same errors
// as ValidateHuffmanScans. `parser` is at the first scan. `worker` may be null.
std::unique_ptr<RowDecoder> MakeSimdDecoder(const MarkerParser& parser, const Limits& limits,
                                            int channel_count, const PixelRegion& region,
                                            BackgroundWorker* worker);

}  // namespace dvpp::codec::jpeg
