#pragma once

#include <filesystem>
#include <vector>

namespace dvpp::cli {

// Returns the image and .npy files in the tree under `directory`, sorted by path. It follows
// symbolic links unless they form a cycle, and skips hidden entries and `output_directory`, which
// may be empty. An entry that cannot be read is included, so that its job reports the error.
std::vector<std::filesystem::path> FindInputFiles(const std::filesystem::path& directory,
                                                  const std::filesystem::path& output_directory);

}  // namespace dvpp::cli
