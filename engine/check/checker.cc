#include "engine/check/checker.h"

#include <algorithm>

#include "engine/ops/paddings.h"

namespace dvpp {
namespace {

class OpChecker {
 public:
  OpChecker(const OpMatch& match, const OpInfo& info, bool uses_ge_kernels)
      : match_(match), node_(match.node), info_(info), uses_ge_kernels_(uses_ge_kernels) {
    if (const std::optional<TensorDesc>& first_input = match.inputs[0])
      input_layout_ = node_.ResolveLayout(*first_input);
  }

  CheckResult Run() && {
    CheckPorts("input", match_.inputs, node_.def->inputs, info_.inputs);
    CheckPorts("output", match_.outputs, node_.def->outputs, info_.outputs);
    for (const AttrInfo& attribute : info_.attributes) {
      const Attribute* value = node_.Find(attribute.name);
      if (value == nullptr) {
        MarkUnsupported(StrFormat("the op-info file needs an attribute {}, which {} does not have",
                                  attribute.name, node_.op));
      } else if (!attribute.Allows(*value)) {
        MarkUnsupported(StrFormat("{} is {}, needs {}", attribute.name, ToString(*value),
                                  attribute.allowed.text));
      }
    }
    if (input_layout_ && node_.op == "Crop") CheckCropAxis(*input_layout_);
    if (input_layout_ && node_.op == "PadV3D") CheckPaddings(*input_layout_);
    if (!match_.dependency_reason.empty()) MarkInputDependent(match_.dependency_reason);
    return std::move(result_);
  }

 private:
  // The first reason is kept, and kUnsupported overrides kDepends.
  void MarkUnsupported(std::string reason) {
    if (result_.verdict == Verdict::kUnsupported) return;
    result_ = {.verdict = Verdict::kUnsupported, .reason = std::move(reason)};
  }

  void MarkInputDependent(std::string reason) {
    if (result_.verdict != Verdict::kSupported) return;
    result_ = {.verdict = Verdict::kDepends, .reason = std::move(reason)};
  }

  // The schema cannot express these two rules, which Huawei's checker applies too.
  void CheckCropAxis(Layout layout) {
    const int64_t axis = std::get<int64_t>(*node_.Find("axis"));
    const auto height_axis = static_cast<int64_t>(GetImageAxes(layout, 4).height);
    if (axis != height_axis)
      MarkUnsupported(StrFormat("axis is {}, needs {} for {}", axis, height_axis, GetName(layout)));
  }

  void CheckPaddings(Layout layout) {
    const Attribute& paddings = *node_.Find("paddings");
    const auto pads_only_spatial_axes = [&](const Pad::Axis& axis) {
      return GetImageAxes(layout, 4).IsSpatial(axis.axis) ||
             (axis.before.Is(0) && axis.after.Is(0));
    };
    if (std::get<IntLists>(paddings).size() != 4 ||
        !std::ranges::all_of(ReadPaddings(node_, 4), pads_only_spatial_axes)) {
      MarkUnsupported(
          StrFormat("paddings is {}, needs 4x2 with zeros for N and C", ToString(paddings)));
    }
  }

  void CheckPorts(std::string_view direction, const OpMatch::PortDescs& descs,
                  const std::vector<Port>& ports, const std::vector<PortInfo>& infos) {
    if (infos.size() > descs.size())
      MarkUnsupported(StrFormat("it has {} {}s, needs {}", descs.size(), direction, infos.size()));
    for (size_t i = 0; i < descs.size(); ++i) {
      const std::optional<TensorDesc>& desc = descs[i];
      const Port& port = ports[GetPortIndex(ports, i, descs.size())];
      if (!desc && uses_ge_kernels_ && i < infos.size())
        MarkUnsupported(
            StrFormat("it lacks the {} {}, which GE's kernel needs", direction, port.name));
      if (!desc) continue;
      if (i < infos.size()) {
        CheckPort(port, infos[i], *desc);
      } else {
        MarkUnsupported(StrFormat("it has the {} {}, which the op-info file does not list",
                                  direction, port.name));
      }
    }
  }

  void CheckPort(const Port& port, const PortInfo& info, const TensorDesc& desc) {
    if (port.kind == Port::Kind::kFile && info.accepts_string) return;
    if (desc.dtype == DType::kUnknown) {
      MarkInputDependent(StrFormat("the type of {} is not known before a run", port.name));
    } else if (!std::ranges::contains(info.types.values, desc.dtype)) {
      MarkUnsupported(
          StrFormat("{} is {}, needs {}", port.name, GetName(desc.dtype), info.types.text));
    }
    if (desc.layout != Layout::kUndeclared) CheckLayout(port, info, desc.layout);
    if (port.kind == Port::Kind::kImage) CheckImage(port, info, desc);
  }

