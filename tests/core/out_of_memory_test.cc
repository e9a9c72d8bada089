// The reaper's thread, while the host has no memory.

#include <atomic>
#include <cstdlib>
#include <new>

#include "gtest/gtest.h"
#include "stream_executor/platform/internal/streams/reaper.h"

namespace {

std::atomic<int> refusals_left = 0;
thread_local bool is_test_thread = false;

}  // namespace

void* operator new(size_t size) {
  if (!is_test_thread && refusals_left > 0) {
    --refusals_left;
    throw std::bad_alloc();
  }
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}

namespace stream_executor::inline v1::internal {
namespace {

TEST(Reaper, RunsItsActionsOnceThereIsMemoryAgain) {
  is_test_thread = true;
  const std::shared_ptr<Reaper> reaper = Reaper::Start().value();
  refusals_left = 5;
  int runs = 0;
  reaper->Defer({}, [] { throw std::bad_alloc(); });
  reaper->Defer({}, [&] { ++runs; });
  EXPECT_TRUE(reaper->Drain().ok());
  reaper->Stop();
  EXPECT_EQ(refusals_left, 0);
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
