#include "kernels/base/cpu_count.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "kernels/base/error.h"
#include "kernels/base/file.h"

namespace dvpp {
namespace {

// Builds the /proc and /sys files of a container in a temporary directory.
class CpuQuotaTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void AddFile(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    WriteFile(root_ / path, {text, "\n"});
  }

  void MountV2(const std::string& cgroup) const {
    AddFile("proc/self/cgroup", "0::" + cgroup);
    AddFile("proc/self/mountinfo",
            "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
            "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw");
  }

  // Simulates a hybrid cgroup system, on which the container sees only its own cgroup.
  void MountV1(const std::string& quota) const {
    AddFile("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/");
    AddFile("proc/self/mountinfo",
            "31 30 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
            "32 30 0:28 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct");
    AddFile("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", quota);
    AddFile("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  }

  const std::filesystem::path& root() const { return root_; }

 private:
  std::filesystem::path root_ =
      std::filesystem::path(testing::TempDir()) / StrFormat("dvpp-cgroup-{}", getpid());
};

TEST_F(CpuQuotaTest, RoundsUpV2Quota) {
  MountV2("/");
  AddFile("sys/fs/cgroup/cpu.max", "250000 100000");
  EXPECT_EQ(ReadCgroupCpuQuota(root()), 3);
}

TEST_F(CpuQuotaTest, UsesSmallestQuotaOfAncestors) {
  MountV2("/pods/pod/container");
  AddFile("sys/fs/cgroup/pods/cpu.max", "800000 100000");
  AddFile("sys/fs/cgroup/pods/pod/cpu.max", "100000 50000");
  AddFile("sys/fs/cgroup/pods/pod/container/cpu.max", "max 100000");
  EXPECT_EQ(ReadCgroupCpuQuota(root()), 2);
}

TEST_F(CpuQuotaTest, ReadsV1QuotaAtMountRoot) {
  MountV1("400000");
  EXPECT_EQ(ReadCgroupCpuQuota(root()), 4);
}

TEST_F(CpuQuotaTest, IgnoresUnlimitedMissingAndMalformedQuotas) {
  EXPECT_EQ(ReadCgroupCpuQuota(root()), std::nullopt);
  MountV1("-1");
  EXPECT_EQ(ReadCgroupCpuQuota(root()), std::nullopt);
  MountV2("/");
  for (const char* text : {"max 100000", "", "100000", "100000 0"}) {
    AddFile("sys/fs/cgroup/cpu.max", text);
    EXPECT_EQ(ReadCgroupCpuQuota(root()), std::nullopt) << text;
  }
}

TEST_F(CpuQuotaTest, QuotaLowersButNeverRaisesCpuCount) {
  const int affinity_count = CountAvailableCpus(root());
  MountV2("/");
  AddFile("sys/fs/cgroup/cpu.max", "5000 100000");
  EXPECT_EQ(CountAvailableCpus(root()), 1);
  AddFile("sys/fs/cgroup/cpu.max", "900000000 1000");
  EXPECT_EQ(CountAvailableCpus(root()), affinity_count);
}

}  // namespace
}  // namespace dvpp
