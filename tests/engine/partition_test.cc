// Tests partitioning and buffer assignment on hand-built programs and stub backends.

#include "engine/partition/partition.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/runtime/buffer_assignment.h"

namespace dvpp {
namespace {

// Claims up to `max_length` leading instructions, but no Sort unless it `claims_sort`.
class PrefixBackend final : public Backend {
 public:
  PrefixBackend(size_t max_length, bool claims_sort)
      : max_length_(max_length), claims_sort_(claims_sort) {}

  std::string_view name() const override { return "prefix"; }
  ClaimResult Claim(const Program& /*program*/, Chain chain) const override {
    size_t count = 0;
    while (count < std::min(chain.size(), max_length_) &&
           (claims_sort_ ||
            !(std::holds_alternative<Sort>(chain[count]->step) || IsConcat(chain[count])))) {
      ++count;
    }
    return {.instruction_count = count};
  }
  bool CanFuseConcat(const Program& /*program*/, Chain /*segment*/) const override {
    return max_length_ > 1;
  }
  std::unique_ptr<Kernel> Prepare(const Program& /*program*/, Chain /*segment*/) const override {
    return nullptr;
  }

 private:
  size_t max_length_;
  bool claims_sort_;
};

class PartitionTest : public testing::Test {
 protected:
  static constexpr int32_t kInputConversion = ~0;

  ValueId AddValue(int64_t size = 1000) {
    program_.values.push_back({.desc = {.dtype = DType::kUint8, .dims = {size}}});
    return static_cast<ValueId>(program_.values.size() - 1);
  }

  ValueId AddInstruction(Step step, std::vector<ValueId> operands, int32_t node = 0,
                         int64_t size = 1000) {
    program_.instructions.push_back({.step = std::move(step),
                                     .operands = std::move(operands),
                                     .result = AddValue(size),
                                     .node = node});
    return program_.instructions.back().result;
  }

  // Formats each segment as its backend index and its result ids, such as "0: 1 2".
  static std::vector<std::string> FormatSegments(const std::vector<Segment>& segments) {
    std::vector<std::string> rows;
    for (const Segment& segment : segments) {
      std::string& row = rows.emplace_back(StrFormat("{}:", segment.backend_index));
      for (const Instruction* instruction : segment.instructions)
        row += StrFormat(" {}", instruction->result);
    }
    return rows;
  }

  std::vector<Segment> PartitionProgram(const std::vector<ValueId>& outputs) const {
    return Partition(program_, outputs, {}, backends_);
  }

  void ExpectSegments(const std::vector<ValueId>& outputs,
                      const std::vector<std::string>& expected) const {
    EXPECT_EQ(FormatSegments(PartitionProgram(outputs)), expected);
  }

