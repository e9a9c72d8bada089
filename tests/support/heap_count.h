// Linking this replaces operator new with one that counts.

#ifndef STREAM_EXECUTOR_TESTS_SUPPORT_HEAP_COUNT_H_
#define STREAM_EXECUTOR_TESTS_SUPPORT_HEAP_COUNT_H_

#include <cstddef>

namespace stream_executor::inline v1 {

// This thread's, so far.
size_t HeapAllocations();

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_TESTS_SUPPORT_HEAP_COUNT_H_
