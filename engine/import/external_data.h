#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dvpp {

// Reads a model's external data files. Only files under the model's directory are accessible.
class ExternalDataReader {
 public:
  // Creates a reader for a model that was passed as bytes. Every read fails.
  ExternalDataReader() = default;
  explicit ExternalDataReader(const std::string& model_path) : model_path_(model_path) {}

  std::string Read(const std::string& relative_path, uint64_t offset, uint64_t length) const;

 private:
  std::optional<std::string> model_path_;
  mutable uint64_t bytes_read_ = 0;
};

}  // namespace dvpp
