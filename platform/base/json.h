// A JSON value to write.
//
//   Json report = {{"ok", true}, {"sizes", sizes}};
//   report.Set("name", name);
//   std::cout << report.ToIndentedText();
//
// The text is always strict JSON: bytes that aren't UTF-8 become U+FFFD, and a
// number that isn't finite becomes null. Thread-compatible.

#ifndef STREAM_EXECUTOR_PLATFORM_BASE_JSON_H_
#define STREAM_EXECUTOR_PLATFORM_BASE_JSON_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace stream_executor::inline v1::internal {

class Json {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Json();  // Null.
  Json(std::initializer_list<std::pair<std::string_view, Json>> members);

  // A truth value, a number, text, or a range of such values.
  template <typename T>
    requires(!std::same_as<T, Json>)
  Json(const T& value) : Json() {
    if constexpr (std::is_same_v<T, bool>) {
      SetBool(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      SetDouble(value);
    } else if constexpr (std::is_signed_v<T>) {
      SetSigned(value);
    } else if constexpr (std::is_unsigned_v<T>) {
      SetUnsigned(value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      SetText(value);
    } else {
      *this = List();
      for (const auto& item : value) Append(item);
    }
  }
  // NOLINTEND(google-explicit-constructor)
  static Json List();
  static Json Object();

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  // Adds a key that this object doesn't have yet.
  void Set(std::string_view key, Json value);
  // Adds to the end of this list.
  void Append(Json item);

  std::string ToText() const;
  // For people. It ends in a line break.
  std::string ToIndentedText() const;

 private:
  struct Value;

  void SetBool(bool value);
  void SetDouble(double value);
  void SetSigned(int64_t value);
  void SetUnsigned(uint64_t value);
  void SetText(std::string_view text);

  std::unique_ptr<Value> value_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BASE_JSON_H_
