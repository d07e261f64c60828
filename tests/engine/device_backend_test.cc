// Tests placement, execution, counters and reports with an externally defined device backend.

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <deque>

#include "engine/backends/create_engine.h"
#include "engine/import/message.h"
#include "engine/report/report.h"

namespace dvpp {
namespace {

struct FakeDeviceState {
  int upload_count = 0;
  int download_count = 0;
  int finished_run_count = 0;
  bool declines_at_run_time = false;
};

// Device memory holds the complement of each byte, so a missing transfer gives a wrong result.
class FakeRun final : public DeviceRun {
 public:
  explicit FakeRun(FakeDeviceState& state) : state_(state) {}

  std::byte* Allocate(const TensorView& tensor) override {
    return buffers_.emplace_back(tensor.bytes()).data();
  }
  void Upload(const TensorView& host, std::byte* device) override {
    ++state_.upload_count;
    std::transform(host.data, host.data + host.bytes(), device, std::bit_not());
  }
  void Download(const std::byte* device, const TensorView& host) override {
    ++state_.download_count;
    std::transform(device, device + host.bytes(), host.data, std::bit_not());
  }
  void CopyOnDevice(const std::byte* source, std::byte* destination, int64_t size) override {
    std::copy_n(source, size, destination);
  }
  void Finish() override { ++state_.finished_run_count; }

 private:
  FakeDeviceState& state_;
  std::deque<std::vector<std::byte>> buffers_;
};

class FakeQueue final : public DeviceQueue {
 public:
  explicit FakeQueue(FakeDeviceState& state) : state_(state) {}
  std::unique_ptr<DeviceRun> BeginRun(void* /*native_stream*/) override {
    return std::make_unique<FakeRun>(state_);
  }

 private:
  FakeDeviceState& state_;
};

// Runs a chain of Slices of a uint8 vector.
class FakeKernel final : public Kernel {
 public:
  FakeKernel(const Program& program, Chain segment, const FakeDeviceState& state)
      : program_(program), segment_(std::from_range, segment), state_(state) {}

  int64_t GetScratchSize(int /*thread_count*/) const override { return 0; }
  void Run(const KernelContext& context) const override {
    if (state_.declines_at_run_time) throw UnsupportedCallError("the fake device is busy");
    DeviceRun& run = *context.device_run;
    const ValueId source_id = segment_.front()->operands[0];
    std::byte* source =
        run.EnsureOnDevice(source_id, program_[source_id].View(context.data[source_id]));
    for (const Instruction* instruction : segment_) {
      const Slice::Axis& axis = std::get<Slice>(instruction->step).axes[0];
      std::byte* result = run.Allocate(program_[instruction->result].View(nullptr));
      for (int64_t i = 0; i < axis.count.min; ++i)
        result[i] = source[axis.start.min + i * axis.step];
      source = result;
    }
    run.MarkDeviceResident(segment_.back()->result, source);
  }

 private:
  const Program& program_;
  std::vector<const Instruction*> segment_;
  const FakeDeviceState& state_;
};

class FakeBackend final : public Backend, public MemorySpace {
 public:
  explicit FakeBackend(FakeDeviceState& state) : state_(state) {}

  std::string_view name() const override { return "fake"; }
  const MemorySpace* memory_space() const override { return this; }
  ClaimResult Claim(const Program& /*program*/, Chain chain) const override {
    if (std::holds_alternative<Slice>(chain.front()->step)) return {.instruction_count = 1};
    return {.reason = "the fake device only slices"};
  }
  std::unique_ptr<Kernel> Prepare(const Program& program, Chain segment) const override {
    return std::make_unique<FakeKernel>(program, segment, state_);
  }
  std::unique_ptr<DeviceQueue> CreateQueue() const override {
    return std::make_unique<FakeQueue>(state_);
  }

