#include "tools/cli/output_names.h"

#include <algorithm>
#include <utility>

#include "kernels/base/text.h"

namespace dvpp::cli {
namespace {

namespace fs = std::filesystem;

// A file name has at most 255 bytes, for two components, a suffix and an extension.
constexpr size_t kMaxComponentSize = 110;

// Truncates `text` to kMaxComponentSize bytes without splitting a UTF-8 sequence.
std::string TruncateComponent(std::string_view text) {
  size_t size = std::min(text.size(), kMaxComponentSize);
  const auto is_continuation_byte = [](unsigned char byte) { return (byte & 0xC0) == 0x80; };
  while (size > 0 && size < text.size() && is_continuation_byte(text[size])) --size;
  return std::string(text.substr(0, size));
}

}  // namespace

OutputNamer::OutputNamer(fs::path output_directory, std::span<const Job> jobs)
    : output_directory_(std::move(output_directory)) {
  for (const Job& job : jobs) {
    for (const fs::path path : job.paths) {
      std::error_code ignored_error;
      // Neither a symbolic link nor its target may be overwritten.
      for (const fs::path& file :
           {fs::absolute(path, ignored_error), fs::canonical(path, ignored_error)})
        use_counts_[ComputeKey(file.parent_path(), file.stem())] = 1;
    }
  }
}

std::string OutputNamer::GeneratePath(const Job& job, std::string_view output_name) {
  std::string sanitized_name = TruncateComponent(output_name);
  const auto is_unsafe = [](unsigned char character) {
    return std::isalnum(character) == 0 && character != '-' && character != '_';
  };
  std::ranges::replace_if(sanitized_name, is_unsafe, '_');
  const fs::path directory = output_directory_ / job.subdirectory;
  const std::string base_name =
      TruncateComponent(fs::path(job.subject).stem().string()) + "." + sanitized_name;
  int& use_count = use_counts_[ComputeKey(directory, base_name)];
  std::string name = base_name;
  for (++use_count; use_count > 1; ++use_count) {
    name = StrFormat("{}-{}", base_name, use_count);
    if (use_counts_.emplace(ComputeKey(directory, name), 1).second) break;
  }
  return directory / name;
}

// The key is lowercase, because some file systems are case-insensitive.
std::string OutputNamer::ComputeKey(const fs::path& directory, const std::string& stem) {
  const auto [entry, is_new] = canonical_directories_.try_emplace(directory);
  if (std::error_code ignored_error; is_new)
    entry->second = fs::weakly_canonical(fs::absolute(directory, ignored_error), ignored_error);
  return ToLowerCase((entry->second / stem).string());
}

}  // namespace dvpp::cli
