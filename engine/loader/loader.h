#pragma once

#include <string>
#include <string_view>

#include "engine/import/external_data.h"
#include "proto/dvpp.pb.h"

namespace dvpp {

// Returns the content of a model file, or of the preprocessing config in a model directory. A
// config that names no class gets the class or the model_type of the config.json beside it.
std::string ReadModelFile(const std::string& path);

// Detects the format of a model from its content, and imports it.
proto::Graph ImportModel(std::string_view bytes, const ExternalDataReader& external_data);

}  // namespace dvpp