  void CheckLayout(const Port& port, const PortInfo& info, Layout layout) {
    if (info.layouts.text.empty() || std::ranges::contains(info.layouts.values, layout)) return;
    MarkUnsupported(StrFormat("{} is {}, needs {}", port.name, GetName(layout), info.layouts.text));
  }

  // An output has the input's layout, unless it declares another.
  std::optional<Layout> ResolvePortLayout(const TensorDesc& desc) const {
    if (IsImageLayout(desc.layout)) return desc.layout;
    const Attribute* output_format = node_.Find("dst_img_format");
    if (output_format != nullptr)
      return std::get<std::string>(*output_format) == "CHW" ? Layout::kNchw : Layout::kNhwc;
    return input_layout_ ? input_layout_ : node_.ResolveLayout(desc);
  }

  void CheckImage(const Port& port, const PortInfo& info, const TensorDesc& desc) {
    if (!desc.has_rank)
      return MarkInputDependent(StrFormat("the shape of {} is not known before a run", port.name));
    if (desc.rank() != 3 && desc.rank() != 4) {
      return MarkUnsupported(StrFormat("{} has rank {}, needs 3 or 4", port.name, desc.rank()));
    }
    const std::optional<Layout> layout = ResolvePortLayout(desc);
    if (!layout) {
      const std::string reason =
          StrFormat("{} has shape {}, needs 1 or 3 channels before or after the height and width",
                    port.name, ToString(desc.dims));
      return std::ranges::all_of(desc.dims, &Dim::is_static) ? MarkUnsupported(reason)
                                                             : MarkInputDependent(reason);
    }
    if (desc.layout == Layout::kUndeclared) CheckLayout(port, info, *layout);

    const ImageAxes axes = GetImageAxes(*layout, desc.rank());
    const std::string name = IsImageLayout(desc.layout)
                                 ? std::string(port.name)
                                 : StrFormat("{} (read as {})", port.name, GetName(*layout));
    if (uses_ge_kernels_ && desc.rank() == 4) CheckSize(name, "batch size", desc.dims[0], 1);
    const Dim& channels = desc.dims[axes.channel];
    const bool has_allowed_alpha = node_.op == "ConvertColor" && channels.Is(4);
    if (!channels.Is(1) && !channels.Is(3) && !has_allowed_alpha) {
      const std::string reason =
          StrFormat("{} has {} channels, needs 1 or 3", name, ToString(channels));
      channels.Contains(1) || channels.Contains(3) ? MarkInputDependent(reason)
                                                   : MarkUnsupported(reason);
    }
    CheckSize(name, "width", desc.dims[axes.width], info_.width);
    CheckSize(name, "height", desc.dims[axes.height], info_.height);
  }

  void CheckSize(std::string_view name, std::string_view axis_name, const Dim& size,
                 const Dim& bounds) {
    if (size.min >= bounds.min && size.max <= bounds.max) return;
    const std::string reason =
        StrFormat("{} has {} {}, needs {}", name, axis_name, ToString(size), FormatRange(bounds));
    HasOverlap(size, bounds) ? MarkInputDependent(reason) : MarkUnsupported(reason);
  }

  const OpMatch& match_;
  const Node& node_;
  const OpInfo& info_;
  bool uses_ge_kernels_;
  std::optional<Layout> input_layout_;  // The layout of the first input.
  CheckResult result_;
};

}  // namespace

CheckResult CheckOp(const Chip& chip, const OpMatch& match) {
  const Node& node = match.node;
  const auto make_unsupported_result = [](std::string reason) {
    return CheckResult{.verdict = Verdict::kUnsupported, .reason = std::move(reason)};
  };
  if (node.def == nullptr) return make_unsupported_result(node.declined);
  if (chip.ops.empty())
    return make_unsupported_result(StrFormat("{} has no DVPP image kernels", chip.name));
  const auto op_entry = chip.ops.find(node.op);
  if (op_entry == chip.ops.end())
    return make_unsupported_result(StrFormat("DVPP has no kernel for {}", node.op));
  return OpChecker(match, op_entry->second, chip.uses_ge_kernels).Run();
}

}  // namespace dvpp
