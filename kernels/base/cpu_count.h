#pragma once

#include <filesystem>
#include <optional>

namespace dvpp {

// Returns the smallest CPU quota of this process's cgroup and its ancestors, in CPUs rounded up, or
// nullopt if there is no quota. Supports cgroup v1 and v2. All files are read relative to `root`.
std::optional<int> ReadCgroupCpuQuota(const std::filesystem::path& root);

// Returns the number of CPUs in the affinity mask, limited by the cgroup CPU quota.
int CountAvailableCpus(const std::filesystem::path& root = "/");

}  // namespace dvpp
