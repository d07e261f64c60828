#pragma once

#include <optional>
#include <string_view>

#include "engine/import/external_data.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

// Returns nullopt if `bytes` is not an ONNX file.
std::optional<proto::Graph> ReadOnnx(std::string_view bytes,
                                     const ExternalDataReader& external_data);

}  // namespace dvpp
