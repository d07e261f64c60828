#include "kernels/base/error.h"

#include <fmt/format.h>

namespace dvpp {

std::string FormatArgs(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

}  // namespace dvpp
