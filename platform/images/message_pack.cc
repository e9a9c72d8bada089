#include "stream_executor/platform/images/message_pack.h"

#include <cstdint>
#include <string_view>

namespace stream_executor::inline v1::images {

std::string_view MessagePackReader::Take(uint64_t size) {
  if (size > rest_.size()) ok_ = false;
  if (!ok_) return {};
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

uint64_t MessagePackReader::TakeNumber(uint64_t size) {
  uint64_t number = 0;
  for (const char byte : Take(size)) {
    number = (number << 8) | static_cast<uint8_t>(byte);
  }
  return number;
}

MessagePackReader::Item MessagePackReader::Next() {
  const uint64_t tag = TakeNumber(1);
  // In each run of tags, the width of what follows doubles from tag to tag.
  const auto sized = [&](uint64_t first_tag, uint64_t first_width) {
    return TakeNumber(first_width << (tag - first_tag));
  };
  if (tag <= 0x7f) return {Type::kInteger, tag};
  if (tag <= 0x8f) return {Type::kMap, tag & 0xf};
  if (tag <= 0x9f) return {Type::kArray, tag & 0xf};
  if (tag <= 0xbf) return {Type::kString, 0, Take(tag & 0x1f)};
  if (tag <= 0xc3) return {};  // Nil and booleans.
  if (tag <= 0xc6) return {Type::kOther, 0, Take(sized(0xc4, 1))};  // Binary.
  if (tag <= 0xc9) return {Type::kOther, 0, Take(sized(0xc7, 1) + 1)};  // Ext.
  if (tag <= 0xcb) return {Type::kOther, sized(0xca, 4)};  // Float.
  if (tag <= 0xcf) return {Type::kInteger, sized(0xcc, 1)};
  if (tag <= 0xd3) return {Type::kInteger, sized(0xd0, 1)};
  if (tag <= 0xd8) return {Type::kOther, 0, Take((1U << (tag - 0xd4)) + 1)};
  if (tag <= 0xdb) return {Type::kString, 0, Take(sized(0xd9, 1))};
  if (tag <= 0xdd) return {Type::kArray, sized(0xdc, 2)};
  if (tag <= 0xdf) return {Type::kMap, sized(0xde, 2)};
  return {};  // A small negative number.
}

MessagePackReader::Item MessagePackReader::Expect(Type type) {
  const Item item = Next();
  if (item.type != type) ok_ = false;
  return ok_ ? item : Item{};
}

void MessagePackReader::Skip() {
  for (uint64_t left = 1; left > 0 && ok_; --left) {
    const Item item = Next();
    if (item.type == Type::kArray) left += item.number;
    if (item.type == Type::kMap) left += 2 * item.number;
    if (left - 1 > rest_.size()) ok_ = false;
  }
}

}  // namespace stream_executor::inline v1::images
