// Walks MessagePack data in order, without building a tree or recursing.
//
//   for (auto n = reader.MapSize(); n > 0 && reader.ok(); --n) {
//     if (reader.String() == ".size") size = reader.Unsigned();
//     else reader.Skip();
//   }

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_MESSAGE_PACK_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_MESSAGE_PACK_H_

#include <cstdint>
#include <string_view>

namespace stream_executor::inline v1::images {

// Each call consumes one item. If that is of another type or cut short, the
// call and all later ones give 0 or "", and ok() turns false.
class MessagePackReader {
 public:
  explicit MessagePackReader(std::string_view data) : rest_(data) {}

  bool ok() const { return ok_; }

  // These consume only the header; the pairs or elements follow.
  uint64_t MapSize() { return Expect(Type::kMap).number; }
  uint64_t ArraySize() { return Expect(Type::kArray).number; }

  std::string_view String() { return Expect(Type::kString).text; }
  uint64_t Unsigned() { return Expect(Type::kInteger).number; }

  // Consumes an item of any type, with all that it contains.
  void Skip();

 private:
  enum class Type : uint8_t { kOther, kInteger, kString, kArray, kMap };
  struct Item {
    Type type = Type::kOther;
    uint64_t number = 0;
    std::string_view text = {};
  };

  Item Next();
  Item Expect(Type type);
  std::string_view Take(uint64_t size);
  uint64_t TakeNumber(uint64_t size);

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_MESSAGE_PACK_H_
