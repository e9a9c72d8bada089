#include "stream_executor/platform/internal/streams/recent_work.h"

#include <algorithm>
#include <cstring>

#include "stream_executor/platform/base/unique_id.h"

namespace stream_executor::inline v1::internal {

WorkLabel::WorkLabel(std::string_view name) : id_(NewId<WorkLabel>()) {
  std::string text(name.substr(0, sizeof(text_)));
  if (name.size() > text.size()) text.replace(text.size() - 3, 3, "...");
  std::memcpy(text_.data(), text.data(), text.size());
}

std::vector<std::string> RecentWork::List() const {
  std::vector<std::string> names;
  const uint64_t count = count_.load(std::memory_order_acquire);
  for (uint64_t i = count - std::min(count, kSize); i < count; ++i) {
    std::array<uint64_t, WorkLabel::kWords + 1> text = {};
    std::ranges::copy(ring_[i % kSize], text.begin());
    names.emplace_back(reinterpret_cast<const char*>(text.data()));
  }
  return names;
}

}  // namespace stream_executor::inline v1::internal
