#include "stream_executor/runtime/plans/internal/array.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "stream_executor/platform/base/suggestions.h"

namespace stream_executor::inline v1::plans {

static_assert(std::endian::native == std::endian::little);

absl::Span<const DType> AllDTypes() {
  using enum DType::Kind;
  static constexpr DType kAll[] = {
      {"float32", "f4", kFloat, 4, 23},
      {"float64", "f8", kFloat, 8, 52},
      {"float16", "f2", kFloat, 2, 10},
      kBfloat16,
      {"int32", "i4", kSigned, 4},
      {"int64", "i8", kSigned, 8},
      {"int16", "i2", kSigned, 2},
      {"int8", "i1", kSigned, 1},
      {"uint32", "u4", kUnsigned, 4},
      {"uint64", "u8", kUnsigned, 8},
      {"uint16", "u2", kUnsigned, 2},
      kUint8,
      {"bool", "b1", kBool, 1},
      {"complex64", "c8", kComplex, 8, 23},
      {"complex128", "c16", kComplex, 16, 52},
  };
  return kAll;
}

absl::StatusOr<DType> FindDType(std::string_view name) {
  std::vector<std::string_view> names;
  for (const DType& dtype : AllDTypes()) {
    if (dtype.name == name) return dtype;
    names.push_back(dtype.name);
  }
  if (name.starts_with("float8")) {
    return absl::InvalidArgumentError(
        absl::StrCat("a plan can't hold the dtype '", name,
                     "', since plans have no 8-bit floats; declare the buffer "
                     "as uint8, which keeps the bits"));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "no dtype is named '", name, "'", internal::SuggestNames(name, names)));
}

absl::StatusOr<uint64_t> ArrayType::ByteSize() const {
  if (std::ranges::count(shape, 0) != 0) return 0;
  int64_t size = dtype.size;
  for (const uint64_t length : shape) {
    if (__builtin_mul_overflow(size, length, &size)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the size of ", ToString(), " overflows"));
    }
  }
  return size;
}

std::string ArrayType::ToString() const {
  return absl::StrCat(dtype.name, "[", absl::StrJoin(shape, ", "), "]");
}

std::vector<uint64_t> ArrayType::Subscripts(uint64_t flat) const {
  std::vector<uint64_t> subscripts(shape.size());
  for (size_t i = shape.size(); i-- > 0 && shape[i] != 0;) {
    subscripts[i] = flat % shape[i];
    flat /= shape[i];
  }
  return subscripts;
}

}  // namespace stream_executor::inline v1::plans
