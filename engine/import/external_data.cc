#include "engine/import/external_data.h"

#include <algorithm>
#include <filesystem>

#include "kernels/base/error.h"
#include "kernels/base/file.h"

namespace dvpp {

std::string ExternalDataReader::Read(const std::string& relative_path, uint64_t offset,
                                     uint64_t length) const {
  namespace fs = std::filesystem;
  if (!model_path_)
    ThrowError("its data is in '{}', so the model must be passed by its path", relative_path);
  // Symbolic links are resolved before the check, so that none can escape the directory. This takes
  // two calls, because the first stops at a nonexistent directory that a later ".." cancels.
  std::error_code error;
  const fs::path directory = fs::canonical(fs::absolute(*model_path_).parent_path());
  fs::path file = fs::weakly_canonical(directory / relative_path, error);
  if (!error) file = fs::weakly_canonical(file, error);
  if (error) ThrowError(ErrorCode::kIo, "cannot read {}: {}", relative_path, error.message());
  if (std::ranges::mismatch(directory, file).in1 != directory.end()) {
    ThrowError("its data is in '{}', which is outside the model's directory", relative_path);
  }
  // The total is limited, because any number of tensors may refer to the same bytes.
  constexpr uint64_t kMaxBytes = uint64_t{2000} << 20;  // The capacity of a Graph message.
  if (std::min<uint64_t>(length, fs::file_size(file, error)) > kMaxBytes - bytes_read_ && !error)
    ThrowError(ErrorCode::kLimit, "the model's external data exceeds the maximum of {} bytes",
               kMaxBytes);
  std::string bytes = ReadFile(file, offset, length);
  bytes_read_ += bytes.size();
  return bytes;
}

}  // namespace dvpp
