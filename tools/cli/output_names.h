#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "tools/cli/jobs.h"

namespace dvpp::cli {

// Generates output paths that collide neither with each other nor with an input file of `jobs`.
class OutputNamer {
 public:
  OutputNamer(std::filesystem::path output_directory, std::span<const Job> jobs);

  // Returns "<output directory>/<job's subdirectory>/<input stem>.<output name>", with a numeric
  // suffix if that is in use. The caller appends an extension.
  std::string GeneratePath(const Job& job, std::string_view output_name);

 private:
  std::string ComputeKey(const std::filesystem::path& directory, const std::string& stem);

  std::filesystem::path output_directory_;
  std::map<std::filesystem::path, std::filesystem::path> canonical_directories_;
  std::map<std::string, int> use_counts_;  // The keys are results of ComputeKey.
};

}  // namespace dvpp::cli
