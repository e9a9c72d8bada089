#include "stream_executor/layers/checker/history.h"

#include <algorithm>

namespace stream_executor::inline v1::internal::layers {

std::optional<History::Conflict> History::FindConflict(
    const Use& use, absl::FunctionRef<bool(const Moment&)> ordered) const {
  for (auto next = cells_.upper_bound(use.range.begin);
       next != cells_.end() && next->second.begin < use.range.end; ++next) {
    const auto& [end, cell] = *next;
    const Range shared = use.range.Within({cell.begin, end});
    if (cell.writer != nullptr && !ordered(cell.writer->moment))
      return Conflict{cell.writer.get(), cell.write_kind, shared};
    if (use.kind == Use::kRead) continue;
    for (const auto& reader : cell.readers) {
      if (!ordered(reader->moment))
        return Conflict{reader.get(), Use::kRead, shared};
    }
  }
  return std::nullopt;
}

void History::Add(const Use& use, const std::shared_ptr<const User>& user) {
  if (use.kind == Use::kRead) {
    AddRead(use.range, user);
  } else {
    Forget(use.range);
    cells_.emplace(use.range.end, Cell{use.range.begin, user, use.kind});
  }
  if (cells_.size() > 2 * cells_kept_ + 1024) ForgetAwaited();
}

void History::AddRead(Range range, const std::shared_ptr<const User>& user) {
  SplitAt(range.begin);
  SplitAt(range.end);
  const auto is_outdated = [&](const std::shared_ptr<const User>& reader) {
    return reader->moment.timeline == user->moment.timeline ||
           reader->moment.awaited();
  };
  for (auto next = cells_.upper_bound(range.begin); !range.empty(); ++next) {
    const uintptr_t gap_end = next == cells_.end()
                                  ? range.end
                                  : std::min(next->second.begin, range.end);
    if (range.begin < gap_end)
      next = cells_.emplace_hint(next, gap_end, Cell{range.begin});
    auto& readers = next->second.readers;
    if (user->moment.timeline != nullptr) std::erase_if(readers, is_outdated);
    readers.push_back(user);
    range.begin = next->first;
  }
}

void History::Forget(Range range) {
  SplitAt(range.begin);
  SplitAt(range.end);
  cells_.erase(cells_.upper_bound(range.begin), cells_.upper_bound(range.end));
}

void History::SplitAt(uintptr_t address) {
  const auto cell = cells_.upper_bound(address);
  if (cell == cells_.end() || cell->second.begin >= address) return;
  cells_.emplace_hint(cell, address, cell->second);
  cell->second.begin = address;
}

void History::ForgetAwaited() {
  const auto awaited = [](const std::shared_ptr<const User>& user) {
    return user == nullptr || user->moment.awaited();
  };
  std::erase_if(cells_, [&](const auto& entry) {
    return awaited(entry.second.writer) &&
           std::ranges::all_of(entry.second.readers, awaited);
  });
  cells_kept_ = cells_.size();
}

}  // namespace stream_executor::inline v1::internal::layers