  Program program_;
  // Backend 0 fuses chains, and backend 1 runs any single instruction.
  BackendList backends_ = {{.backend = std::make_shared<PrefixBackend>(100, false)},
                           {.backend = std::make_shared<PrefixBackend>(1, true)}};
  ValueId input_ = AddValue();
};

TEST_F(PartitionTest, SplitsAChainWhereThePreferredBackendDeclines) {
  ValueId value = input_;
  for (const Step& step : {Step(Slice()), Step(Slice()), Step(Sort()), Step(Slice())})
    value = AddInstruction(step, {value});
  ExpectSegments({value}, {"0: 1 2", "1: 3", "0: 4"});
  backends_[1].is_enabled = false;
  ExpectSegments({value}, {"0: 1 2", "-1: 3", "0: 4"});
}

TEST_F(PartitionTest, StoresAValueWithTwoUsesAndDropsDeadCode) {
  const ValueId shared_value = AddInstruction(Slice(), {input_});
  const ValueId left_slice = AddInstruction(Slice(), {shared_value});
  const ValueId right_slice = AddInstruction(Slice(), {shared_value});
  ExpectSegments({left_slice, right_slice}, {"0: 1", "0: 2", "0: 3"});
  ExpectSegments({shared_value, left_slice}, {"0: 1", "0: 2"});
  ExpectSegments({right_slice}, {"0: 1 3"});
}

TEST_F(PartitionTest, FusesAConcatWithItsProducersAndConsumer) {
  const ValueId left_slice = AddInstruction(Slice(), {input_});
  const ValueId right_slice = AddInstruction(Slice(), {input_});
  const ValueId output =
      AddInstruction(Convert(), {AddInstruction(Concat(), {left_slice, right_slice})});
  ExpectSegments({output}, {"0: 1 2 3 4"});
  ExpectSegments({output, left_slice}, {"0: 1", "0: 2 3 4"});
}

TEST_F(PartitionTest, ConvertsAnInputOnADisabledBackendAndNeverDropsItsDecoding) {
  const ValueId decoded_image = AddInstruction(Decode(), {input_}, kInputConversion);
  const ValueId output = AddInstruction(Slice(), {decoded_image});
  ExpectSegments({}, {"0: 1"});
  for (BackendEntry& entry : backends_) entry.is_enabled = false;
  ExpectSegments({output}, {"0: 1", "-1: 2"});
}

TEST_F(PartitionTest, CutsChainsAtDevicePlacements) {
  ValueId value = input_;
  for (int i = 0; i < 4; ++i) value = AddInstruction(Slice(), {value});
  const std::vector<Placement> placements = {
      {.match = {.instructions = {&program_.instructions[1]}}, .device_index = 1},
      {.match = {.instructions = {&program_.instructions[2]}}, .device_index = 1}};
  EXPECT_EQ(FormatSegments(Partition(program_, std::array{value}, placements, backends_)),
            (std::vector<std::string>{"0: 1", "1: 2 3", "0: 4"}));
}

TEST_F(PartitionTest, AliasesAReshapedInputUnlessItIsAnOutput) {
  const ValueId reshaped_input = AddInstruction(Reshape(), {input_});
  const std::vector<ValueId> outputs = {AddInstruction(Sort(), {reshaped_input})};
  std::vector<Segment> segments = PartitionProgram(outputs);
  EXPECT_TRUE(ElideInputReshapes(program_, std::array{reshaped_input}, segments).empty());
  const std::vector<InputAlias> aliases = ElideInputReshapes(program_, outputs, segments);
  ASSERT_EQ(aliases.size(), 1);
  EXPECT_EQ(aliases[0].value, reshaped_input);
  EXPECT_EQ(aliases[0].input, input_);
  EXPECT_EQ(FormatSegments(segments), std::vector<std::string>{"1: 2"});
}

using BufferAssignmentTest = PartitionTest;

TEST_F(BufferAssignmentTest, AlternatesTwoBuffersAlongAChain) {
  ValueId value = input_;
  for (int i = 0; i < 5; ++i) value = AddInstruction(Sort(), {value});
  const BufferAssignment assignment =
      AssignBuffers(program_, PartitionProgram({value}), std::array{value});
  EXPECT_EQ(assignment.offsets,
            (std::vector<int64_t>{0, 1024, 0, 1024, BufferAssignment::kCallerMemory}));
  EXPECT_EQ(assignment.workspace_size, 2048);
}

TEST_F(BufferAssignmentTest, NeverOverlapsLiveBuffersInARandomGraph) {
  std::mt19937 random(1);
  ValueId last_value = input_;
  for (int i = 0; i < 300; ++i) {
    const auto other_value = static_cast<ValueId>(random() % (last_value + 1));
    last_value =
        AddInstruction(Sort(), {last_value, other_value}, 0, static_cast<int64_t>(random() % 5000));
  }
  const std::vector<Segment> segments = PartitionProgram({last_value});
  const BufferAssignment assignment = AssignBuffers(program_, segments, std::array{last_value});
  ASSERT_EQ(segments.size(), 300);
  // Segment i computes value i + 1.
  std::vector<size_t> last_uses(program_.values.size());
  for (size_t i = 0; i < segments.size(); ++i) {
    for (const ValueId id : segments[i].instructions[0]->operands) last_uses[id] = i;
  }
  const auto get_end = [&](size_t i) {
    return assignment.offsets[i] + program_[segments[i].result()].bytes();
  };
  for (size_t i = 0; i + 1 < segments.size(); ++i) {
    EXPECT_EQ(assignment.offsets[i] % kCacheLine, 0);
    EXPECT_LE(get_end(i), assignment.workspace_size);
    for (size_t k = i + 1; k <= last_uses[i + 1] && k + 1 < segments.size(); ++k) {
      EXPECT_TRUE(get_end(i) <= assignment.offsets[k] || get_end(k) <= assignment.offsets[i])
          << "segments " << i << " and " << k;
    }
  }
}

}  // namespace
}  // namespace dvpp
