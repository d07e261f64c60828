#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace dvpp::codec {

// Reads the unsigned integer fields of a file header, with bounds checks.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, std::endian order) : bytes_(bytes), order_(order) {}

  // `size` is 1 to 4 bytes. Returns 0 for a field that is out of bounds.
  uint32_t ReadUint(size_t offset, size_t size) const {
    if (offset + size > bytes_.size()) return 0;
    uint32_t value = 0;
    for (size_t i = 0; i < size; ++i) {
      const size_t index = offset + (order_ == std::endian::big ? i : size - 1 - i);
      value = value << 8 | static_cast<uint8_t>(bytes_[index]);
    }
    return value;
  }

 private:
  std::string_view bytes_;
  std::endian order_;
};

inline const uint8_t* AsUint8(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

inline std::string_view AsStringView(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

}  // namespace dvpp::codec
