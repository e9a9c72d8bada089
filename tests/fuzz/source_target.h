// The target `source`: cuts text into lines, and inlines its includes.

#ifndef STREAM_EXECUTOR_TESTS_FUZZ_SOURCE_TARGET_H_
#define STREAM_EXECUTOR_TESTS_FUZZ_SOURCE_TARGET_H_

#include <string_view>

namespace stream_executor::inline v1::fuzz {

// Form feeds divide `input` into the files k.cc, a.h, lib/b.h and lib/c.h, in a
// new folder of TEST_TMPDIR, or else of the temporary folder. No name in them
// leads out of it.
bool Source(std::string_view input);

}  // namespace stream_executor::inline v1::fuzz

#endif  // STREAM_EXECUTOR_TESTS_FUZZ_SOURCE_TARGET_H_
