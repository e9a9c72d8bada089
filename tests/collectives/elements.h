// Small whole numbers, which every ElementType holds exactly, as its bytes.

#ifndef STREAM_EXECUTOR_TESTS_COLLECTIVES_ELEMENTS_H_
#define STREAM_EXECUTOR_TESTS_COLLECTIVES_ELEMENTS_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "stream_executor/collectives/collective.h"

namespace stream_executor::inline v1::testing {

using Numbers = std::vector<double>;

struct Bfloat16 {
  Bfloat16() = default;
  explicit Bfloat16(double value)
      : bits(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16) {}
  explicit operator double() const {
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }

  uint16_t bits;
};

// Returns `visit(T())` for the type's T.
template <typename Visit>
auto WithType(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::kInt8:
      return visit(int8_t());
    case ElementType::kUint8:
      return visit(uint8_t());
    case ElementType::kInt32:
      return visit(int32_t());
    case ElementType::kUint32:
      return visit(uint32_t());
    case ElementType::kInt64:
      return visit(int64_t());
    case ElementType::kUint64:
      return visit(uint64_t());
    case ElementType::kFloat16:
      return visit(_Float16());
    case ElementType::kFloat32:
      return visit(float());
    case ElementType::kBfloat16:
      return visit(Bfloat16());
    default:
      return visit(double());
  }
}

inline std::string Encode(ElementType type, const Numbers& numbers) {
  return WithType(type, [&]<typename T>(T) {
    std::string bytes;
    for (const double number : numbers) {
      const auto element = static_cast<T>(number);
      bytes.append(reinterpret_cast<const char*>(&element), sizeof(T));
    }
    return bytes;
  });
}

inline Numbers Decode(ElementType type, std::string_view bytes) {
  return WithType(type, [&]<typename T>(T element) {
    Numbers numbers;
    for (size_t i = 0; i < bytes.size(); i += sizeof(T)) {
      std::memcpy(&element, &bytes[i], sizeof(T));
      numbers.push_back(static_cast<double>(element));
    }
    return numbers;
  });
}

inline Numbers Reduce(Reduction reduction, const std::vector<Numbers>& ranks) {
  Numbers result = ranks[0];
  for (size_t rank = 1; rank < ranks.size(); ++rank) {
    for (size_t i = 0; i < result.size(); ++i) {
      const double next = ranks[rank][i];
      if (reduction == Reduction::kSum) result[i] += next;
      if (reduction == Reduction::kProduct) result[i] *= next;
      if (reduction == Reduction::kMax && next > result[i]) result[i] = next;
      if (reduction == Reduction::kMin && next < result[i]) result[i] = next;
    }
  }
  return result;
}

}  // namespace stream_executor::inline v1::testing

#endif  // STREAM_EXECUTOR_TESTS_COLLECTIVES_ELEMENTS_H_
