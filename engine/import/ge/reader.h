#pragma once

#include <optional>
#include <string_view>

#include "engine/import/external_data.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

// Reads a graph of Huawei's Graph Engine. Returns nullopt if `bytes` is not a .air file.
std::optional<proto::Graph> ReadGeBinary(std::string_view bytes,
                                         const ExternalDataReader& external_data);

// Reads a ge_proto dump. Returns nullopt if `text` does not look like one.
std::optional<proto::Graph> ReadGeText(std::string_view text,
                                       const ExternalDataReader& external_data);

}  // namespace dvpp
