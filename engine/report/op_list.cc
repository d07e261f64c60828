#include "engine/ops/op_table.h"
#include "engine/report/report.h"

namespace dvpp {
namespace {

proto::Op::Port::Kind ToProto(Port::Kind kind) {
  switch (kind) {
    case Port::Kind::kImage: return proto::Op::Port::IMAGE;
    case Port::Kind::kParameter: return proto::Op::Port::PARAMETER;
    case Port::Kind::kShape: return proto::Op::Port::SHAPE;
    case Port::Kind::kFile: return proto::Op::Port::FILE;
    case Port::Kind::kData: break;
  }
  return proto::Op::Port::DATA;
}

void WritePorts(const std::vector<Port>& ports, std::span<const PortInfo> infos,
                google::protobuf::RepeatedPtrField<proto::Op::Port>& messages) {
  for (size_t i = 0; i < ports.size(); ++i) {
    proto::Op::Port& message = *messages.Add();
    message.set_name(ports[i].name);
    message.set_optional(ports[i].optional);
    message.set_repeated(ports[i].repeated);
    message.set_kind(ToProto(ports[i].kind));
    if (i >= infos.size()) continue;
    for (const DType dtype : infos[i].types.values) {
      message.add_chip_types(static_cast<proto::DataType>(dtype));
    }
  }
}

}  // namespace

proto::OpList ListOps(const Engine& engine) {
  const Chip& chip = engine.chip;
  proto::OpList list;
  for (const BackendEntry& entry : engine.backends) list.add_backends(entry.backend->name());
  list.set_soc(chip.name);
  for (const auto& [name, info] : chip.ops) {
    if (FindOp(name) == nullptr)
      list.add_unknown_entries(StrFormat("{} (the nearest is {})", name, FindClosestOpName(name)));
  }
  for (const OpDef& def : GetAllOps()) {
    proto::Op& op = *list.add_ops();
    op.set_name(def.name);
    op.set_doc(def.doc);
    if (!def.unconfirmed.empty()) op.set_unconfirmed(def.unconfirmed);
    const auto op_entry = chip.ops.find(def.name);
    const OpInfo info = op_entry != chip.ops.end() ? op_entry->second : OpInfo();
    WritePorts(def.inputs, info.inputs, *op.mutable_inputs());
    WritePorts(def.outputs, info.outputs, *op.mutable_outputs());
    for (const AttrDef& attribute_def : def.attributes) {
      proto::Op::Attribute& attribute = *op.add_attributes();
      attribute.set_name(attribute_def.name);
      attribute.set_type(GetTypeName(attribute_def.value));
      if (!attribute_def.required) attribute.set_default_value(ToString(attribute_def.value));
      for (const std::string_view choice : attribute_def.choices) attribute.add_choices(choice);
    }
    if (op_entry == chip.ops.end()) continue;
    for (const std::string& line : info.DescribeConstraints()) op.add_chip_limits(line);
  }
  return list;
}

}  // namespace dvpp
