#pragma once

#include "proto/dvpp.pb.h"
#include "tools/cli/plugin.h"

namespace dvpp::cli {

// Returns random data for `input`. Dynamic dimensions get the sizes of a 1080p RGB image. A uint8
// vector of dynamic length gets a JPEG file of that size.
Input MakeNoise(const proto::ValueInfo& input);

// Decodes the JPEG file in a uint8 tensor.
Tensor DecodeFile(const TensorView& file);

}  // namespace dvpp::cli
