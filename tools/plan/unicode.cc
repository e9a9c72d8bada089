#include "stream_executor/tools/plan/unicode.h"

#include <cstdint>

namespace stream_executor::inline v1::tools {

bool AppendUtf16(std::u16string_view units, std::string& utf8) {
  for (size_t i = 0; i < units.size(); ++i) {
    uint32_t code = units[i];
    if (code >= 0xD800 && code < 0xE000) {
      if (code >= 0xDC00 || ++i == units.size() || units[i] >> 10 != 0x37)
        return false;
      code = 0x10000 + ((code & 0x3FF) << 10) + (units[i] & 0x3FF);
    }
    constexpr uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    utf8 += static_cast<char>(kLeads[more] | code >> (6 * more));
    while (more-- > 0)
      utf8 += static_cast<char>(0x80 | (code >> (6 * more) & 0x3F));
  }
  return true;
}

absl::StatusOr<std::string> ToUtf8(std::string bytes) {
  const bool two = bytes.size() >= 2;
  const bool big = bytes.starts_with("\xFE\xFF") || (two && bytes[0] == 0);
  const bool little = bytes.starts_with("\xFF\xFE") || (two && bytes[1] == 0);
  if (big != little) {
    std::u16string units(bytes.size() / 2, 0);
    for (size_t i = 0; i < units.size(); ++i) {
      units[i] = static_cast<uint8_t>(bytes[2 * i + (big ? 0 : 1)]) << 8 |
                 static_cast<uint8_t>(bytes[2 * i + (big ? 1 : 0)]);
    }
    const bool whole = bytes.size() % 2 == 0;
    bytes.clear();
    if (!whole || !AppendUtf16(units, bytes)) {
      return absl::InvalidArgumentError(
          "it starts as UTF-16 text, but has half of a character");
    }
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace stream_executor::inline v1::tools
