// One image must give one result, bit for bit, in every orientation and memory layout. Each chain
// is compared with the same Steps on a dense copy of the upright image, on every SIMD target.

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <random>

#include <hwy/targets.h>

#include "kernels/base/thread_pool.h"
#include "kernels/codec/decode.h"
#include "kernels/codec/encode.h"
#include "kernels/fused/backend.h"
#include "kernels/opencv/backend.h"
#include "tests/kernels/chain_builder.h"
#include "tests/kernels/guarded_buffer.h"

namespace dvpp {
namespace {

constexpr uint32_t kImageCount = 150;

int64_t DrawInteger(std::mt19937& random, int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random() % (high - low + 1));
}

Tensor MakeNoise(std::mt19937& random, DType dtype, const Shape& shape) {
  std::vector<double> values(shape[0] * shape[1] * shape[2]);
  std::ranges::generate(values, [&] { return DrawInteger(random, 0, 255); });
  return Tensor::FromValues(dtype, shape, values);
}

Shape DrawShape(std::mt19937& random, int64_t channel_count) {
  const int64_t min_length = random() % 4 == 0 ? 2 : 90;
  const int64_t height = DrawInteger(random, min_length, min_length + 60);
  return {height, DrawInteger(random, min_length, min_length + 60), channel_count};
}

void AddRandomCrop(std::mt19937& random, ChainBuilder& chain) {
  Slice crop;
  for (const size_t axis : {0, 1}) {
    const int64_t length = chain.current_desc().dims[axis].min;
    const int64_t start = DrawInteger(random, 0, length / 6);
    crop.axes.push_back({.axis = axis,
                         .start = start,
                         .count = length - start - DrawInteger(random, 0, length / 6)});
  }
  chain.AddStep(crop);
}

void AddRandomResize(std::mt19937& random, ChainBuilder& chain) {
  using enum Filter;
  constexpr std::array kFilters = {kLinear, kLinear, kLinear,  kCubic,   kCubic,  kCubic,
                                   kArea,   kBox,    kHamming, kLanczos, kNearest};
  Resample step{.filter = kFilters[random() % kFilters.size()]};
  step.antialias = random() % 3 > 0 && step.filter != kArea;
  step.exclude_outside = random() % 2 == 0;
  int64_t percent = 0;
  for (const size_t axis : {0, 1}) {
    if (axis == 0 || random() % 3 == 0)
      percent = DrawInteger(random, 10, random() % 2 == 0 ? 50 : 170);
    const int64_t length = chain.current_desc().dims[axis].min;
    step.axes.push_back({.axis = axis, .size = std::max<int64_t>(length * percent / 100, 1)});
  }
  chain.AddStep(step);
}

// The Steps depend only on `seed` and on the type and shape of the [H, W, C] image.
void AddRandomSteps(uint32_t seed, ChainBuilder& chain) {
  std::mt19937 random(seed);
  if (random() % 5 == 0) {
    chain.AddStep(Convert{DType::kFloat32});
    chain.AddStep(Elementwise{Arithmetic::kDiv}, {chain.AddOperand(DType::kFloat32, {}, {255})});
  }
  if (random() % 3 == 0) AddRandomCrop(random, chain);
  AddRandomResize(random, chain);
  if (random() % 2 == 0) AddRandomCrop(random, chain);
  if (random() % 2 == 0) {
    const int64_t channel_count = chain.current_desc().dims[2].min;
    std::vector<double> divisors = {58.4, 57.1, 57.4, 3};
    divisors.resize(channel_count);
    chain.AddStep(Convert{DType::kFloat32});
    chain.AddStep(Elementwise{Arithmetic::kDiv},
                  {chain.AddOperand(DType::kFloat32, {channel_count}, divisors)});
    if (random() % 4 == 0) chain.AddStep(Convert{DType::kFloat16});
  }
  if (random() % 2 == 0) chain.AddStep(MakeLayoutPermute(Layout::kNhwc, Layout::kNchw, 3));
  if (random() % 8 == 0) chain.AddStep(Permute{{0, 2, 1}});
}

// Returns the view of an [H, W, C] image that has an EXIF `orientation` applied.
TensorView GetOrientedView(TensorView view, int orientation) {
  if (orientation >= 5) {
    std::swap(view.shape[0], view.shape[1]);
    std::swap(view.strides[0], view.strides[1]);
  }
  const auto flip_axis = [&](size_t axis) {
    view.data += (view.shape[axis] - 1) * view.strides[axis] * GetElementSize(view.dtype);
    view.strides[axis] = -view.strides[axis];
  };
  if (std::ranges::contains(std::array{3, 4, 7, 8}, orientation)) flip_axis(0);
  if (std::ranges::contains(std::array{2, 3, 6, 7}, orientation)) flip_axis(1);
  return view;
}

Tensor CopyToDense(const TensorView& view) {
  Tensor copy(view.dtype, view.shape);
  const int64_t element_size = GetElementSize(view.dtype);
  std::byte* destination = copy.view().data;
  for (int64_t y = 0; y < view.shape[0]; ++y) {
    for (int64_t x = 0; x < view.shape[1]; ++x) {
      for (int64_t c = 0; c < view.shape[2]; ++c) {
        const int64_t offset = y * view.strides[0] + x * view.strides[1] + c * view.strides[2];
        destination = std::copy_n(view.data + offset * element_size, element_size, destination);
      }
    }
  }
  return copy;
}

struct ChainResult {
  std::string bytes;
  int segment_count = 0;
};

// Runs the whole chain on `backend`, in the segments that it claims.
ChainResult RunChain(const Backend& backend, const ChainBuilder& chain, std::byte* source) {
  const Program& program = chain.program();
  std::vector<std::byte*> data;
  data.reserve(program.values.size());
  for (const Value& value : program.values) data.push_back(const_cast<std::byte*>(value.data));
  data[0] = source;
  ThreadPool executor(1);
  std::list<GuardedBuffer> buffers;
  const std::vector<const Instruction*> instructions = chain.ListInstructions();
  int segment_count = 0;
  for (Chain remaining_steps = instructions; !remaining_steps.empty(); ++segment_count) {
    const size_t count = backend.Claim(program, remaining_steps).instruction_count;
    if (count == 0)
      ThrowError("the backend {} declined Step {} of {}", backend.name(),
                 instructions.size() - remaining_steps.size(), instructions.size());
    const ValueId result = remaining_steps[count - 1]->result;
    data[result] = buffers.emplace_back(program[result].View(nullptr).bytes(), false).data();
    const std::unique_ptr<Kernel> kernel = backend.Prepare(program, remaining_steps.first(count));
    const GuardedBuffer scratch(RoundUp(kernel->GetScratchSize(1), kCacheLine), false);
    kernel->Run({.data = data, .scratch = scratch.data(), .executor = &executor});
    remaining_steps = remaining_steps.subspan(count);
  }
  return {.bytes = std::string(AsBytes(program[chain.current()].View(data[chain.current()]))),
          .segment_count = segment_count};
}

// Applies `orientation` and then the Steps of `seed` to an array or, with `decode`, to a file.
ChainResult RunRandomSteps(uint32_t seed, const TensorView& source, int orientation = 1,
                           const Decode* decode = nullptr) {
  ChainBuilder chain;
  chain.AddSource(source.dtype, source.shape, source.dense() ? nullptr : &source.strides);
  if (decode != nullptr) chain.AddStep(*decode);
  for (const Step& step : ListOrientationSteps(orientation, chain.current_desc().dims))
    chain.AddStep(step);
  AddRandomSteps(seed, chain);
  return RunChain(fused::GetBackend(), chain, source.data);
}

class OrientationTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // --gtest_random_seed selects other seeds.
  static uint32_t GetSeed(uint32_t index) {
    return index + kImageCount * GTEST_FLAG_GET(random_seed);
  }
};

