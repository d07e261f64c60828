#pragma once

// Structure-aware mutators, whose results stay well-formed and so reach the code behind the parser.
// Each returns false, and leaves `bytes` unchanged, if `bytes` do not parse.

#include <google/protobuf/message.h>

#include <random>
#include <string>

namespace dvpp::fuzz {

using Random = std::minstd_rand;

bool MutateJson(std::string& bytes, Random& random);

// `message` is an empty message of the type that is serialized in `bytes`.
bool MutateMessage(google::protobuf::Message&& message, std::string& bytes, Random& random);

}  // namespace dvpp::fuzz
