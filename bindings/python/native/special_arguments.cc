#include "stream_executor/bindings/python/native/special_arguments.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "absl/strings/str_join.h"
#include "stream_executor/bindings/python/native/kernels.h"

namespace stream_executor::inline v1::python {
namespace {

template <typename Enum, typename Choices>
Enum Chosen(std::string_view what, const Choices& choices,
            const typename Choices::value_type& given) {
  const auto found = std::ranges::find(choices, given);
  if (found == choices.end())
    Raise("ArgumentError", "a tensor map's ", what, " is one of ",
          absl::StrJoin(choices, ", "), ", not ", given);
  return static_cast<Enum>(found - choices.begin());
}

template <typename Sizes>
Sizes InnermostFirst(nb::handle given) {
  Sizes sizes;
  for (const uint64_t size : ShapeFrom(given)) {
    if (size > std::numeric_limits<typename Sizes::value_type>::max())
      Raise("RangeError", "a tensor map can't have a size of ", size);
    sizes.push_back(size);
  }
  std::ranges::reverse(sizes);
  return sizes;
}

TensorMapObject NewTensorMap(nb::object memory, nb::handle dtype,
                             nb::handle shape, nb::handle box,
                             nb::handle stride_bytes, nb::handle swizzle,
                             nb::handle promotion, bool nan_outside) {
  using Layout = TensorLayout;
  return {std::move(memory),
          {.type = Chosen<TensorType>("dtype", internal::kTensorTypeNames,
                                      DType::Of(dtype).name),
           .shape = InnermostFirst<decltype(Layout::shape)>(shape),
           .stride_bytes =
               InnermostFirst<decltype(Layout::stride_bytes)>(stride_bytes),
           .box = InnermostFirst<decltype(Layout::box)>(box),
           .swizzle =
               Chosen<TensorSwizzle>("swizzle", internal::kTensorSwizzleBytes,
                                     SizeFrom(swizzle, "swizzle")),
           .promotion = Chosen<TensorPromotion>(
               "promotion", internal::kTensorPromotionBytes,
               SizeFrom(promotion, "promotion")),
           .nan_outside = nan_outside}};
}

MultipleObject NewMultiple(nb::handle given, nb::object argument) {
  const uint64_t divisor = SizeFrom(given, "a divisor");
  if (!std::has_single_bit(divisor) || divisor > UINT32_MAX)
    Raise("ArgumentError", "a divisor is a power of two below 2**32, not ",
          divisor);
  if (nb::isinstance<MultipleObject>(argument))
    Raise("ArgumentTypeError", "the argument has a divisor already");
  return {static_cast<uint32_t>(divisor), std::move(argument)};
}

}  // namespace

void DefineSpecialArguments(nb::module_& module) {
  nb::class_<TensorMapObject>(module, "TensorMap", nb::is_final(),
                              "A kernel's argument, from tensor_map.")
      .def("__repr__", [](const TensorMapObject& map) {
        return absl::StrCat("<streamexec.TensorMap of ",
                            nb::repr(map.memory).c_str(), ">");
      });
  nb::class_<MultipleObject>(module, "Multiple", nb::is_final(),
                             "A kernel's argument, from multiple_of.")
      .def("__repr__", [](const MultipleObject& m) {
        return absl::StrCat("streamexec.multiple_of(", m.divisor, ", ",
                            nb::repr(m.argument).c_str(), ")");
      });
  module.def("tensor_map", NewTensorMap, "memory"_a, nb::kw_only(), "dtype"_a,
             "shape"_a, "box"_a, "stride_bytes"_a = nb::tuple(),
             "swizzle"_a = 0, "promotion"_a = 0, "nan_outside"_a = false,
             "A CUtensorMap of the memory, as an argument of a launch on CUDA."
             "\n\n"
             "`shape` and `box` count elements, with the outermost dimension "
             "first. `stride_bytes` leaves out the\n"
             "innermost one. `swizzle` and `promotion` count bytes.");
  module.def("multiple_of", NewMultiple, "divisor"_a, "argument"_a,
             "For Builder.launch: the argument, whose address or integer each "
             "run checks to be such a multiple.");
}

}  // namespace stream_executor::inline v1::python
