// Tests that the simulator enforces its rules. The report of violations at exit is expected here.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/simulator/acl.h"
#include "tests/simulator/control.h"

using Phase2 = int32_t(void*, uint64_t, aclOpExecutor*, aclrtStream);
extern "C" {
int32_t acldvppResizeGetWorkspaceSize(const aclTensor*, uint32_t, aclTensor*, uint64_t*,
                                      aclOpExecutor**);
int32_t acldvppEncodeJpegGetWorkspaceSize(const aclTensor*, uint32_t, aclTensor*, uint64_t*,
                                          aclOpExecutor**);
int32_t acldvppDecodeJpegGetWorkspaceSize(const aclTensor*, uint32_t, bool, aclTensor*, uint64_t*,
                                          aclOpExecutor**);
Phase2 acldvppResize, acldvppEncodeJpeg, acldvppDecodeJpeg;
}

namespace {

using Bytes = std::vector<uint8_t>;
constexpr size_t kBufferSize = 2 << 20;
constexpr auto kUpload = ACL_MEMCPY_HOST_TO_DEVICE, kDownload = ACL_MEMCPY_DEVICE_TO_HOST;

void* AllocateDeviceBuffer(size_t size) {
  void* data = nullptr;
  EXPECT_EQ(aclrtMalloc(&data, size, ACL_MEM_MALLOC_HUGE_FIRST), 0);
  return data;
}

void* OffsetPointer(void* data, size_t offset) { return static_cast<char*>(data) + offset; }

Bytes DownloadBytes(void* data, size_t size) {
  Bytes bytes(size);
  EXPECT_EQ(aclrtMemcpy(bytes.data(), size, data, size, kDownload), 0);
  return bytes;
}

// Returns the violation count, and resets all counters.
int64_t ConsumeViolationCount() {
  const int64_t count = DvppSimCount("violations");
  DvppSimResetCounts();
  return count;
}

class Simulator : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(acldvppInit(nullptr), 0);
    ASSERT_EQ(aclrtCreateContext(&context_, 0), 0);
    ASSERT_EQ(aclrtCreateStream(&stream_), 0);
    for (void** data : {&in_, &out_, &workspace_}) *data = AllocateDeviceBuffer(kBufferSize);
    DvppSimResetCounts();
  }

  void TearDown() override {
    EXPECT_EQ(SynchronizeStream(), 0);
    DestroyTensors();
    for (void* data : {in_, out_, workspace_}) EXPECT_EQ(aclrtFree(data), 0);
    EXPECT_EQ(aclrtDestroyStream(stream_), 0);
    EXPECT_EQ(aclrtDestroyContext(context_), 0);
    for (const char* name : {"violations", "live_buffers", "live_host_buffers", "live_tensors",
                             "live_executors", "live_streams", "live_contexts"}) {
      EXPECT_EQ(DvppSimCount(name), 0) << name;
    }
  }

  aclTensor* CreateTensor(void* data, std::vector<int64_t> dims, aclFormat format = ACL_FORMAT_NHWC,
                          aclDataType type = ACL_UINT8) {
    std::vector<int64_t> strides(dims.size());
    std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1},
                        std::multiplies());
    return tensors_.emplace_back(aclCreateTensor(dims.data(), dims.size(), type, strides.data(), 0,
                                                 format, dims.data(), dims.size(), data));
  }

  void DestroyTensors() {
    for (aclTensor* tensor : tensors_) EXPECT_EQ(aclDestroyTensor(tensor), 0);
    tensors_.clear();
  }

  int PlanResize(aclTensor* self, aclTensor* out, uint32_t mode = 1) {
    return acldvppResizeGetWorkspaceSize(self, mode, out, &workspace_size_, &executor_);
  }
  void PlanResize() {
    ASSERT_EQ(PlanResize(CreateTensor(in_, {1, 4, 6, 1}), CreateTensor(out_, {1, 4, 12, 1})), 0);
  }
  int LaunchOp(Phase2* op = acldvppResize) {
    return op(workspace_, workspace_size_, executor_, stream_);
  }
  int SynchronizeStream() { return aclrtSynchronizeStream(stream_); }

  aclrtContext context_ = nullptr;
  aclrtStream stream_ = nullptr;
  void *in_ = nullptr, *out_ = nullptr, *workspace_ = nullptr;
  uint64_t workspace_size_ = 0;
  aclOpExecutor* executor_ = nullptr;
  std::vector<aclTensor*> tensors_;
};

