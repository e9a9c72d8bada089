#include "stream_executor/runtime/scalar.h"

#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/runtime/internal/limits.h"

namespace stream_executor::inline v1 {
namespace {

using Type = ScalarValue::Type;

bool IsInteger(Type type) {
  return type == Type::kSigned || type == Type::kUnsigned;
}

// A long double holds every number of every type exactly.
long double NumberOf(const ScalarValue& value) {
  if (value.type() == Type::kFloat) {
    return value.size() == sizeof(float) ? *value.As<float>()
                                         : *value.As<double>();
  }
  const uint64_t bits = *static_cast<const uint64_t*>(value.data());
  if (value.type() == Type::kUnsigned) return bits;
  const size_t unused = 64 - 8 * value.size();
  return static_cast<int64_t>(bits << unused) >> unused;
}

std::string TypeName(const ScalarValue& value) {
  if (value.type() == Type::kBytes) return absl::StrCat(value.size(), " bytes");
  const char* letter = value.type() == Type::kFloat    ? "f"
                       : value.type() == Type::kSigned ? "i"
                                                       : "u";
  return absl::StrCat(letter, 8 * value.size());
}

bool Holds(const ScalarValue& integer, long double number) {
  const uint64_t highest = UINT64_MAX >> (64 - 8 * integer.size());
  if (integer.type() == Type::kUnsigned)
    return number >= 0 && number <= highest;
  const long double limit = highest / 2;  // NOLINT(bugprone-integer-division)
  return number >= -limit - 1 && number <= limit;
}

}  // namespace

ScalarValue::ScalarValue(Type type, const void* bytes, size_t size)
    : words_((size + sizeof(uint64_t) - 1) / sizeof(uint64_t)),
      size_(size),
      type_(type) {
  if (size != 0) std::memcpy(words_.data(), bytes, size);
}

std::string ScalarValue::ToString() const {
  if (type_ == Type::kBytes) {
    return "hex " + absl::BytesToHexString(std::string_view(
                        static_cast<const char*>(data()), size_));
  }
  const long double number = NumberOf(*this);
  const std::string name = TypeName(*this);
  if (type_ == Type::kFloat)
    return absl::StrCat(name, " ", static_cast<double>(number));
  if (number < 0) return absl::StrCat(name, " ", static_cast<int64_t>(number));
  return absl::StrCat(name, " ", words_[0]);
}

absl::StatusOr<uint64_t> ScalarValue::AsSize() const {
  const bool negative =
      type_ == Type::kSigned && (words_[0] >> (8 * size_ - 1)) != 0;
  if (IsInteger(type_) && !negative) return words_[0];
  return absl::InvalidArgumentError(absl::StrCat(
      "a size or offset must be an integer of 0 or more, not ", ToString()));
}

absl::Status ScalarValue::ConvertFrom(const ScalarValue& other) {
  if (size_ == other.size_ && (type_ == other.type_ || type_ == Type::kBytes)) {
    words_ = other.words_;
    return absl::OkStatus();
  }
  if (type_ == Type::kFloat && other.type_ != Type::kBytes) {
    const long double number = NumberOf(other);
    *this = size_ == sizeof(float) ? ScalarValue(static_cast<float>(number))
                                   : ScalarValue(static_cast<double>(number));
    return absl::OkStatus();
  }
  if (IsInteger(type_) && IsInteger(other.type_)) {
    if (const long double number = NumberOf(other); Holds(*this, number)) {
      const uint64_t bits =
          number < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number))
                     : other.words_[0];
      words_[0] = bits & (UINT64_MAX >> (64 - 8 * size_));
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat(other.ToString(), " doesn't fit in ", TypeName(*this)));
}

RunScalars& RunScalars::Set(Scalar scalar, const ScalarValue& value) {
  if (scalar.index >= internal::kMaxDeclarations) {
    has_undeclared_binding_ = true;
  } else if (scalar.index < values_.size()) {
    values_[scalar.index] = value;
  } else {
    ScalarValue copy = value;  // It may lie in `values_`.
    values_.resize(scalar.index + 1);
    values_.back() = std::move(copy);
  }
  return *this;
}

}  // namespace stream_executor::inline v1
