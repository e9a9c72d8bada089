// Memory that is freed when its holder is destroyed. Freeing doesn't wait, and
// is safe against work already queued on the streams of its executor and its
// peers.
//
//   ScopedDeviceMemory<float> x(executor, *executor->AllocateArray<float>(n));
//   HostMemory pinned = *executor->AllocateHostMemory(n * sizeof(float));
//   stream->MemcpyH2D(pinned.span<float>(), *x);
//
// Thread-compatible. The executor must outlive them.

#ifndef STREAM_EXECUTOR_PLATFORM_SCOPED_MEMORY_H_
#define STREAM_EXECUTOR_PLATFORM_SCOPED_MEMORY_H_

#include <cstdint>
#include <utility>

#include "absl/types/span.h"
#include "stream_executor/platform/device_memory.h"

namespace stream_executor::inline v1 {

class StreamExecutor;

namespace internal {
void DeallocateOrLog(StreamExecutor* executor, const DeviceMemoryBase& memory);
}  // namespace internal

template <typename T>
class ScopedDeviceMemory {
 public:
  ScopedDeviceMemory() = default;
  ScopedDeviceMemory(StreamExecutor* executor, const DeviceMemoryBase& memory)
      : executor_(executor), memory_(memory) {}
  ScopedDeviceMemory(ScopedDeviceMemory&& other) noexcept
      : executor_(other.executor_), memory_(other.Release()) {}
  ScopedDeviceMemory& operator=(ScopedDeviceMemory&& other) noexcept {
    ScopedDeviceMemory taken(std::move(other));
    std::swap(executor_, taken.executor_);
    std::swap(memory_, taken.memory_);
    return *this;
  }
  ~ScopedDeviceMemory() {
    if (!memory_.is_null()) internal::DeallocateOrLog(executor_, memory_);
  }

  const DeviceMemory<T>& operator*() const { return memory_; }
  const DeviceMemory<T>* operator->() const { return &memory_; }

  // Hands the memory to the caller, who must free it.
  [[nodiscard]] DeviceMemory<T> Release() { return std::exchange(memory_, {}); }

 private:
  StreamExecutor* executor_ = nullptr;
  DeviceMemory<T> memory_;
};

// Pinned host memory. Copies to and from it are the fastest, and never block.
class HostMemory {
 public:
  HostMemory() = default;
  HostMemory(HostMemory&& other) noexcept { Swap(other); }
  HostMemory& operator=(HostMemory&& other) noexcept {
    HostMemory(std::move(other)).Swap(*this);
    return *this;
  }
  ~HostMemory();

  void* data() const { return data_; }
  uint64_t size() const { return size_; }  // In bytes.

  template <typename T>
  absl::Span<T> span() const {
    return {static_cast<T*>(data_), size_ / sizeof(T)};
  }

 private:
  friend class StreamExecutor;
  HostMemory(StreamExecutor* executor, void* data, uint64_t size)
      : executor_(executor), data_(data), size_(size) {}

  void Swap(HostMemory& other) {
    std::swap(executor_, other.executor_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  StreamExecutor* executor_ = nullptr;
  void* data_ = nullptr;
  uint64_t size_ = 0;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_SCOPED_MEMORY_H_
