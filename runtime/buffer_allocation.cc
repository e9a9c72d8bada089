#include "stream_executor/runtime/buffer_allocation.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/limits.h"

namespace stream_executor::inline v1 {
namespace {

using Slice = BufferAllocation::Slice;
constexpr uint64_t kRest = BufferAllocation::kRest;

// Whether `memory` has `size` bytes at `offset`. If so, a `size` of kRest is
// replaced by the number of bytes that remain.
bool Fits(const DeviceMemoryBase& memory, uint64_t offset, uint64_t& size) {
  if (offset > memory.size()) return false;
  if (size == kRest) size = memory.size() - offset;
  return size <= memory.size() - offset;
}

DeviceMemoryBase Part(const DeviceMemoryBase& memory, uint64_t offset,
                      uint64_t size) {
  return DeviceMemoryBase(reinterpret_cast<void*>(memory.address() + offset),
                          size, memory.owner());
}

std::string Bytes(uint64_t size) {
  return size == kRest ? "the bytes" : absl::StrCat(size, " bytes");
}

absl::StatusOr<DeviceMemoryBase> WindowOf(const DeviceMemoryBase& memory,
                                          const Slice::Window& window,
                                          const RunScalars* scalars) {
  const ScalarValue* value =
      scalars == nullptr ? nullptr : scalars->Find(window.position);
  if (value == nullptr) {
    return absl::InvalidArgumentError(
        "the scalar that gives a slice's position has no value");
  }
  SE_ASSIGN_OR_RETURN(const uint64_t position, value->AsSize());
  uint64_t offset = 0;
  uint64_t size = window.size;
  if (!__builtin_mul_overflow(position, window.stride, &offset) &&
      Fits(memory, offset, size))
    return Part(memory, offset, size);
  return absl::OutOfRangeError(
      absl::StrCat(Bytes(window.size), " at offset ", position,
                   window.stride == 1 ? "" : absl::StrCat(" * ", window.stride),
                   " lie outside a slice of ", memory.size(), " bytes"));
}

}  // namespace

Slice::Slice(const BufferAllocation& allocation, uint64_t offset, uint64_t size)
    : index_(allocation.index()), offset_(offset), size_(size) {
  if (size == kRest && allocation.size() != kRest)
    size_ = allocation.size() - std::min(offset, allocation.size());
}

Slice Slice::At(Scalar position, uint64_t size, uint64_t stride) const {
  Slice slice = *this;
  slice.window_ = Window{.position = position, .stride = stride, .size = size};
  return slice;
}

BufferAllocations& BufferAllocations::Bind(const BufferAllocation& allocation,
                                           const DeviceMemoryBase& memory) {
  const size_t index = allocation.index();
  if (index >= internal::kMaxDeclarations) {
    has_undeclared_binding_ = true;
    return *this;
  }
  if (index >= memory_.size()) memory_.resize(index + 1);
  memory_[index] = memory;
  return *this;
}

const internal::MovedRange* internal::MovedRange::Find(
    absl::Span<const MovedRange> sorted, const Slice& slice) {
  const auto* after = std::ranges::upper_bound(
      sorted, std::pair(slice.index(), slice.offset()), {},
      [](const MovedRange& r) { return std::pair(r.allocation, r.begin); });
  if (after == sorted.begin()) return nullptr;
  const MovedRange& range = after[-1];
  return range.allocation == slice.index() && slice.offset() <= range.end &&
                 slice.size() <= range.end - slice.offset()
             ? &range
             : nullptr;
}

absl::StatusOr<DeviceMemoryBase> BufferAllocations::GetDeviceAddress(
    const Slice& slice, const RunScalars* scalars) const {
  DeviceMemoryBase memory = GetDeviceAddress(slice.index());
  uint64_t offset = slice.offset();
  uint64_t size = slice.size();
  if (const auto* moved = moved_.empty()
                              ? nullptr
                              : internal::MovedRange::Find(moved_, slice)) {
    memory = scratch_;
    offset = moved->scratch_offset + (offset - moved->begin);
  } else if (size == 0 && memory.is_null()) {
    offset = 0;  // Scratch has no memory for an empty slice.
  }
  if (!Fits(memory, offset, size)) [[unlikely]] {
    return absl::OutOfRangeError(absl::StrCat(
        Bytes(slice.size()), " at offset ", slice.offset(),
        " lie outside allocation ", slice.index(), ", which has ",
        memory.size(), " bytes bound",
        memory.is_null() && !scratch_.is_null()
            ? "; a thunk has only the scratch that its uses() declare"
            : ""));
  }
  const DeviceMemoryBase whole = Part(memory, offset, size);
  if (!slice.window()) return whole;
  return WindowOf(whole, *slice.window(), scalars);
}

}  // namespace stream_executor::inline v1
