#include "tools/cli/commands.h"

namespace dvpp::cli {

int ExplainModel(Arguments arguments, const Options& options) {
  if (arguments.size() != 1)
    ThrowError("explain got {} arguments, needs one MODEL", arguments.size());
  const std::string name = GetOutputFormat({"text", "json", "dot"});
  const DvppFormat format =
      name == "text" ? DVPP_FORMAT_TEXT : (name == "json" ? DVPP_FORMAT_JSON : DVPP_FORMAT_DOT);
  WriteStdout(CreateEngine(options).CheckGraph(GetPlugin().ImportFile(arguments[0]), format));
  return 0;
}

}  // namespace dvpp::cli