TEST_P(OrientationTest, ArraysAndViewsEqualTheUprightCopy) {
  for (uint32_t i = 0; i < kImageCount; ++i) {
    const uint32_t seed = GetSeed(i);
    std::mt19937 random(~seed);
    const DType dtype = i % 5 == 0 ? DType::kFloat32 : DType::kUint8;
    const Shape shape = DrawShape(random, i % 2 == 0 ? 3 : DrawInteger(random, 1, 4));
    const Tensor pixels = MakeNoise(random, dtype, {shape[0], shape[1], 4});
    // The layouts are: dense, four elements per pixel, and planar.
    TensorView stored_view = pixels.view();
    stored_view.shape = shape;
    if (i % 3 == 0) stored_view.strides = ComputeDenseStrides(shape);
    if (i % 3 == 1) stored_view.strides = {shape[1], 1, shape[0] * shape[1]};
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const TensorView view = GetOrientedView(stored_view, orientation);
      const ChainResult expected = RunRandomSteps(seed, CopyToDense(view).view());
      for (const ChainResult& actual :
           {RunRandomSteps(seed, view), RunRandomSteps(seed, stored_view, orientation)}) {
        EXPECT_TRUE(actual.bytes == expected.bytes)
            << "seed " << seed << ", orientation " << orientation;
        EXPECT_EQ(actual.segment_count, 1) << "seed " << seed << ", orientation " << orientation;
      }
    }
  }
}

TEST_P(OrientationTest, JpegFilesEqualTheUprightCopy) {
  for (uint32_t i = 0; i < kImageCount; ++i) {
    const uint32_t seed = GetSeed(i);
    std::mt19937 random(~seed);
    const Tensor noise = MakeNoise(random, DType::kUint8, DrawShape(random, 3));
    const Tensor jpeg_buffer(DType::kUint8, {2 * noise.view().size() + 1024});
    codec::EncodeJpeg(noise.view(), 80, jpeg_buffer.view());
    TensorView file = jpeg_buffer.view();
    file.shape = {static_cast<int64_t>(GetEncodedLength(file))};
    const Decode decode{.header = codec::ReadHeader(AsBytes(file), {})};
    ChainBuilder decode_chain;
    decode_chain.AddSource(DType::kUint8, file.shape);
    decode_chain.AddStep(decode);
    std::string pixels = RunChain(opencv::GetBackend(), decode_chain, file.data).bytes;
    TensorView stored_view = noise.view();
    stored_view.data = reinterpret_cast<std::byte*>(pixels.data());
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const Tensor upright_image = CopyToDense(GetOrientedView(stored_view, orientation));
      const ChainResult actual = RunRandomSteps(seed, file, orientation, &decode);
      EXPECT_TRUE(actual.bytes == RunRandomSteps(seed, upright_image.view()).bytes)
          << "seed " << seed << ", orientation " << orientation;
      EXPECT_LE(actual.segment_count, orientation <= 2 ? 1 : 2) << "seed " << seed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, OrientationTest,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace dvpp
