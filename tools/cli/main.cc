#include <gflags/gflags.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <opencv2/core/utils/logger.hpp>

#include "kernels/base/text.h"
#include "tools/cli/commands.h"

DEFINE_string(format, "text", "text or json; for explain also dot, and for ops markdown");

// The plugin's options, under its names and with its defaults.
DEFINE_string(
    soc, "", "the chip to plan for, such as Ascend910B4 (default: this machine's, or that family)");
DEFINE_string(op_info, "", "an op-info file to use instead of the chip's built-in table");
DEFINE_string(backends, "", "the enabled backends, separated by commas (default: all)");
DEFINE_string(device, "", "the index of the Ascend device to use (default: 0)");
DEFINE_string(threads, "", "the number of threads (default: one for each core)");
DEFINE_string(shape, "", "sizes or ranges for inputs, such as image=1,3,32~4096,32~4096");
DEFINE_string(channel_order, "",
              "rgb or bgr: the channel order of a decoded image file (default: rgb)");
DEFINE_string(float_range, "",
              "1 or 255: the value of white when an image file feeds a float input (default: 1)");
DEFINE_string(background, "",
              "the color under transparent pixels: R,G,B, or none to drop alpha (default: white)");
DEFINE_string(max_pixels, "", "the maximum number of pixels in an image file (default: 2^28)");
DEFINE_string(max_jpeg_scans, "", "the maximum number of scans in a JPEG file (default: 500)");
DEFINE_string(max_memory, "", "the maximum memory of one run, in bytes (default: 8 GiB)");
DEFINE_string(max_nesting, "", "the maximum nesting depth of loops and functions (default: 64)");

DECLARE_bool(help);
DECLARE_bool(version);

namespace dvpp::cli {
namespace {

constexpr std::array kPluginOptions = {"soc",        "op_info",    "backends",       "device",
                                       "threads",    "shape",      "channel_order",  "float_range",
                                       "background", "max_pixels", "max_jpeg_scans", "max_memory",
                                       "max_nesting"};

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  std::vector<std::string_view> command_flags;
  int (*run)(Arguments, const Options&);
};

std::vector<Command> ListCommands() {
  return {
      {"run",
       "MODEL INPUT... --out DIR",
       "runs a graph and writes a .npy file for each output",
       {"out", "preview"},
       RunModel},
      {"explain", "MODEL", "reports each node's backend, and the reason", {"format"}, ExplainModel},
      {"bench",
       "MODEL [INPUT...]",
       "times a graph, a preload file, or with --op one op",
       {"format", "op", "dtype", "with"},
       RunBenchmark},
      {"ops",
       "[OP...]",
       "lists the ops and the chip's limits; checks an --op_info file",
       {"format"},
       PrintOps},
      {"preload",
       "FILE",
       "checks and compiles a Vision SDK preload file",
       {"format"},
       CheckPreloadFile},
      {"selftest",
       "[OP...]",
       "compares DVPP with the host on this machine's device",
       {},
       RunSelftest},
  };
}

std::vector<gflags::CommandLineFlagInfo> ListProgramFlags() {
  std::vector<gflags::CommandLineFlagInfo> flags;
  gflags::GetAllFlags(&flags);
  std::erase_if(flags, [](const auto& flag) { return !flag.filename.contains("tools/cli/"); });
  return flags;
}

std::string FormatUsage() {
  std::vector<std::vector<std::string>> commands;
  for (const Command& command : ListCommands()) {
    commands.push_back(
        {StrFormat("  dvpp {} {}", command.name, command.usage), std::string(command.summary)});
  }
  std::vector<std::vector<std::string>> flags;
  for (const auto& flag : ListProgramFlags())
    flags.push_back({"  --" + flag.name, flag.description});
  return StrFormat(
      "Usage:\n{}\nINPUT is an image, a directory of images, a .npy file, or "
      "NAME=FILE.\n\nFlags:\n{}",
      FormatTable(commands), FormatTable(flags));
}

Options CollectPluginOptions(const Command& command) {
  Options options;
  for (const auto& flag : ListProgramFlags()) {
    if (flag.is_default) continue;
    if (std::ranges::contains(kPluginOptions, flag.name)) {
      options[flag.name] = flag.current_value;
    } else if (!std::ranges::contains(command.command_flags, flag.name)) {
      ThrowError("{} does not take --{}", command.name, flag.name);
    }
  }
  return options;
}

int DispatchCommand(Arguments arguments) {
  if (FLAGS_version) {
    WriteStdout("dvpp " DVPP_VERSION "\n");
    return 0;
  }
  if (FLAGS_help || arguments.empty() || arguments[0] == "help") {
    WriteStdout(FormatUsage());
    return FLAGS_help || !arguments.empty() ? 0 : 1;
  }
  const std::vector<Command> commands = ListCommands();
  const auto command = std::ranges::find(commands, arguments[0], &Command::name);
  if (command == commands.end()) {
    ThrowError("there is no command '{}'; expected one of {}", arguments[0],
               Join(commands, std::mem_fn(&Command::name)));
  }
  return command->run(arguments.subspan(1), CollectPluginOptions(*command));
}

}  // namespace

std::string GetOutputFormat(std::initializer_list<std::string_view> allowed_formats) {
  std::string format = ToLowerCase(Trim(FLAGS_format));
  if (!std::ranges::contains(allowed_formats, format)) {
    ThrowError("--format is '{}', needs one of {}", FLAGS_format, Join(allowed_formats));
  }
  return format;
}

void WriteStdout(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    ThrowError(ErrorCode::kIo, "cannot write to standard output: the write of {} bytes failed",
               text.size());
  }
}

void ReportError(std::string_view message) {
  fmt::print(stderr, "dvpp: {}\n", ToPrintable(message));
}

}  // namespace dvpp::cli

int main(int argc, char** argv) {
  gflags::ParseCommandLineNonHelpFlags(&argc, &argv, /*remove_flags=*/true);
  // OpenCV's log would duplicate the errors that the command reports.
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  try {
    return dvpp::cli::DispatchCommand(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    dvpp::cli::ReportError(error.what());
    return 1;
  }
}
