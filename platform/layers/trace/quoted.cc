#include "stream_executor/platform/layers/trace/quoted.h"

#include <cstddef>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
constexpr std::string_view kEscapes = "\"\\bfnrt";
constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// The size of the UTF-8 character that `text` starts with, or 0 if it has none.
size_t CharacterSize(std::string_view text) {
  const unsigned char first = text[0];
  if (first < 0x80) return 1;
  const size_t size = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (first < 0xC2 || first > 0xF4 || size > text.size()) return 0;
  // These rule out overlong forms, surrogates, and what is past U+10FFFF.
  const unsigned char second = text[1];
  if ((first == 0xE0 && second < 0xA0) || (first == 0xED && second > 0x9F) ||
      (first == 0xF0 && second < 0x90) || (first == 0xF4 && second > 0x8F))
    return 0;
  for (const unsigned char next : text.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
  }
  return size;
}

}  // namespace

Quoted::Quoted(std::string_view text) : json_("\"") {
  while (!text.empty()) {
    const unsigned char first = text[0];
    const size_t size = CharacterSize(text);
    if (const size_t i = kEscaped.find(text[0]); i != std::string_view::npos) {
      json_ += {'\\', kEscapes[i]};
    } else if (first < ' ') {
      absl::StrAppend(&json_, "\\u", absl::Hex(first, absl::kZeroPad4));
    } else {
      json_ += size == 0 ? kReplacementCharacter : text.substr(0, size);
    }
    text.remove_prefix(size == 0 ? 1 : size);
  }
  json_ += '"';
}

}  // namespace stream_executor::inline v1::internal::layers
