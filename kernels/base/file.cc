#include "kernels/base/file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "kernels/base/error.h"

namespace dvpp {
namespace {

std::error_code GetLastError() { return {errno, std::generic_category()}; }

}  // namespace

std::string ReadFile(const std::string& path, uint64_t offset, uint64_t max_size) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) ThrowError(ErrorCode::kIo, "cannot read {}: {}", path, error.message());
  std::string bytes(std::min(max_size, size - std::min(offset, size)), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(std::min(offset, size)));
  if (!file.read(bytes.data(), std::ssize(bytes))) {
    ThrowError(ErrorCode::kIo, "cannot read {}: {}", path, GetLastError().message());
  }
  return bytes;
}

void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts) {
  const std::filesystem::path temporary_path =
      std::filesystem::path(path).replace_filename(StrFormat(".dvpp-{}.partial", gettid()));
  std::ofstream file(temporary_path, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  std::error_code error = file ? std::error_code() : GetLastError();
  if (!error) std::filesystem::rename(temporary_path, path, error);
  if (!error) return;
  std::error_code ignored_error;
  std::filesystem::remove(temporary_path, ignored_error);
  ThrowError(ErrorCode::kIo, "cannot write {}: {}", path, error.message());
}

}  // namespace dvpp