TEST_F(Simulator, DefersWorkUntilSynchronization) {
  Bytes pixels(24);
  ASSERT_EQ(aclrtMemcpyAsync(in_, kBufferSize, pixels.data(), 24, kUpload, stream_), 0);
  std::iota(pixels.begin(), pixels.end(), 1);  // The queued copy has not read them yet.
  PlanResize();
  ASSERT_EQ(LaunchOp(), 0);
  DestroyTensors();
  EXPECT_EQ(DownloadBytes(out_, 4), Bytes(4, 0xCD));
  EXPECT_EQ(ConsumeViolationCount(), 1);
  ASSERT_EQ(SynchronizeStream(), 0);
  EXPECT_EQ(DownloadBytes(out_, 14), (Bytes{1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7}));
  EXPECT_EQ(DvppSimCount("uploads"), 1);
  EXPECT_EQ(DvppSimCount("downloads"), 1);
  EXPECT_EQ(DvppSimCount("acldvppCrop"), 0);
  EXPECT_EQ(DvppSimCount("acldvppNothing"), -1);
}

TEST_F(Simulator, ChecksCopies) {
  Bytes host(256);
  EXPECT_EQ(aclrtMemcpy(OffsetPointer(in_, 128), 256, host.data(), 256, kUpload), 0);
  EXPECT_EQ(aclrtMemcpy(in_, 8, host.data(), 256, kUpload), 100000);
  EXPECT_EQ(ConsumeViolationCount(), 0);
  EXPECT_EQ(aclrtMemcpy(OffsetPointer(in_, 64), 256, host.data(), 256, kUpload), 107000);
  EXPECT_EQ(aclrtMemcpy(OffsetPointer(in_, kBufferSize - 128), 256, host.data(), 256, kUpload),
            107000);
  EXPECT_EQ(aclrtMemcpy(in_, 256, host.data(), 256, kDownload), 107000);
  EXPECT_NE(aclGetRecentErrMsg(), nullptr);
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
  void* freed_buffer = AllocateDeviceBuffer(256);
  ASSERT_EQ(aclrtFree(freed_buffer), 0);
  EXPECT_EQ(aclrtMemcpy(freed_buffer, 256, host.data(), 256, kUpload), 107000);
  EXPECT_EQ(aclrtFree(freed_buffer), 107000);
  EXPECT_EQ(ConsumeViolationCount(), 5);
}

TEST_F(Simulator, RejectsFreeingResourcesOfQueuedWork) {
  void* pinned_buffer = nullptr;
  ASSERT_EQ(aclrtMallocHost(&pinned_buffer, 24), 0);
  ASSERT_EQ(aclrtMemcpyAsync(in_, 24, pinned_buffer, 24, kUpload, stream_), 0);
  PlanResize();
  ASSERT_EQ(LaunchOp(), 0);
  for (void* data : {in_, out_, workspace_}) EXPECT_EQ(aclrtFree(data), 107000);
  EXPECT_EQ(aclrtFreeHost(pinned_buffer), 107000);
  EXPECT_EQ(aclrtDestroyStream(stream_), 107000);
  EXPECT_EQ(ConsumeViolationCount(), 5);
  EXPECT_EQ(SynchronizeStream(), 0);
  EXPECT_EQ(aclrtFreeHost(pinned_buffer), 0);
}

TEST_F(Simulator, ExecutorIsSingleUse) {
  PlanResize();
  EXPECT_EQ(DvppSimCount("live_executors"), 1);
  EXPECT_EQ(aclDestroyAclOpExecutor(executor_), 0);
  PlanResize();
  EXPECT_EQ(LaunchOp(), 0);
  EXPECT_EQ(LaunchOp(), 106002);
  EXPECT_NE(aclDestroyAclOpExecutor(executor_), 0);
  PlanResize();
  EXPECT_EQ(LaunchOp(acldvppDecodeJpeg), 106002);
  PlanResize();
  DestroyTensors();
  EXPECT_EQ(LaunchOp(), 106002);
  EXPECT_EQ(ConsumeViolationCount(), 4);
}

TEST_F(Simulator, ChecksTheWorkspace) {
  Bytes host(kBufferSize);
  for (void* invalid_argument :
       {static_cast<void*>(host.data()), OffsetPointer(workspace_, kBufferSize - 128), in_}) {
    PlanResize();
    EXPECT_EQ(acldvppResize(invalid_argument, workspace_size_, executor_, stream_), 106002);
  }
  PlanResize();
  EXPECT_EQ(acldvppResize(nullptr, workspace_size_, executor_, stream_), 106001);
  PlanResize();
  EXPECT_EQ(acldvppResize(workspace_, workspace_size_ - 1, executor_, stream_), 106002);
  EXPECT_EQ(ConsumeViolationCount(), 5);
}

