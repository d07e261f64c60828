#include "kernels/base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "kernels/base/text.h"

namespace dvpp {
namespace {

namespace fs = std::filesystem;

// Returns no lines for an unreadable file. ReadFile cannot be used: procfs reports a size of zero.
std::vector<std::string> ReadLines(const fs::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

std::string ReadFirstLine(const fs::path& path) {
  const std::vector<std::string> lines = ReadLines(path);
  return lines.empty() ? "" : lines.front();
}

bool HasCpuController(std::string_view names) {
  const std::vector<std::string_view> fields = Split(names, ',');
  return std::ranges::find(fields, "cpu") != fields.end();
}

struct Cgroup {
  fs::path path;  // The path from the root of the hierarchy, with a leading slash.
  bool is_v2 = false;
};

// Each line is "id:controllers:path", and v2 lists no controllers. On a hybrid system, the CPU
// controller belongs to the v1 hierarchy that lists it.
std::optional<Cgroup> FindCpuCgroup(const fs::path& root) {
  std::optional<Cgroup> v2_cgroup;
  for (const std::string& line : ReadLines(root / "proc/self/cgroup")) {
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() < 3) continue;
    const fs::path path = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (HasCpuController(fields[1])) return Cgroup{.path = path, .is_v2 = false};
    if (fields[1].empty()) v2_cgroup = Cgroup{.path = path, .is_v2 = true};
  }
  return v2_cgroup;
}

// Returns the directories of `cgroup` and of those ancestors that are mounted. In a container, the
// root of the mount is usually the container's cgroup, not the root of the hierarchy.
std::vector<fs::path> ListCgroupDirectories(const fs::path& root, const Cgroup& cgroup) {
  std::vector<fs::path> directories;
  // Each line is "id parent device root mount_point ... - type source options"; see proc(5).
  for (const std::string& line : ReadLines(root / "proc/self/mountinfo")) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    const auto separator = std::ranges::find(fields, "-");
    if (separator - fields.begin() < 6 || fields.end() - separator < 4) continue;
    const bool is_cpu_hierarchy = cgroup.is_v2
                                      ? separator[1] == "cgroup2"
                                      : separator[1] == "cgroup" && HasCpuController(separator[3]);
    if (!is_cpu_hierarchy) continue;
    const fs::path relative_path = cgroup.path.lexically_relative(fields[3]);
    if (relative_path.empty() || *relative_path.begin() == "..") continue;
    directories.push_back(root / fs::path(fields[4]).relative_path());
    for (const fs::path& name : relative_path) directories.push_back(directories.back() / name);
  }
  return directories;
}

// If no quota is set, the file contains "max" in cgroup v2 and -1 in v1.
std::optional<int> ReadDirectoryQuota(const fs::path& directory, bool is_v2) {
  const std::string text = is_v2 ? ReadFirstLine(directory / "cpu.max")
                                 : ReadFirstLine(directory / "cpu.cfs_quota_us") + " " +
                                       ReadFirstLine(directory / "cpu.cfs_period_us");
  const std::vector<std::string_view> fields = Split(text, ' ');
  if (fields.size() != 2) return std::nullopt;
  const int64_t quota = ParseInt(fields[0]).value_or(0);
  const int64_t period = ParseInt(fields[1]).value_or(0);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(
      std::min<int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max()));
}

}  // namespace

std::optional<int> ReadCgroupCpuQuota(const fs::path& root) {
  const std::optional<Cgroup> cgroup = FindCpuCgroup(root);
  if (!cgroup) return std::nullopt;
  std::optional<int> min_quota;
  for (const fs::path& directory : ListCgroupDirectories(root, *cgroup)) {
    const std::optional<int> quota = ReadDirectoryQuota(directory, cgroup->is_v2);
    if (quota && (!min_quota || *quota < *min_quota)) min_quota = quota;
  }
  return min_quota;
}

int CountAvailableCpus(const fs::path& root) {
  cpu_set_t affinity_mask;
  const int cpu_count = sched_getaffinity(0, sizeof(affinity_mask), &affinity_mask) == 0
                            ? CPU_COUNT(&affinity_mask)
                            : 1;
  return std::min(cpu_count, ReadCgroupCpuQuota(root).value_or(cpu_count));
}

}  // namespace dvpp
