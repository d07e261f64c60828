#include "tools/cli/npy.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "kernels/base/file.h"
#include "kernels/base/strided.h"
#include "kernels/base/text.h"
#include "proto/dvpp.pb.h"

namespace dvpp::cli {
namespace {

constexpr size_t kMagicAndVersionSize = 8;

// Returns NumPy's kind and item size without the byte order, such as "u1".
std::string GetTypeCode(DType dtype) {
  return StrFormat("{}{}", GetName(dtype).front(), GetElementSize(dtype));
}

DType ParseDescr(std::string_view descr) {
  for (int number = 0; number <= proto::DataType_MAX; ++number) {
    const DType dtype = DTypeFromNumber(number);
    if (dtype != DType::kUnknown && descr.size() > 1 && descr.substr(1) == GetTypeCode(dtype))
      return dtype;
  }
  ThrowError("the array's dtype '{}' is not a supported numeric type, such as '|u1' or '<f4'",
             descr);
}

// The header is a Python dict literal. Returns the text between the delimiters that follow `key`.
std::string_view FindHeaderField(std::string_view header, std::string_view key,
                                 char opening_delimiter, char closing_delimiter) {
  const size_t offset = header.find(StrFormat("'{}'", key));
  const size_t begin = offset == std::string_view::npos
                           ? offset
                           : header.find(opening_delimiter, offset + key.size() + 2);
  if (begin == std::string_view::npos) ThrowError("the .npy header has no {}", key);
  header.remove_prefix(begin + 1);
  return Trim(header.substr(0, header.find(closing_delimiter)));
}

}  // namespace

bool IsNpy(const std::string& path) { return ReadFile(path, 0, 6) == "\x93NUMPY"; }

Tensor ReadNpy(const std::string& path) {
  constexpr size_t kMaxHeaderSize = size_t{1} << 17;
  const std::string file = ReadFile(path, 0, kMaxHeaderSize);
  const size_t length_bytes = file.size() > kMagicAndVersionSize && file[6] == 1 ? 2 : 4;
  const size_t header_offset = kMagicAndVersionSize + length_bytes;
  uint32_t header_length = 0;
  if (file.size() >= header_offset)
    std::memcpy(&header_length, &file[kMagicAndVersionSize], length_bytes);
  if (file.size() < header_offset + header_length)
    ThrowError("the .npy file ends inside its header, after {} bytes, expected at least {}",
               file.size(), header_offset + header_length);
  const std::string_view header = std::string_view(file).substr(header_offset, header_length);

  const std::string_view descr = FindHeaderField(header, "descr", '\'', '\'');
  Shape shape;
  for (const std::string_view size : Split(FindHeaderField(header, "shape", '(', ')'), ',')) {
    if (!size.empty()) shape.push_back(ToInt(size));
  }
  const DType dtype = ParseDescr(descr);
  const auto bytes =
      static_cast<int64_t>(std::filesystem::file_size(path) - header_offset - header_length);
  if (bytes != ComputeByteSize(dtype, shape))
    ThrowError("has {} bytes of data, but {} {} needs {}", bytes, GetName(dtype), ToString(shape),
               ComputeByteSize(dtype, shape));
  // The data is read directly into the tensor, because a copy would take longer than the run.
  Tensor stored_tensor(dtype, shape);
  TensorView view = stored_tensor.view();
  if (!std::ifstream(path, std::ios::binary)
           .seekg(static_cast<std::streamoff>(header_offset + header_length))
           .read(view.as<char>(), bytes))
    ThrowError(ErrorCode::kIo, "cannot read its data: expected {} bytes at offset {}", bytes,
               header_offset + header_length);
  const int64_t size = GetElementSize(view.dtype);
  for (int64_t offset = 0; descr.starts_with('>') && offset < view.bytes(); offset += size) {
    std::reverse(view.data + offset, view.data + offset + size);
  }
  if (!FindHeaderField(header, "fortran_order", ':', ',').starts_with("True")) return stored_tensor;
  std::ranges::reverse(shape);
  view.strides = ComputeDenseStrides(shape);
  std::ranges::reverse(view.strides);
  Tensor row_major_tensor(view.dtype, view.shape);
  Copy(view, row_major_tensor.view());
  return row_major_tensor;
}

void WriteNpy(const std::string& path, const TensorView& tensor) {
  std::string header =
      StrFormat("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                GetElementSize(tensor.dtype) == 1 ? '|' : '<', GetTypeCode(tensor.dtype),
                Join(tensor.shape), tensor.rank() == 1 ? "," : "");
  // The data starts on a multiple of 64 bytes.
  constexpr int64_t kPrefixSize = kMagicAndVersionSize + 2;
  header.resize(RoundUp(kPrefixSize + std::ssize(header) + 1, 64) - kPrefixSize, ' ');
  header.back() = '\n';
  const auto header_length = static_cast<uint16_t>(header.size());
  WriteFile(path, {{"\x93NUMPY\x01\x00", kMagicAndVersionSize},
                   {reinterpret_cast<const char*>(&header_length), sizeof(header_length)},
                   header,
                   AsBytes(tensor)});
}

}  // namespace dvpp::cli