TEST_F(Simulator, EnforcesLimitsInPhase1) {
  aclTensor* self = CreateTensor(in_, {8, 8, 3});
  aclTensor* out = CreateTensor(out_, {1, 8, 8, 3});
  for (aclTensor* invalid_argument :
       {CreateTensor(in_, {2, 8, 8, 3}), CreateTensor(in_, {8, 8}), CreateTensor(in_, {8, 5, 3}),
        CreateTensor(in_, {3, 8, 3}), CreateTensor(in_, {4, 32769, 3}),
        CreateTensor(in_, {8, 8, 1}), CreateTensor(in_, {8, 8, 3}, ACL_FORMAT_ND),
        CreateTensor(in_, {3, 8, 8}, ACL_FORMAT_NCHW),
        CreateTensor(in_, {8, 8, 3}, ACL_FORMAT_NHWC, ACL_FLOAT16),
        CreateTensor(in_, {8, 8, 3}, ACL_FORMAT_NHWC, ACL_FLOAT)}) {
    EXPECT_EQ(PlanResize(invalid_argument, out), 106002);
  }
  EXPECT_EQ(PlanResize(CreateTensor(in_, {8, 8, 4}), CreateTensor(out_, {8, 8, 4})), 106002);
  EXPECT_EQ(PlanResize(self, out, 3), 106002);
  EXPECT_EQ(PlanResize(self, CreateTensor(out_, {1, 4, 4097, 3})), 106002);
  EXPECT_EQ(PlanResize(nullptr, out), 106001);
  EXPECT_EQ(ConsumeViolationCount(), 0);
  EXPECT_EQ(PlanResize(CreateTensor(in_, {1024, 1024, 3}), out),
            106002);  // The tensor is larger than its buffer.
  EXPECT_EQ(PlanResize(CreateTensor(out_, {8, 8, 3}), out), 106002);
  EXPECT_EQ(ConsumeViolationCount(), 2);
  ASSERT_EQ(PlanResize(CreateTensor(in_, {17, 129, 3}), CreateTensor(out_, {1, 4, 4097, 3})), 0);
  EXPECT_EQ(LaunchOp(), 0);
}

TEST_F(Simulator, ContextsArePerThreadAndOwnTheirStreams) {
  std::thread([&] {
    EXPECT_EQ(SynchronizeStream(), 107002);
    aclrtContext other = nullptr;
    ASSERT_EQ(aclrtCreateContext(&other, 0), 0);
    EXPECT_EQ(SynchronizeStream(), 107003);
    EXPECT_EQ(aclrtDestroyContext(other), 0);
    EXPECT_EQ(aclrtSetCurrentContext(context_), 0);
    EXPECT_EQ(SynchronizeStream(), 0);
  }).join();
}

TEST_F(Simulator, EncodesAndDecodesJpeg) {
  ASSERT_EQ(aclrtMemset(in_, kBufferSize, 100, 32 * 32 * 3), 0);
  aclTensor* image = CreateTensor(in_, {1, 32, 32, 3});
  aclTensor* file = CreateTensor(out_, {kBufferSize}, ACL_FORMAT_ND);
  ASSERT_EQ(acldvppEncodeJpegGetWorkspaceSize(image, 90, file, &workspace_size_, &executor_), 0);
  ASSERT_EQ(LaunchOp(acldvppEncodeJpeg), 0);
  ASSERT_EQ(SynchronizeStream(), 0);
  int64_t* dims = nullptr;
  uint64_t rank = 0;
  ASSERT_EQ(aclGetViewShape(file, &dims, &rank), 0);
  const int64_t length = dims[0];
  delete[] dims;
  ASSERT_LT(length, 1000);

  const auto decode_jpeg = [&](int64_t bytes, int64_t height) {
    int code = acldvppDecodeJpegGetWorkspaceSize(CreateTensor(out_, {bytes}, ACL_FORMAT_ND), 3,
                                                 true, CreateTensor(in_, {1, height, 32, 3}),
                                                 &workspace_size_, &executor_);
    if (code == 0) code = LaunchOp(acldvppDecodeJpeg);
    return code == 0 ? SynchronizeStream() : code;
  };
  EXPECT_EQ(decode_jpeg(length, 16), 106002);
  EXPECT_EQ(decode_jpeg(10, 32), 507000);
  ASSERT_EQ(aclrtMemset(in_, kBufferSize, 0, 3), 0);
  EXPECT_EQ(decode_jpeg(length - 6, 32), 0);
  EXPECT_EQ(DownloadBytes(in_, 3), Bytes(3, 100));
  EXPECT_EQ(DvppSimCount("software_decodes"), 0);

  // Halving the height in the frame header takes it below the hardware's minimum.
  Bytes bytes = DownloadBytes(out_, length);
  std::ranges::search(bytes, Bytes{0xFF, 0xC0}).begin()[6] = 16;
  ASSERT_EQ(aclrtMemcpy(out_, kBufferSize, bytes.data(), length, kUpload), 0);
  EXPECT_EQ(decode_jpeg(length, 16), 0);
  EXPECT_EQ(DvppSimCount("software_decodes"), 1);
}

