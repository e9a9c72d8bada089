#include "stream_executor/runtime/plans/internal/tensor_layouts.h"

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/plans/internal/numbers.h"
#include "stream_executor/runtime/plans/internal/sections.h"
#include "stream_executor/runtime/tensor_map.h"

namespace stream_executor::inline v1::plans {
namespace {

template <typename Enum, typename Choices, typename Given>
absl::Status ChooseFrom(const Choices& choices, JsonValue place,
                        const absl::StatusOr<Given>& given, Enum& chosen) {
  SE_RETURN_IF_ERROR(given.status());
  const auto found = std::ranges::find(choices, *given);
  if (found == choices.end())
    return place.Error(
        absl::StrCat("expected one of ", absl::StrJoin(choices, ", ")));
  chosen = static_cast<Enum>(found - choices.begin());
  return absl::OkStatus();
}

template <typename Sizes>
absl::Status ReadReversed(JsonValue argument, std::string_view key,
                          Sizes& sizes) {
  SE_ASSIGN_OR_RETURN(const JsonValue list, argument.Get(key));
  SE_ASSIGN_OR_RETURN(const std::vector<JsonValue> values, list.AsArray(5));
  for (const JsonValue value : values) {
    SE_ASSIGN_OR_RETURN(const uint64_t size, ReadSize(value));
    if (size > std::numeric_limits<typename Sizes::value_type>::max())
      return value.Error("the size is too large");
    sizes.insert(sizes.begin(), size);
  }
  return absl::OkStatus();
}

std::vector<uint64_t> Reversed(const auto& sizes) {
  return {sizes.rbegin(), sizes.rend()};
}

}  // namespace

absl::StatusOr<TensorLayout> ReadTensorLayout(JsonValue argument) {
  SE_RETURN_IF_ERROR(
      argument.CheckKeys({"tensor_map", "dtype", "shape", "stride_bytes", "box",
                          "swizzle", "promotion", "nan_outside"}));
  TensorLayout layout;
  SE_ASSIGN_OR_RETURN(const JsonValue dtype, argument.Get("dtype"));
  SE_RETURN_IF_ERROR(ChooseFrom(internal::kTensorTypeNames, dtype,
                                dtype.AsString(), layout.type));
  SE_RETURN_IF_ERROR(ReadReversed(argument, "shape", layout.shape));
  SE_RETURN_IF_ERROR(ReadReversed(argument, "box", layout.box));
  if (argument.Find("stride_bytes"))
    SE_RETURN_IF_ERROR(
        ReadReversed(argument, "stride_bytes", layout.stride_bytes));
  if (const auto bytes = argument.Find("swizzle"))
    SE_RETURN_IF_ERROR(ChooseFrom(internal::kTensorSwizzleBytes, *bytes,
                                  ReadSize(*bytes), layout.swizzle));
  if (const auto bytes = argument.Find("promotion"))
    SE_RETURN_IF_ERROR(ChooseFrom(internal::kTensorPromotionBytes, *bytes,
                                  ReadSize(*bytes), layout.promotion));
  if (const auto nan = argument.Find("nan_outside")) {
    SE_ASSIGN_OR_RETURN(layout.nan_outside, nan->AsBool());
  }
  return layout;
}

absl::Status WriteTensorLayout(const TensorLayout& layout,
                               internal::Json& argument) {
  const auto type = static_cast<size_t>(layout.type);
  const auto swizzle = static_cast<size_t>(layout.swizzle);
  const auto promotion = static_cast<size_t>(layout.promotion);
  if (type >= internal::kTensorTypeNames.size() ||
      swizzle >= internal::kTensorSwizzleBytes.size() ||
      promotion >= internal::kTensorPromotionBytes.size())
    return absl::InvalidArgumentError(
        "a tensor map has an unknown type, swizzle or promotion");
  argument.Set("dtype", internal::kTensorTypeNames[type]);
  argument.Set("shape", Reversed(layout.shape));
  if (!layout.stride_bytes.empty())
    argument.Set("stride_bytes", Reversed(layout.stride_bytes));
  argument.Set("box", Reversed(layout.box));
  if (swizzle != 0)
    argument.Set("swizzle", internal::kTensorSwizzleBytes[swizzle]);
  if (promotion != 0)
    argument.Set("promotion", internal::kTensorPromotionBytes[promotion]);
  if (layout.nan_outside) argument.Set("nan_outside", true);
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1::plans
