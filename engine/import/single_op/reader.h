#pragma once

#include <string_view>

#include "proto/dvpp.pb.h"

namespace dvpp {

// Reads the JSON that `atc --singleop` takes as a graph with one independent node per entry.
proto::Graph ReadSingleOps(std::string_view text);

// Parses an attribute whose `type` is spelled as in those files. Commas separate the items of a
// list, and slashes separate the rows of a list of lists.
proto::Attribute ReadSingleOpAttribute(std::string_view name, std::string_view type,
                                       std::string_view value);

}  // namespace dvpp
