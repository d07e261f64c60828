#include "kernels/codec/jpeg/sequential_decoder.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/base/tensor.h"

namespace dvpp::codec::jpeg {
namespace {

constexpr int32_t kBlockBytes = kStatesPerBlock;
// The number of blocks that a speculative stream is expected to decode. A larger count would
// amortize synchronization better, but a batch should stay in the second-level cache.
constexpr int32_t kTargetBlockCount = 384;
constexpr int32_t kPartitionBlockCount = 1024;
constexpr int32_t kBatchBlockCount = kStreamCount * kPartitionBlockCount;
constexpr int32_t kGapSize = (kMaxRoundLength + 1) * kBlockBytes;
// Block 0 is the first stream's origin, and is unused.
constexpr int32_t kBufferBlockCount = 1 + kBatchBlockCount + kStreamCount * kGapSize / kBlockBytes;
// The typical distance to synchronization. Concurrent streams overlap by this number of blocks.
constexpr int32_t kOverlapBlockCount = 16;
// Blocks are cleared shortly before they are written, so that they are in the first-level cache.
constexpr int32_t kClearAheadSize = 28 * kBlockBytes;
// The round length for short restart intervals, because the last round of each is repeated.
constexpr int kShortRoundLength = 4;
// The bounds of the distance between the starts of speculative streams, in bits.
constexpr uint32_t kMinStride = 8 * 64;
constexpr uint32_t kMaxStride = 8 * 16384;
// A round consumes at most 56 bytes, so a call overreads less than ScanBuffer::kOverreadSize.
constexpr size_t kMaxRoundsPerCall = 32;
constexpr size_t kCheckpointCount = 2048;

bool HasDcTags(const int16_t* coefficients, int64_t block_count) {
  for (int64_t i = 0; i < block_count; ++i) {
    if (((coefficients[i * kBlockSize] ^ kDcTag) & kDcTagMask) != 0) return false;
  }
  return true;
}

}  // namespace

SequentialDecoder::SequentialDecoder(const Scan& scan)
    : scan_buffer_(scan),
      state_machine_(scan),
      mcu_size_(scan.blocks_per_mcu * kBlockBytes),
      mcus_per_interval_(scan.mcus_per_interval),
      remaining_mcu_count_(scan.mcu_count()),
      interval_mcu_count_(std::min(mcus_per_interval_, remaining_mcu_count_)),
      bits_per_block_(8.0 * static_cast<double>(scan.data.size()) /
                      static_cast<double>(scan.mcu_count() * scan.blocks_per_mcu)),
      checkpoints_(std::make_unique_for_overwrite<StreamGroup[]>(kCheckpointCount)) {
  for (const ScanComponent& component : std::span(scan.components).first(scan.component_count))
    block_counts_.push_back(component.block_column_count * component.block_row_count);
}

void SequentialDecoder::DecodeBatch(McuBatch& batch) {
  if (!batch.buffer)
    batch.buffer = std::make_unique_for_overwrite<CoefficientBlock[]>(kBufferBlockCount);
  batch.spans.clear();
  batch_ = &batch;
  coefficients_ = reinterpret_cast<int16_t*>(batch.buffer.get());
  batch_bit_count_ = 0;
  bits_per_block_ = std::min(bits_per_block_, double{kMaxStride} / kTargetBlockCount);
  scan_buffer_.FillWindow(static_cast<size_t>(bits_per_block_ * kBatchBlockCount / 8) + kMinStride);

  const int64_t previous_mcu_count = remaining_mcu_count_;
  const int64_t interval_size = mcus_per_interval_ * mcu_size_;
  const auto interval_count = std::min<size_t>(
      {scan_buffer_.complete_interval_count(),
       static_cast<size_t>(remaining_mcu_count_ / mcus_per_interval_),
       static_cast<size_t>(kPartitionBlockCount * kBlockBytes / interval_size) * kStreamCount,
       static_cast<size_t>(CeilDiv(kTargetBlockCount * kBlockBytes, interval_size)) *
           kStreamCount});
  if (interval_count >= kStreamCount && interval_mcu_count_ == mcus_per_interval_) {
    DecodeIntervals(interval_count);
  } else {
    DecodeSpeculatively();
  }
  const int64_t batch_size = (previous_mcu_count - remaining_mcu_count_) * mcu_size_;
  bits_per_block_ =
      static_cast<double>(batch_bit_count_ * kBlockBytes) / static_cast<double>(batch_size);
}

// Each stream decodes consecutive intervals, of about the same total length as the other streams'.
void SequentialDecoder::DecodeIntervals(size_t interval_count) {
  const auto interval_size = static_cast<int32_t>(mcus_per_interval_ * mcu_size_);
  const auto get_start = [&](size_t interval) {
    return interval == 0 ? scan_buffer_.position() : scan_buffer_.interval_end(interval - 1);
  };
  // A stream overshoots the end of an interval by up to a round, so a gap follows its last one.
  const auto get_cursor = [&](size_t stream_index, size_t interval) {
    return static_cast<int32_t>(kBlockBytes + stream_index * kGapSize + interval * interval_size);
  };
  std::array<size_t, kStreamCount + 1> interval_bounds{};
  for (size_t i = 1; i <= kStreamCount; ++i) {
    const uint32_t split_position =
        get_start(0) + (get_start(interval_count) - get_start(0)) / kStreamCount * i;
    size_t& interval_bound = interval_bounds[i] =
        i < kStreamCount ? interval_bounds[i - 1] : interval_count;
    while (interval_bound < interval_count &&
           std::midpoint(get_start(interval_bound), get_start(interval_bound + 1)) < split_position)
      ++interval_bound;
  }

  StreamGroup& streams = checkpoints_[0];
  CursorLimits cursor_limits{};
  std::array<size_t, kStreamCount> intervals{};
  const auto is_active = [&](size_t i) { return intervals[i] < interval_bounds[i + 1]; };
  const auto start_interval = [&](size_t i, size_t interval) {
    intervals[i] = interval;
    if (!is_active(i)) return;
    std::memset(coefficients_ + get_cursor(i, interval) / 2, 0, interval_size);
    streams[i] = Stream::Start(get_start(interval), get_cursor(i, interval));
    cursor_limits[i] = get_cursor(i, interval + 1) - 1;
  };
  for (size_t i = 0; i < kStreamCount; ++i) start_interval(i, interval_bounds[i]);
  interval_ends_.resize(interval_count);
  const int round_length = interval_size < 64 * kBlockBytes ? kShortRoundLength : kMaxRoundLength;
  while (true) {
    size_t active_index = 0;
    while (active_index < kStreamCount && !is_active(active_index)) ++active_index;
    if (active_index == kStreamCount) break;
    for (size_t i = 0; i < kStreamCount; ++i) {
      if (is_active(i)) continue;
      // An idle stream duplicates an active one, and so writes the same values to the same
      // addresses.
      streams[i] = streams[active_index];
      cursor_limits[i] = cursor_limits[active_index];
    }
    const size_t round = DecodeStreams(context(), {checkpoints_.get(), kMaxRoundsPerCall + 1},
                                       cursor_limits, round_length);
    for (size_t i = 0; i < kStreamCount; ++i) {
      if (!is_active(i)) continue;
      const Stream& stream = checkpoints_[round][i];
      const uint32_t data_end = scan_buffer_.interval_end(intervals[i]);
      if (stream.cursor() <= cursor_limits[i] && stream.position <= data_end) {
        streams[i] = stream;
        continue;
      }
      // Repeats the last round, to stop exactly at the end of the interval.
      Stream& end = interval_ends_[intervals[i]] = checkpoints_[round - 1][i];
      DecodeStream(context(), end, data_end + 1, cursor_limits[i] + 1);
      start_interval(i, intervals[i] + 1);
    }
  }
  for (size_t i = 0; i < kStreamCount; ++i) {
    for (size_t interval = interval_bounds[i]; interval < interval_bounds[i + 1]; ++interval)
      AppendMcus(get_cursor(i, interval), mcus_per_interval_, interval_ends_[interval]);
  }
}

void SequentialDecoder::DecodeSpeculatively() {
  const uint32_t limit = scan_buffer_.limit();
  const uint32_t max_stride = (limit - scan_buffer_.position()) / kStreamCount;
  const auto target_stride =
      std::max(static_cast<uint32_t>(bits_per_block_ * kTargetBlockCount), kMinStride);
  // The stride is extended if the remainder of the interval would be too short to synchronize.
  const uint32_t stride = max_stride < target_stride * 5 / 4 ? max_stride : target_stride;
  for (size_t i = 0; i < kStreamCount; ++i) {
    const auto cursor = static_cast<int32_t>(1 + i * kPartitionBlockCount) * kBlockBytes;
    checkpoints_[0][i] = Stream::Start(scan_buffer_.position() + i * stride, cursor);
    partitions_[i] = {.cleared_end = cursor, .end = cursor + kPartitionBlockCount * kBlockBytes};
  }
  const bool is_serial = stride < kMinStride;
  const size_t round_count = is_serial ? 0 : RunSpeculativeStreams(stride);

  // Stream i is correct starting at checkpoint `round`, and its first whole MCU starts at `begin`.
  int32_t begin = checkpoints_[0][0].cursor();
  for (size_t i = 0, round = 0;; ++i) {
    const int64_t max_mcu_count = std::min<int64_t>(
        interval_mcu_count_, (partitions_[i].end - kClearAheadSize - begin) / mcu_size_);
    const auto cursor_limit = static_cast<int32_t>(begin + max_mcu_count * mcu_size_);
    // A stream may have run beyond the interval or the window.
    size_t last_round = round_count;
    while (last_round > round && (checkpoints_[last_round][i].cursor() > cursor_limit ||
                                  checkpoints_[last_round][i].position > limit)) {
      --last_round;
    }
    Stream stream = checkpoints_[last_round][i];
    const Stream* successor = nullptr;
    if (is_serial) {
      AdvanceStream(stream, i, limit + 1, cursor_limit);
    } else if (i + 1 < kStreamCount) {
      successor = SynchronizeStream(stream, i, round, round_count, cursor_limit);
    }
    const int32_t mcu_count = (stream.cursor() - begin + mcu_size_ - 1) / mcu_size_;
    const int32_t end = begin + mcu_count * mcu_size_;
    const int32_t distance_to_end = end - stream.cursor();
    // Only corrupt data overshoots cursor_limit, which AppendMcus then reports.
    AdvanceStream(stream, i, UINT32_MAX, std::min(end, cursor_limit));
    const bool is_interval_finished = mcu_count >= interval_mcu_count_;
    AppendMcus(begin, std::min<int64_t>(mcu_count, max_mcu_count), stream);
    if (successor == nullptr || is_interval_finished) return;
    begin = successor->cursor() + distance_to_end;
  }
}

// Runs all streams until each has passed the start of the next. Returns the number of rounds.
size_t SequentialDecoder::RunSpeculativeStreams(uint32_t stride) {
  const auto overlap_bit_count = static_cast<uint32_t>(bits_per_block_ * kOverlapBlockCount);
  size_t round_count = 0;
  while (round_count + kMaxRoundsPerCall < kCheckpointCount) {
    CursorLimits cursor_limits{};
    int64_t max_remaining_bits = 0;
    for (size_t i = 0; i < kStreamCount; ++i) {
      const Stream& stream = checkpoints_[round_count][i];
      if (stream.position > scan_buffer_.limit() ||
          stream.cursor() + 3 * kClearAheadSize > partitions_[i].end) {
        return round_count;
      }
      ClearNextBlocks(i, stream.cursor());
      cursor_limits[i] = partitions_[i].cleared_end - (kMaxRoundLength + 1) * kBlockBytes;
      if (i + 1 == kStreamCount) continue;
      const int64_t end = checkpoints_[0][i].position + stride + overlap_bit_count;
      max_remaining_bits = std::max(max_remaining_bits, end - stream.position);
    }
    if (max_remaining_bits == 0) break;
    constexpr int64_t kTypicalBitsPerRound = 8 * kMaxRoundLength;
    const size_t max_round_count =
        std::min<size_t>(CeilDiv(max_remaining_bits, kTypicalBitsPerRound), kMaxRoundsPerCall);
    round_count += DecodeStreams(context(), {&checkpoints_[round_count], max_round_count + 1},
                                 cursor_limits, kMaxRoundLength);
  }
  return round_count;
}

// Advances `stream` until it matches a checkpoint of the next stream, and returns that checkpoint
// and its `round`. Returns null if a limit or the last checkpoint comes first.
const Stream* SequentialDecoder::SynchronizeStream(Stream& stream, size_t stream_index,
                                                   size_t& round, size_t round_count,
                                                   int32_t cursor_limit) {
  const std::span checkpoints(checkpoints_.get(), round_count + 1);
  const auto get_position = [&](const StreamGroup& group) {
    return group[stream_index + 1].position;
  };
  round = std::ranges::lower_bound(checkpoints, stream.position, {}, get_position) -
          checkpoints.begin();
  for (; round <= round_count; ++round) {
    const Stream& candidate = checkpoints[round][stream_index + 1];
    if (candidate.position > scan_buffer_.limit()) break;
    AdvanceStream(stream, stream_index, candidate.position, cursor_limit);
    if (stream.cursor() >= cursor_limit) break;
    if (stream.position == candidate.position &&
        (stream.state - candidate.state) % state_machine_.table_period == 0) {
      return &candidate;
    }
  }
  return nullptr;
}

void SequentialDecoder::AdvanceStream(Stream& stream, size_t stream_index, uint32_t position_limit,
                                      int32_t cursor_limit) {
  while (stream.position < position_limit && stream.cursor() < cursor_limit) {
    ClearNextBlocks(stream_index, stream.cursor());
    DecodeStream(context(), stream, position_limit,
                 std::min(cursor_limit, partitions_[stream_index].cleared_end - 2 * kBlockBytes));
  }
}

void SequentialDecoder::ClearNextBlocks(size_t stream_index, int32_t cursor) {
  int32_t& cleared_end = partitions_[stream_index].cleared_end;
  const int32_t end = cursor / kBlockBytes * kBlockBytes + kClearAheadSize;
  if (end <= cleared_end) return;
  std::memset(coefficients_ + cleared_end / 2, 0, end - cleared_end);
  cleared_end = end;
}

// Validates `mcu_count` MCUs starting at `cursor`, and appends them to the batch. `end` is the
// stream state after the last MCU.
void SequentialDecoder::AppendMcus(int32_t cursor, int64_t mcu_count, const Stream& end) {
  int16_t* coefficients = coefficients_ + cursor / 2;
  // A stream stops early only beyond the end of its data, which SeekPosition reports. An invalid
  // code is reported first, because it can be the cause.
  const int64_t decoded_size = end.cursor() - cursor;
  const bool is_valid = decoded_size == mcu_count * mcu_size_
                            ? ResolveDc(coefficients, mcu_count)
                            : decoded_size < mcu_count * mcu_size_ &&
                                  HasDcTags(coefficients, CeilDiv(decoded_size, kBlockBytes));
  if (!is_valid)
    scan_buffer_.ThrowCorruptData("a Huffman code is invalid, or a block has over 64 coefficients");
  batch_bit_count_ += end.position - scan_buffer_.position();
  scan_buffer_.SeekPosition(end.position);
  std::vector<McuSpan>& spans = batch_->spans;
  if (!spans.empty() &&
      spans.back().coefficients + spans.back().mcu_count * mcu_size_ / 2 == coefficients) {
    spans.back().mcu_count += mcu_count;
  } else {
    spans.push_back({.coefficients = coefficients, .mcu_count = mcu_count});
  }
  remaining_mcu_count_ -= mcu_count;
  interval_mcu_count_ -= mcu_count;
  if (interval_mcu_count_ == 0) FinishInterval();
}

// Replaces DC differences with DC coefficients. Returns false if a block lacks kDcTag.
bool SequentialDecoder::ResolveDc(int16_t* coefficients, int64_t mcu_count) {
  const int64_t mcu_stride = mcu_size_ / 2;
  uint32_t tag_errors = 0;
  for (size_t component = 0; component < block_counts_.size(); ++component) {
    const int64_t component_size = block_counts_[component] * kBlockSize;
    uint32_t prediction = dc_predictions_[component];
    for (int64_t mcu = 0; mcu < mcu_count; ++mcu) {
      for (int64_t i = 0; i < component_size; i += kBlockSize) {
        int16_t& dc = coefficients[mcu * mcu_stride + i];
        tag_errors |= dc ^ kDcTag;
        prediction += dc - kDcTag;
        dc = static_cast<int16_t>(prediction);
      }
    }
    dc_predictions_[component] = prediction;
    coefficients += component_size;
  }
  return (tag_errors & kDcTagMask) == 0;
}

void SequentialDecoder::FinishInterval() {
  const std::string_view padding = scan_buffer_.GetPadding();
  if (!IsAllZero(padding) && IsPadding(padding)) {
    ++padded_interval_count_;
    if (!scan_buffer_.HasFillBits(scan_buffer_.position()) && IsPaddingDecodable(padding.size()))
      ++decodable_padding_count_;
  }
  scan_buffer_.FinishInterval();
  // If an encoder pads many intervals and omits fill bits, a few paddings are decodable by chance.
  if (is_finished() && decodable_padding_count_ > 0 &&
      2 * decodable_padding_count_ >= padded_interval_count_) {
    scan_buffer_.ThrowCorruptData("the data continues after the last block");
  }
  dc_predictions_ = {};
  interval_mcu_count_ = std::min(mcus_per_interval_, remaining_mcu_count_);
}

// Corruption can make a decoder count too many blocks. It then stops early, and what remains is
// whole MCUs that end at the marker, followed by the 1-bits that complete a byte. Arbitrary padding
// bytes rarely have this structure.
bool SequentialDecoder::IsPaddingDecodable(size_t padding_size) {
  const auto end = static_cast<uint32_t>(RoundUp(scan_buffer_.position(), 8) + 8 * padding_size);
  std::array<int16_t, (kMaxBlocksPerMcu + 2) * kBlockSize> scratch_coefficients;
  const StreamContext scratch_context{state_machine_, scan_buffer_.data(),
                                      scratch_coefficients.data()};
  for (uint32_t position = scan_buffer_.position(); position < end;) {
    scratch_coefficients = {};
    Stream stream = Stream::Start(position, kBlockBytes);
    DecodeStream(scratch_context, stream, end, kBlockBytes + mcu_size_);
    position = stream.position;
    if (position > end || stream.cursor() != kBlockBytes + mcu_size_ ||
        !ResolveDc(scratch_coefficients.data() + kBlockSize, 1)) {
      return false;
    }
    if (end - position < 8 && scan_buffer_.HasFillBits(position)) return true;
  }
  return false;
}

}  // namespace dvpp::codec::jpeg