TEST_F(Simulator, InjectsFaults) {
  DvppSimFailCall(2, 0);
  void* data = AllocateDeviceBuffer(8);
  EXPECT_EQ(DvppSimFailedCall(), nullptr);
  EXPECT_NE(aclrtFree(data), 0);  // TearDown checks that it was still released.
  EXPECT_STREQ(DvppSimFailedCall(), "aclrtFree");
  EXPECT_STREQ(aclGetRecentErrMsg(), "aclrtFree: injected fault");
  DvppSimFailCall(1, 0);
  EXPECT_EQ(aclCreateIntArray(nullptr, 0), nullptr);

  PlanResize();
  DvppSimFailCall(1, 42);
  EXPECT_EQ(LaunchOp(), 42);
  EXPECT_EQ(DvppSimCount("live_executors"), 0);

  PlanResize();
  ASSERT_EQ(aclrtMemset(in_, kBufferSize, 0, 24), 0);
  ASSERT_EQ(LaunchOp(), 0);
  DvppSimFailNamed("aclrtSynchronizeStream", 507046);
  EXPECT_EQ(SynchronizeStream(), 507046);
  EXPECT_EQ(SynchronizeStream(), 507046);
  DvppSimFailNamed("aclrtSynchronizeStream", 0);
  EXPECT_EQ(SynchronizeStream(), 0);
  EXPECT_EQ(DownloadBytes(out_, 4), Bytes(4, 0xCD));
}

TEST_F(Simulator, HostCannotTouchDeviceMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(*static_cast<volatile char*>(in_) = 1, "");
}

TEST_F(Simulator, ForkedChildCannotUseTheDevice) {
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(_exit(SynchronizeStream() == 507000 ? 0 : 1), testing::ExitedWithCode(0), "");
}

// Runs `body` in a new process, which has not yet read the environment or initialized.
void RunInNewProcess(void (*body)(), const char* expected_stderr = "") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((body(), std::exit(testing::Test::HasFailure())), testing::ExitedWithCode(0),
              expected_stderr);
}

int PlanWithNullArguments() {
  return acldvppResizeGetWorkspaceSize(nullptr, 0, nullptr, nullptr, nullptr);
}

TEST(SimulatorProcess, FollowsTheLifeCycle) {
  RunInNewProcess(
      [] {
        EXPECT_EQ(aclrtSetDevice(0), 100001);
        EXPECT_EQ(PlanWithNullArguments(), 106101);
        EXPECT_EQ(aclInit(nullptr), 0);
        EXPECT_EQ(aclInit(nullptr), 100002);
        EXPECT_EQ(aclrtSetDevice(1), 107001);
        EXPECT_EQ(aclrtSetDevice(0), 0);
        EXPECT_STREQ(aclrtGetSocName(), "Ascend910B4");
        EXPECT_EQ(aclrtResetDevice(0), 0);
        EXPECT_EQ(aclFinalize(), 0);
        EXPECT_EQ(aclFinalize(), 100037);
        EXPECT_EQ(acldvppInit(nullptr), 106101);
        EXPECT_EQ(aclrtSetDevice(0), 100001);
      },
      "^$");
}

TEST(SimulatorProcess, SimulatesZeroDevices) {
  RunInNewProcess([] {
    setenv("DVPP_SIMULATOR_DEVICES", "0", 1);
    aclInit(nullptr);
    EXPECT_EQ(aclrtSetDevice(0), 207004);
  });
}

TEST(SimulatorProcess, SimulatesChipWithoutDvpp) {
  RunInNewProcess([] {
    setenv("DVPP_SIMULATOR_SOC", "Ascend910B", 1);
    aclInit(nullptr);
    aclrtSetDevice(0);
    EXPECT_EQ(PlanWithNullArguments(), 206001);
  });
}

TEST(SimulatorProcess, TracesAndReportsAtExit) {
  RunInNewProcess(
      [] {
        setenv("DVPP_SIMULATOR_TRACE", "1", 1);
        aclInit(nullptr);
        aclrtSetDevice(0);
        void* data = AllocateDeviceBuffer(8);
        DownloadBytes(data, 8);
        aclrtFree(OffsetPointer(data, 1));
      },
      "download 8 bytes.*simulator. violation: aclrtFree.*simulator. leak: live_buffers = 1");
}

}  // namespace
