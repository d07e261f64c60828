#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>

namespace dvpp {

// Reads at most `max_size` bytes, starting at `offset`.
std::string ReadFile(const std::string& path, uint64_t offset = 0,
                     uint64_t max_size = std::numeric_limits<uint64_t>::max());

// Writes `parts` atomically: to a temporary file in the same directory, which is then renamed.
void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts);

}  // namespace dvpp
