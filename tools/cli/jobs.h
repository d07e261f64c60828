#pragma once

#include <string>
#include <vector>

#include "tools/cli/commands.h"

namespace dvpp::cli {

// The input files of one run of a graph.
struct Job {
  std::vector<Input> LoadInputs() const;

  std::vector<std::string> paths;  // The path of each graph input.
  std::string subject;             // The path that the outputs are named after.
  std::string subdirectory;        // The directory of `subject`, relative to a directory argument.
};

// NAME=FILE binds an input for every job. If one input remains unbound, each other file is a
// separate job, as is each file that FindInputFiles finds in a directory. If several remain, the
// files are bound to them in order.
std::vector<Job> ListJobs(Arguments arguments, const std::vector<std::string>& input_names,
                          const std::string& output_directory = "");

}  // namespace dvpp::cli
