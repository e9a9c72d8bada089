// Ends the process, which is how a fuzzer learns of a broken promise.

#ifndef STREAM_EXECUTOR_TESTS_FUZZ_REQUIRE_H_
#define STREAM_EXECUTOR_TESTS_FUZZ_REQUIRE_H_

#include <cstdio>
#include <cstdlib>

namespace stream_executor::inline v1::fuzz {

inline void Require(bool kept, const char* promise) {
  if (kept) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

}  // namespace stream_executor::inline v1::fuzz

#endif  // STREAM_EXECUTOR_TESTS_FUZZ_REQUIRE_H_
