#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "kernels/base/text.h"
#include "proto/dvpp.pb.h"
#include "tools/cli/commands.h"
#include "tools/cli/single_op.h"

namespace dvpp::cli {
namespace {

std::string FormatSignature(const proto::Op& op) {
  const auto format_port = [](const proto::Op::Port& port) {
    return StrFormat("{}{}{}", port.name(), port.repeated() ? "..." : "",
                     port.optional() ? "?" : "");
  };
  return StrFormat("{}({}) -> {}", op.name(), Join(op.inputs(), format_port),
                   Join(op.outputs(), format_port));
}

// Returns lines that each start with `indent`.
std::string FormatDetails(const proto::Op& op, std::string_view soc, std::string_view indent) {
  const auto quote_if_empty = [](const std::string& word) { return word.empty() ? "\"\"" : word; };
  std::string text;
  for (const proto::Op::Attribute& attribute : op.attributes()) {
    text += StrFormat(
        "{}{}: {} ({})\n", indent, attribute.name(),
        attribute.choices().empty() ? attribute.type() : Join(attribute.choices(), quote_if_empty),
        attribute.has_default_value() ? "default " + quote_if_empty(attribute.default_value())
                                      : "required");
  }
  if (op.has_unconfirmed())
    text += StrFormat("{}Unconfirmed on hardware: {}\n", indent, op.unconfirmed());
  if (!op.chip_limits().empty()) text += StrFormat("{}Limits on {}:\n", indent, soc);
  for (const std::string& limit : op.chip_limits())
    text += StrFormat("  {}{}\n", indent, ToPrintable(limit));
  return text;
}

std::string ToText(const proto::OpList& op_list) {
  std::string text;
  for (const proto::Op& op : op_list.ops()) {
    text += StrFormat("{}{}\n  {}\n{}", text.empty() ? "" : "\n", FormatSignature(op), op.doc(),
                      FormatDetails(op, op_list.soc(), "  "));
  }
  return text;
}

std::string ToMarkdown(const proto::OpList& op_list) {
  std::string text =
      "# Ops\n\n"
      "`dvpp ops --format markdown` writes this page from the op table and the op-info file.\n\n"
      "Every op runs on the host. An op with limits has an op-info entry; [ascend.md](ascend.md) "
      "says which forms\n"
      "of it reach the device. `?` marks an optional input and `...` one or more. Any input may be "
      "a constant or\n"
      "come at run time. An image has rank 3 or 4, and its channels are RGB. White is 255 in uint8 "
      "and 1 in a\n"
      "float type. The bytes of a file are uint8 at rank 1.\n";
  for (const proto::Op& op : op_list.ops()) {
    const std::string details = FormatDetails(op, op_list.soc(), "- ");
    text += StrFormat("\n## {}\n\n`{}`\n\n{}\n{}{}", op.name(), FormatSignature(op), op.doc(),
                      details.empty() ? "" : "\n", details);
  }
  return text;
}

std::string ToJson(const proto::OpList& op_list) {
  std::string text;
  const google::protobuf::util::JsonPrintOptions print_options{.add_whitespace = true,
                                                               .preserve_proto_field_names = true};
  const absl::Status status =
      google::protobuf::util::MessageToJsonString(op_list, &text, print_options);
  if (!status.ok()) ThrowError("cannot write JSON: {}", status.message());
  return text;
}

}  // namespace

int PrintOps(Arguments arguments, const Options& options) {
  const std::string format = GetOutputFormat({"text", "json", "markdown"});
  auto op_list = ParseMessage<proto::OpList>(CreateEngine(options).ListOps());
  if (!arguments.empty()) {
    const auto all_ops = std::exchange(*op_list.mutable_ops(), {});
    for (const std::string& name : arguments) *op_list.add_ops() = FindOp(all_ops, name);
  }
  WriteStdout(format == "text" ? ToText(op_list)
                               : (format == "json" ? ToJson(op_list) : ToMarkdown(op_list)));
  for (const std::string& name : op_list.unknown_entries()) {
    ReportError(StrFormat("note: the op-info file has an entry for the unknown op {}", name));
  }
  return 0;
}

}  // namespace dvpp::cli