 private:
  FakeDeviceState& state_;
};

// The graph computes y = max(reverse(x[1:]), 3)
constexpr std::string_view kGraphText = R"(
  inputs { name: "x" dtype: UINT8 shape { dims { min: 4 max: 4 } } }
  constants { name: "start" dtype: INT64 shape: 1 data: "\1\0\0\0\0\0\0\0" }
  constants { name: "end" dtype: INT64 shape: 1 data: "\4\0\0\0\0\0\0\0" }
  constants { name: "axis" dtype: INT64 shape: 1 data: "\0\0\0\0\0\0\0\0" }
  constants { name: "three" dtype: UINT8 data: "\3" }
  nodes { name: "crop" op: "Slice" inputs: ["x", "start", "end"] outputs: "cropped" }
  nodes { name: "flip" op: "ReverseV2" inputs: ["cropped", "axis"] outputs: "flipped" }
  nodes { name: "clamp" op: "Max" inputs: ["flipped", "three"] outputs: "y" }
  outputs: "y"
)";

class DeviceBackendTest : public testing::Test {
 protected:
  Plan CreatePlan(std::string_view backends = "fake,fused,opencv") {
    proto::Graph message;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(kGraphText, &message));
    Options options;
    options.Set("backends", backends);
    return {CreateEngine(options, {{.backend = std::make_shared<FakeBackend>(state_)}}),
            ReadGraph(message)};
  }

  static void ExpectCorrectResult(const Plan& plan) {
    const std::array<uint8_t, 4> input = {1, 2, 5, 9};
    std::array<uint8_t, 3> output{};
    plan.Run(
        std::array{Input{.tensor = TensorView::Dense(DType::kUint8, {4}, input.data())}},
        [&](size_t, const TensorView&) { return reinterpret_cast<std::byte*>(output.data()); });
    EXPECT_EQ(output, (std::array<uint8_t, 3>{9, 5, 3}));
  }

  // Returns rows of node, backend and run count, such as "crop fake 1".
  static std::vector<std::string> ListRunCounts(const Plan& plan) {
    std::vector<std::string> rows;
    const proto::Plan report = ExplainPlan(plan);
    for (const proto::PlacedNode& node : report.nodes()) {
      for (const proto::PlacedNode::Runs& runs : node.runs())
        rows.push_back(StrFormat("{} {} {}", node.name(), runs.backend(), runs.count()));
    }
    return rows;
  }

  FakeDeviceState state_;
};

TEST_F(DeviceBackendTest, ExplainsConsecutiveNodesAsOneDeviceSegment) {
  const proto::Plan report = ExplainPlan(CreatePlan());
  ASSERT_EQ(report.nodes_size(), 3);
  EXPECT_FALSE(report.has_no_device());
  EXPECT_EQ(report.nodes(0).backend(), "fake");
  EXPECT_EQ(report.nodes(1).backend(), "fake");
  EXPECT_EQ(report.nodes(0).segment(), report.nodes(1).segment());
  EXPECT_EQ(report.nodes(2).backend(), "opencv");
  EXPECT_TRUE(ToText(report).contains("fake #0"));
}

TEST_F(DeviceBackendTest, RunsWithOneTransferInEachDirection) {
  const Plan plan = CreatePlan();
  ExpectCorrectResult(plan);
  ExpectCorrectResult(plan);
  EXPECT_EQ(state_.upload_count, 2);
  EXPECT_EQ(state_.download_count, 2);
  EXPECT_EQ(state_.finished_run_count, 2);
  EXPECT_EQ(ListRunCounts(plan),
            (std::vector<std::string>{"crop fake 2", "flip fake 2", "clamp opencv 2"}));
}

TEST_F(DeviceBackendTest, FallsBackToTheHostWhenAKernelDeclines) {
  state_.declines_at_run_time = true;
  const Plan plan = CreatePlan("fake,opencv");
  ExpectCorrectResult(plan);
  EXPECT_EQ(ListRunCounts(plan),
            (std::vector<std::string>{"crop opencv 1", "flip opencv 1", "clamp opencv 1"}));
  EXPECT_EQ(ExplainPlan(plan).nodes(0).last_fallback(), "the fake device is busy");
}

TEST_F(DeviceBackendTest, IsDisabledByTheBackendsOption) {
  const Plan plan = CreatePlan("opencv");
  ExpectCorrectResult(plan);
  EXPECT_EQ(state_.upload_count, 0);
  EXPECT_TRUE(ExplainPlan(plan).has_no_device());
}

}  // namespace
}  // namespace dvpp
