#include "tests/fuzz/png.h"

#include <cstdlib>
#include <functional>
#include <iostream>
#include <utility>

#include "tests/kernels/png_files.h"

namespace dvpp::fuzz {
namespace {

using codec::PngRowDecoder;

constexpr int64_t kMaxPixelCount = 1 << 17;

// Returns nullopt if `function` throws an Error.
template <typename Function>
auto TryCall(const Function& function) -> std::optional<decltype(function())> {
  try {
    return function();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// After the last row, whether libpng accepts the zlib stream depends on where its reads end.
bool HasValidZlibStream(std::string_view file) {
  std::string compressed_data;
  codec::PngChunkReader chunks(file);
  while (const auto chunk = chunks.ReadChunk()) {
    if (chunk->type == "IDAT") compressed_data += chunk->data;
  }
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(compressed_data.data()),
                  .avail_in = static_cast<uInt>(compressed_data.size())};
  std::vector<uint8_t> buffer(1 << 14);
  int status = inflateInit(&stream);
  while (status == Z_OK) {
    stream.next_out = buffer.data();
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

// `selector_bits` selects the region and the channel count.
void CompareOnFile(std::string_view file, size_t selector_bits) {
  const auto header = TryCall([&] { return codec::ReadPngHeader(file); });
  if (!header || !header->is_streamable_png || header->height == 0 || header->width == 0 ||
      header->height * header->width > kMaxPixelCount) {
    return;
  }
  const auto draw_index = [&](int64_t count) {
    return static_cast<int64_t>(std::exchange(selector_bits, selector_bits / count) % count);
  };
  PngRowDecoder::Params params{.header = *header, .first_column = draw_index(header->width)};
  params.width = 1 + draw_index(header->width - params.first_column);
  if (header->has_alpha) params.channel_count += draw_index(2);
  const int64_t row_count = 1 + draw_index(header->height);
  const int64_t row_size = params.width * params.channel_count;

  auto expected = TryCall([&] { return codec::ComputeExpectedRows(file, params); });
  if (expected) expected->resize(row_count * row_size);
  if (expected && !HasValidZlibStream(file)) expected.reset();
  const auto actual = TryCall([&] {
    std::vector<uint8_t> rows(row_count * row_size);
    PngRowDecoder decoder(file, params);
    for (int64_t y = 0; y < row_count; ++y) decoder.ReadRow(y, &rows[y * row_size]);
    decoder.Finish();
    return rows;
  });
  if (actual == expected) return;
  std::cerr << StrFormat("the decoders differ: PngRowDecoder accepts: {}, libpng accepts: {}\n",
                         actual.has_value(), expected.has_value());
  std::abort();
}

std::string RecomputeCrcs(std::string_view file) {
  std::string repaired_file(codec::kPngSignature);
  codec::PngChunkReader chunks(file);
  while (const auto chunk = chunks.ReadChunk()) {
    repaired_file += codec::WritePngChunk(chunk->type, chunk->data);
  }
  return repaired_file;
}

// Encodes `rows` as a PNG's filtered scanlines. Its last two bytes also select the channel count
// and the width.
std::string EncodeAsFilteredRows(std::string rows) {
  const int64_t width = 1 + static_cast<uint8_t>(rows.back()) % 64;
  const int64_t channel_count = std::array{1, 3, 4, 4}[rows[rows.size() - 2] & 3];
  const int64_t row_size = 1 + width * channel_count;
  for (size_t i = 0; i < rows.size(); i += row_size) {
    rows[i] = static_cast<char>(static_cast<uint8_t>(rows[i]) % 5);
  }
  return codec::WritePng(std::ssize(rows) / row_size, width, channel_count,
                         codec::CompressWithZlib(rows, 0), rows.size());
}

}  // namespace

// Checksums reject most mutations of a file, so two variants bypass them.
void ComparePngDecoders(std::string_view bytes) {
  if (bytes.size() < 2) return;
  const size_t selector_bits = std::hash<std::string_view>()(bytes);
  CompareOnFile(bytes, selector_bits);
  if (const auto file = TryCall([&] { return RecomputeCrcs(bytes); }))
    CompareOnFile(*file, selector_bits);
  CompareOnFile(EncodeAsFilteredRows(std::string(bytes)), selector_bits);
}

}  // namespace dvpp::fuzz
