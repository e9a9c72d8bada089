#include "stream_executor/tests/support/heap_count.h"

#include <cstdlib>
#include <new>

namespace {
thread_local size_t heap_allocations = 0;
}  // namespace

size_t stream_executor::v1::HeapAllocations() { return heap_allocations; }

void* operator new(size_t size, const std::nothrow_t&) noexcept {
  ++heap_allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
