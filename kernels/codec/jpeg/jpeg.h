// JPEG decoding. Whether a file is corrupt depends on the file alone: every function that decodes
// any part of it parses all of it.

#pragma once

#include <memory>
#include <string_view>

#include "kernels/base/background_worker.h"
#include "kernels/base/limits.h"
#include "kernels/codec/jpeg/row_decoder.h"
#include "kernels/ir/image_steps.h"

namespace dvpp::codec {

inline bool IsJpeg(std::string_view file) { return file.starts_with("\xFF\xD8"); }

// The returned header has the default orientation.
ImageHeader ReadJpegHeader(std::string_view file);

// Parses all of `file`, and throws the Error that decoding it on the host would throw.
void ValidateJpeg(std::string_view file, const Limits& limits);

// `step` has the header of `file`, and 1 or 3 channels. `region` is a nonempty part of its result.
// `file` and `worker`, if there is one, must outlive the decoder.
std::unique_ptr<jpeg::RowDecoder> MakeJpegDecoder(const Decode& step, std::string_view file,
                                                  const Limits& limits,
                                                  const jpeg::PixelRegion& region,
                                                  BackgroundWorker* worker = nullptr);

}  // namespace dvpp::codec
