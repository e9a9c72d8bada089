#include "stream_executor/platform/internal/memory/block_pool.h"

#include <algorithm>

namespace stream_executor::inline v1::internal {
namespace {

FreeList::Entry EntryOf(Block* block) {
  return {block->in_large_segment, block->size,
          reinterpret_cast<uintptr_t>(block->address), block};
}

void Link(Block* block, FreeList& list) {
  block->list = &list;
  list.entries.insert(EntryOf(block));
}

Block* Unlink(Block* block) {
  block->list->entries.erase(EntryOf(block));
  block->list = nullptr;
  return block;
}

}  // namespace

Block* FreeList::BestFit(uint64_t size, bool in_large_segment) const {
  const auto found = entries.lower_bound({in_large_segment, size, 0, nullptr});
  return found != entries.end() && found->in_large_segment == in_large_segment
             ? found->block
             : nullptr;
}

bool FreeList::HasWholeSegment() const {
  return std::ranges::any_of(entries, [](const Entry& entry) {
    return entry.block->IsWholeSegment();
  });
}

uint64_t FreeList::Largest() const {
  if (entries.empty()) return 0;
  const auto large = entries.lower_bound({true, 0, 0, nullptr});
  return std::max(entries.rbegin()->size,
                  large == entries.begin() ? 0 : std::prev(large)->size);
}

Block* BlockPool::NewBlock(const Block& value) {
  if (spare_.empty()) return &blocks_.emplace_back(value);
  Block* block = spare_.back();
  spare_.pop_back();
  *block = value;
  return block;
}

void BlockPool::Absorb(Block* first, Block* second) {
  first->size += second->size;
  first->ticket = std::max(first->ticket, second->ticket);
  first->next = second->next;
  if (first->next != nullptr) first->next->previous = first;
  spare_.push_back(second);
}

Block* BlockPool::AddSegment(DriverMemory segment, bool large) {
  return NewBlock({.address = static_cast<char*>(segment.address),
                   .size = segment.size,
                   .in_large_segment = large});
}

DriverMemory BlockPool::RemoveSegment(Block* block) {
  spare_.push_back(block);
  return {block->address, block->size};
}

Block* BlockPool::Take(Block* block, uint64_t size) {
  FreeList& list = *block->list;
  Shrink(Unlink(block), size, list);
  return block;
}

void BlockPool::Shrink(Block* block, uint64_t size, FreeList& list) {
  if (block->size == size) return;
  Block* rest = NewBlock({.address = block->address + size,
                          .size = block->size - size,
                          .previous = block,
                          .next = block->next,
                          .in_large_segment = block->in_large_segment});
  if (rest->next != nullptr) rest->next->previous = rest;
  block->next = rest;
  block->size = size;
  Give(rest, list, block->ticket);
}

void BlockPool::Give(Block* block, FreeList& list, uint64_t ticket) {
  block->ticket = ticket;
  if (block->next != nullptr && block->next->list == &list)
    Absorb(block, Unlink(block->next));
  if (Block* previous = block->previous;
      previous != nullptr && previous->list == &list) {
    Absorb(Unlink(previous), block);
    block = previous;
  }
  Link(block, list);
}

void BlockPool::Move(FreeList& from, FreeList& to,
                     absl::FunctionRef<bool(uint64_t)> passes) {
  for (auto entry = from.entries.begin(); entry != from.entries.end();) {
    Block* block = entry->block;
    if (passes(block->ticket)) {
      entry = from.entries.erase(entry);
      Give(block, to);
    } else {
      ++entry;
    }
  }
}

Block* BlockPool::TakeAcross(FreeList& narrow, FreeList& wide, uint64_t size) {
  const auto usable = [&](const Block* block) {
    return block != nullptr && (block->list == &narrow || block->list == &wide);
  };
  Block* best = nullptr;
  uint64_t best_size = UINT64_MAX;
  for (const FreeList::Entry& entry : narrow.entries) {
    Block* first = entry.block;
    if (usable(first->previous)) first = first->previous;
    if (usable(first->previous)) continue;  // Another entry starts this run.
    uint64_t total = 0;
    for (Block* block = first; usable(block); block = block->next)
      total += block->size;
    if (total < size || total >= best_size) continue;
    best = first;
    best_size = total;
  }
  if (best == nullptr) return nullptr;
  Unlink(best);
  while (best->size < size) Absorb(best, Unlink(best->next));
  Shrink(best, size, narrow);
  return best;
}

std::vector<DriverMemory> BlockPool::RemoveFreeSegments(FreeList& list,
                                                        uint64_t bytes) {
  std::vector<Block*> whole;
  for (auto entry = list.entries.rbegin();
       entry != list.entries.rend() && bytes > 0; ++entry) {
    if (!entry->block->IsWholeSegment()) continue;
    whole.push_back(entry->block);
    bytes -= std::min(bytes, entry->size);
  }
  std::vector<DriverMemory> segments;
  segments.reserve(whole.size());
  for (Block* block : whole) segments.push_back(RemoveSegment(Unlink(block)));
  return segments;
}

}  // namespace stream_executor::inline v1::internal
