#include "engine/recipe/sizes.h"

namespace dvpp::recipe {
namespace {

ValueRef ComputeArea(const ValueRef& size) { return size.Gather({0}) * size.Gather({1}); }

}  // namespace

ValueRef ScaleShortestEdge(const ValueRef& size, double shortest_edge) {
  const ValueRef short_edge = ReduceMin(size);
  return Floor(size * shortest_edge / short_edge);
}

ValueRef ScaleShortestEdgeWithLimit(const ValueRef& size, double shortest_edge,
                                    double longest_edge) {
  const ValueRef short_edge = ReduceMin(size);
  const ValueRef long_edge = ReduceMax(size);
  const ValueRef limited_edge = short_edge * longest_edge / long_edge;
  const ValueRef exact_edge = SelectIfPositive(
      long_edge / short_edge * shortest_edge - longest_edge, limited_edge, shortest_edge);
  const ValueRef rounded_size = Round(exact_edge);
  const ValueRef truncated_size = Floor(exact_edge * size / short_edge);
  const ValueRef resized_size = SelectIfPositive(size - short_edge, truncated_size, rounded_size);
  const ValueRef difference = rounded_size - short_edge;
  return SelectIfPositive(difference * difference, resized_size, size);
}

ValueRef ScaleLongestEdge(const ValueRef& size, double longest_edge) {
  return Floor(size * (longest_edge / ReduceMax(size)) + 0.5);
}

ValueRef ScaleToFit(const ValueRef& size, const ValueRef& target, bool covers_target) {
  return Round(size / (covers_target ? ReduceMin : ReduceMax)(size / target));
}

ValueRef ScaleInside(const ValueRef& size, const ValueRef& target, bool allows_upscaling) {
  const ValueRef scale = ReduceMin(target / size);
  return size * (allows_upscaling ? scale : Min(scale, 1.0));
}

ValueRef ScaleToMultiple(const ValueRef& size, const ValueRef& target, bool keeps_aspect_ratio,
                         double multiple) {
  ValueRef scales = target / size;
  if (keeps_aspect_ratio) {
    const ValueRef difference = 1 - scales;
    const ValueRef distance = Max(difference, difference.ApplyOp("Neg"));
    scales = SelectIfPositive(distance.Gather({0}) - distance.Gather({1}), scales.Gather({1}),
                              scales.Gather({0}));
  }
  return Max(Round(scales * size / multiple), 1.0) * multiple;
}

ValueRef ScaleToArea(const ValueRef& size, double min_area, double max_area, double multiple) {
  const ValueRef rounded_size = Round(size / multiple) * multiple;
  const ValueRef rounded_area = ComputeArea(rounded_size);
  const ValueRef excess = rounded_area - max_area;
  const ValueRef area = ComputeArea(size);
  const ValueRef scale = SelectIfPositive(excess, area / max_area, min_area / area).ApplyOp("Sqrt");
  const ValueRef downscaled_size = Max(Floor(size / scale / multiple), 1.0) * multiple;
  const ValueRef upscaled_size = Ceil(size * scale / multiple) * multiple;
  return SelectIfPositive(excess, downscaled_size,
                          SelectIfPositive(min_area - rounded_area, upscaled_size, rounded_size));
}

}  // namespace dvpp::recipe
