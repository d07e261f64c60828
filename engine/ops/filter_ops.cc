// Convolutions and per-pixel matrix multiplications.

#include <algorithm>
#include <cmath>

#include "engine/ops/image.h"
#include "engine/ops/op_table.h"

namespace dvpp {
namespace {

void LowerGaussianBlur(LoweringContext& op) {
  constexpr int64_t kMaxSize = 1023;
  const ImageInput image(op);
  const auto& size = op.GetAttribute<Ints>("kernel_size");
  const auto& sigma = op.GetAttribute<Reals>("sigma");
  if (size.size() != 2 ||
      !std::ranges::all_of(size, [](int64_t n) { return n % 2 == 1 && n <= kMaxSize; })) {
    ThrowError("kernel_size is {}, needs two odd numbers in 1..{}", ToString(size), kMaxSize);
  }
  if (sigma.size() != 2 ||
      !std::ranges::all_of(sigma, [](double s) { return s > 0 && std::isnormal(s * s); })) {
    ThrowError("sigma is {}, needs two positive numbers", ToString(sigma));
  }
  const Blur step{.layout = image.layout,
                  .size = {size[0], size[1]},
                  .sigma = {sigma[0], sigma[1]},
                  .border = ReadPaddingMode(op)};
  image.SetOutput(op, EmitOnPixels(op, step, image));
}

void LowerCorrelation(LoweringContext& op) {
  const TensorDesc x = op.GetDesc(op.GetInput("x"));
  const TensorDesc filter = op.GetDesc(op.x());
  if (x.rank() != 4 || filter.rank() != 4 || x.dtype != filter.dtype ||
      (!IsFloat(x.dtype) && x.dtype != DType::kInt8)) {
    ThrowError("filter is {} and x is {}, need rank 4 and both int8 or one float type",
               ToString(filter), ToString(x));
  }
  const Layout layout = IsImageLayout(x.layout)
                            ? x.layout
                            : (IsImageLayout(filter.layout) ? filter.layout : Layout::kNchw);
  const Dim& channels = x.dims[GetImageAxes(layout, 4).channel];
  const int64_t groups = op.GetAttribute<int64_t>("groups");
  if (groups != 1 && !channels.Contains(groups))
    ThrowError("groups is {}, needs 1 or the channel count, {}", groups, ToString(channels));
  const DType compute_dtype = IsFloat(x.dtype) ? DType::kFloat32 : x.dtype;
  const ValueId planes = ChangeLayout(op, op.GetInput("x"), layout, Layout::kNchw);
  const ValueId weights =
      filter.layout == Layout::kHwcn
          ? op.Emit(Permute{{3, 2, 0, 1}}, {op.x()})
          : ChangeLayout(op, op.x(), IsImageLayout(filter.layout) ? filter.layout : layout,
                         Layout::kNchw);
  const ValueId y = op.Emit(Correlate{groups == 1}, {ConvertTo(op, planes, compute_dtype),
                                                     ConvertTo(op, weights, compute_dtype)});
  op.SetOutput(
      ChangeLayout(op, IsFloat(x.dtype) ? ConvertTo(op, y, x.dtype) : y, Layout::kNchw, layout));
}

// If `x` is a cast from uint8, this reads the uint8 source instead.
ValueId EmitChannelMatMul(LoweringContext& op, ValueId x, size_t axis, ValueId matrix) {
  const DType dtype = op.GetDType(x);
  const Instruction* producer = op.FindProducer(x);
  const bool is_cast_from_uint8 = producer != nullptr &&
                                  std::holds_alternative<Convert>(producer->step) &&
                                  op.GetDType(producer->operands[0]) == DType::kUint8;
  const ValueId pixels =
      is_cast_from_uint8 ? producer->operands[0] : ConvertTo(op, x, DType::kFloat32);
  return ConvertTo(
      op, op.Emit(ChannelMatMul{axis}, {pixels, ConvertTo(op, matrix, DType::kFloat32)}), dtype);
}

ValueId PadForConv(LoweringContext& op, ValueId x, const Dims& weights) {
  const auto& pads = op.GetAttribute<Ints>("pads");
  const auto& auto_pad = op.GetAttribute<std::string>("auto_pad");
  if (pads.size() != 4 || std::ranges::min(pads) < 0)
    ThrowError("pads is {}, needs four sizes", ToString(pads));
  Pad step;
  for (const size_t axis : {2, 3}) {
    Pad::Axis padding{.axis = axis};
    const int64_t total_padding = weights[axis].min - 1;
    if (auto_pad == "NOTSET") {
      padding = {.axis = axis, .before = pads[axis - 2], .after = pads[axis]};
    } else if (auto_pad != "VALID") {
      padding.before = (total_padding + (auto_pad == "SAME_LOWER" ? 1 : 0)) / 2;
      padding.after = total_padding - padding.before.min;
    }
    if (!(padding.before + padding.after).Is(0)) step.axes.push_back(padding);
  }
  return step.axes.empty() ? x : op.Emit(step, {x, op.AddScalar(op.GetDType(x), 0)});
}

void LowerConv(LoweringContext& op) {
  const DType dtype = op.GetDType(op.x());
  const ValueId weights = op.GetInput("weights");
  const Dims dims = op.GetDims(weights);
  if (!CountElements(dims).is_static()) throw DeferLowering();
  if (!IsFloat(dtype) || op.GetDType(weights) != dtype || op.GetDims(op.x()).size() != 4 ||
      dims.size() != 4) {
    ThrowError("x is {} and weights is {}, need rank 4 and one float type",
               ToString(op.GetDesc(op.x())), ToString(op.GetDesc(weights)));
  }
  const int64_t groups = op.GetAttribute<int64_t>("group");
  const ValueId x = PadForConv(op, op.x(), dims);
  ValueId y = 0;
  if (groups == 1 && dims[2].Is(1) && dims[3].Is(1)) {
    y = EmitChannelMatMul(
        op, x, 1, op.Emit(Permute{{1, 0}}, {op.Emit(Reshape{{dims[0], dims[1]}}, {weights})}));
  } else if (dims[0].Is(groups) && dims[1].Is(1)) {
    const ValueId filter = op.Emit(Reshape{{1, dims[0], dims[2], dims[3]}}, {weights});
    y = op.Emit(Correlate{.sums_channels = false},
                {ConvertTo(op, x, DType::kFloat32), ConvertTo(op, filter, DType::kFloat32)});
    y = ConvertTo(op, y, dtype);
  } else {
    ThrowError("weights is {} and group is {}, need a depthwise or a 1x1 filter", ToString(dims),
               groups);
  }
  if (const ValueId bias = op.GetInput("bias"); bias != LoweringContext::kAbsent)
    y = op.Emit(Elementwise{Arithmetic::kAdd}, {y, op.Emit(Reshape{{dims[0], 1, 1}}, {bias})});
  op.SetLayout(y, Layout::kNchw);
  op.SetOutput(y);
}

// In general, this is a sum of outer products over the short inner axis.
void LowerMatMul(LoweringContext& op) {
  const Dims a = op.GetDims(op.x());
  const Dims b = op.GetDims(op.GetInput("b"));
  const size_t row_axis = std::max<size_t>(b.size(), 2) - 2;
  const DType dtype = op.GetDType(op.x());
  if (a.empty() || b.empty() || !HasOverlap(a.back(), b[row_axis]) ||
      op.GetDType(op.GetInput("b")) != dtype)
    ThrowError("cannot multiply {} by {}: a and b need equal dtypes and inner sizes",
               ToString(op.GetDesc(op.x())), ToString(op.GetDesc(op.GetInput("b"))));
  const Dim inner_size = IntersectRanges(a.back(), b[row_axis]);
  if (!inner_size.is_static()) throw DeferLowering();
  if (inner_size.min < 1 || inner_size.min > kMaxChannels)
    ThrowError("the inner size is {}, needs 1..{}", inner_size.min, kMaxChannels);
  if (b.size() <= 2 && (dtype == DType::kFloat32 || dtype == DType::kFloat16)) {
    const ValueId matrix =
        op.Emit(Reshape{{inner_size, b.size() == 2 ? b[1] : 1}}, {op.GetInput("b")});
    const ValueId y = EmitChannelMatMul(op, op.x(), a.size() - 1, matrix);
    return op.SetOutput(b.size() == 2 ? y : op.Emit(Reshape{RemoveAxis(a, a.size() - 1)}, {y}));
  }
  const ValueId right_matrix =
      b.size() == 1 ? op.Emit(Reshape{{inner_size, 1}}, {op.GetInput("b")}) : op.GetInput("b");
  ValueId y = 0;
  for (int64_t k = 0; k < inner_size.min; ++k) {
    const ValueId term =
        op.Emit(Elementwise{Arithmetic::kMul},
                {EmitSlice(op, op.x(), {{.axis = a.size() - 1, .start = k, .count = 1}}),
                 EmitSlice(op, right_matrix, {{.axis = row_axis, .start = k, .count = 1}})});
    y = k == 0 ? term : op.Emit(Elementwise{Arithmetic::kAdd}, {y, term});
  }
  Dims dims = op.GetDims(y);
  if (a.size() == 1) dims = RemoveAxis(dims, dims.size() - 2);
  if (b.size() == 1) dims.pop_back();
  op.SetOutput(op.Emit(Reshape{dims}, {y}));
}

}  // namespace

std::vector<OpDef> ListFilterOps() {
  return {
      {.name = "GaussianBlur",
       .doc = "Blurs with a kernel_size of [width, height] and a sigma of [x, y].",
       .inputs = {Image("x")},
       .outputs = {Image("y")},
       .attributes = {Required<Ints>("kernel_size"), Required<Reals>("sigma"),
                      MakePaddingModeAttribute()},
       .lower = LowerGaussianBlur},
      {.name = "Correlation",
       .doc = "Cross-correlates each image with its own filter. With groups 1 the channels are "
              "summed.",
       .inputs = {Data("filter"), Data("x")},
       .outputs = {Data("y")},
       .attributes = {{"groups", int64_t{1}}},
       .lower = LowerCorrelation,
       .unconfirmed = "The filter is not flipped."},
      {.name = "Conv",
       .doc = "ONNX's Conv, depthwise as a blur or 1x1 as a color matrix.",
       .inputs = {Data("x"), Data("weights"), Data("bias").Optional()},
       .outputs = {Data("y")},
       .attributes = {{"group", int64_t{1}},
                      {"pads", Ints{0, 0, 0, 0}},
                      Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})},
       .lower = LowerConv},
      {.name = "MatMul",
       .doc = "ONNX's MatMul, with an inner size of at most 4.",
       .inputs = {Data("a"), Data("b")},
       .outputs = {Data("y")},
       .lower = LowerMatMul},
  };
}

}  // namespace dvpp
