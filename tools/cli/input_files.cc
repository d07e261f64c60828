#include "tools/cli/input_files.h"

#include <algorithm>
#include <array>
#include <string>

#include "kernels/base/text.h"
#include "tools/cli/commands.h"

namespace dvpp::cli {
namespace {

namespace fs = std::filesystem;

// The file extensions of the formats in docs/image-files.md, and of NumPy arrays.
constexpr std::array kInputExtensions = {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo",  ".png", ".apng", ".webp", ".gif", ".avif",
    ".jxl", ".bmp",  ".dib", ".tif",  ".tiff", ".pbm", ".pgm",  ".ppm",  ".pnm", ".pam",
    ".ras", ".sr",   ".jp2", ".j2k",  ".j2c",  ".jpc", ".jpf",  ".jpx",  ".npy"};

// Both paths are canonical. A directory contains itself.
bool ContainsPath(const fs::path& directory, const fs::path& path) {
  return std::ranges::mismatch(directory, path).in1 == directory.end();
}

struct DirectoryWalker {
  // NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth.
  std::error_code VisitDirectory(const fs::path& directory) {
    std::error_code error;
    const fs::path canonical_path = fs::canonical(directory, error);
    if (error || (!excluded_directory.empty() && ContainsPath(excluded_directory, canonical_path)))
      return error;
    const auto is_reachable = [&](const fs::path& path) {
      return ContainsPath(canonical_path, path);
    };
    if (std::ranges::any_of(ancestors, is_reachable)) {
      ReportError(StrFormat("note: skipped {}, a symbolic link cycle", directory.string()));
      return {};
    }
    ancestors.push_back(canonical_path);
    for (fs::directory_iterator entry(directory, error); !error && entry != end(entry);
         entry.increment(error)) {
      const fs::path& path = entry->path();
      if (path.filename().string().starts_with('.')) continue;
      if (std::error_code status_error; entry->is_directory(status_error)) {
        if (VisitDirectory(path)) input_files.push_back(path);
      } else if (std::ranges::contains(kInputExtensions, ToLowerCase(path.extension().string()))) {
        input_files.push_back(path);
      } else {
        skipped_files.push_back(path);
      }
    }
    ancestors.pop_back();
    return error;
  }

  fs::path excluded_directory;      // The path is canonical, or empty.
  std::vector<fs::path> ancestors;  // The canonical paths of the directories being visited.
  std::vector<fs::path> input_files;
  std::vector<fs::path> skipped_files;
};

}  // namespace

std::vector<fs::path> FindInputFiles(const fs::path& directory, const fs::path& output_directory) {
  DirectoryWalker walker;
  std::error_code ignored_error;
  walker.excluded_directory = fs::canonical(output_directory, ignored_error);
  if (ContainsPath(walker.excluded_directory, fs::canonical(directory)))
    walker.excluded_directory.clear();
  if (const std::error_code error = walker.VisitDirectory(directory)) {
    ThrowError(ErrorCode::kIo, "cannot read the directory {}: {}", directory.string(),
               error.message());
  }
  if (walker.input_files.empty()) {
    ThrowError("the directory {} has no file with one of the extensions {}", directory.string(),
               Join(kInputExtensions));
  }
  if (!walker.skipped_files.empty()) {
    ReportError(StrFormat("note: files skipped because of their extension: {}, such as {}",
                          walker.skipped_files.size(),
                          std::ranges::min(walker.skipped_files).string()));
  }
  std::ranges::sort(walker.input_files);
  return walker.input_files;
}

}  // namespace dvpp::cli
