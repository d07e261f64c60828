#include "tools/cli/jobs.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "kernels/base/file.h"
#include "kernels/base/text.h"
#include "tools/cli/input_files.h"
#include "tools/cli/npy.h"

namespace dvpp::cli {
namespace {

namespace fs = std::filesystem;

bool IsDirectory(const std::string& path) {
  std::error_code ignored_error;  // The job that reads `path` reports the error.
  return fs::is_directory(path, ignored_error);
}

struct InputArguments {
  std::vector<std::string> bound_paths;  // The path of each input, or empty if it is unbound.
  std::vector<std::string> positional_paths;
};

InputArguments ParseInputArguments(Arguments arguments,
                                   const std::vector<std::string>& input_names) {
  InputArguments parsed_arguments{.bound_paths = std::vector<std::string>(input_names.size())};
  for (const std::string& argument : arguments) {
    const auto name = std::ranges::find_if(input_names, [&](const std::string& candidate) {
      return argument.starts_with(candidate + "=");
    });
    if (name == input_names.end()) {
      if (argument.contains('=') && !fs::exists(argument)) {
        ThrowError("'{}' is neither a file nor NAME=FILE for one of the inputs {}", argument,
                   Join(input_names));
      }
      parsed_arguments.positional_paths.push_back(argument);
      continue;
    }
    std::string& path = parsed_arguments.bound_paths[name - input_names.begin()];
    if (!path.empty())
      ThrowError("input '{}' is specified twice, as '{}={}' and '{}'", *name, *name, path,
                 argument);
    path = argument.substr(name->size() + 1);
    if (path.empty()) ThrowError("'{}' has an empty FILE, expected NAME=FILE", argument);
  }
  // NAME=DIRECTORY creates one job per file, as a positional directory does.
  if (const auto directory = std::ranges::find_if(parsed_arguments.bound_paths, IsDirectory);
      directory != parsed_arguments.bound_paths.end()) {
    const auto is_file = [](const std::string& path) {
      return !path.empty() && !IsDirectory(path);
    };
    if (!parsed_arguments.positional_paths.empty() ||
        std::ranges::count_if(parsed_arguments.bound_paths, is_file) + 1 !=
            std::ssize(input_names)) {
      ThrowError("with the directory {} for one input, each other input needs NAME=FILE",
                 *directory);
    }
    parsed_arguments.positional_paths.push_back(std::exchange(*directory, ""));
  }
  return parsed_arguments;
}

// Returns one job for each positional file, which is bound to the input `input_index`.
std::vector<Job> CreateJobPerFile(const InputArguments& arguments, size_t input_index,
                                  const std::string& output_directory) {
  std::vector<Job> jobs;
  const auto add_job = [&](const std::string& path, const std::string& subdirectory) {
    jobs.push_back({.paths = arguments.bound_paths, .subject = path, .subdirectory = subdirectory});
    jobs.back().paths[input_index] = path;
  };
  for (const std::string& path : arguments.positional_paths) {
    if (!IsDirectory(path)) {
      add_job(path, "");
      continue;
    }
    for (const fs::path& file : FindInputFiles(path, output_directory))
      add_job(file, file.lexically_relative(path).parent_path());
  }
  return jobs;
}

}  // namespace

std::vector<Input> Job::LoadInputs() const {
  std::vector<Input> inputs;
  for (const std::string& path : paths) {
    if (IsNpy(path)) {
      inputs.push_back({.tensor = WithErrorSubject(path, [&] { return ReadNpy(path); })});
    } else {
      const std::string bytes = ReadFile(path);
      inputs.push_back({.tensor = Tensor::FromBytes(DType::kUint8, {std::ssize(bytes)}, bytes),
                        .is_image_file = true});
    }
  }
  return inputs;
}

std::vector<Job> ListJobs(Arguments arguments, const std::vector<std::string>& input_names,
                          const std::string& output_directory) {
  const InputArguments parsed_arguments = ParseInputArguments(arguments, input_names);
  const std::vector<std::string>& files = parsed_arguments.positional_paths;
  std::vector<size_t> unbound_indices;
  for (size_t i = 0; i < input_names.size(); ++i) {
    if (parsed_arguments.bound_paths[i].empty()) unbound_indices.push_back(i);
  }
  if (unbound_indices.size() == 1 && !files.empty())
    return CreateJobPerFile(parsed_arguments, unbound_indices[0], output_directory);
  if (unbound_indices.size() > 1 && std::ranges::any_of(files, IsDirectory))
    ThrowError(
        "with a directory for one input, each other input needs NAME=FILE, but {} inputs are "
        "unbound",
        unbound_indices.size());
  if (files.size() != unbound_indices.size()) {
    ThrowError("got {} unnamed INPUTs for the {} inputs [{}]", files.size(), unbound_indices.size(),
               Join(unbound_indices, [&](size_t i) { return input_names[i]; }));
  }
  Job job{.paths = parsed_arguments.bound_paths};
  for (size_t i = 0; i < files.size(); ++i) job.paths[unbound_indices[i]] = files[i];
  job.subject = job.paths.empty() ? "graph" : job.paths.front();
  return {job};
}

}  // namespace dvpp::cli
