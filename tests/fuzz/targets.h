// The parsers that are fuzzed. To add one, add it to the list in targets.cc.

#ifndef STREAM_EXECUTOR_TESTS_FUZZ_TARGETS_H_
#define STREAM_EXECUTOR_TESTS_FUZZ_TARGETS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"

namespace stream_executor::inline v1::fuzz {

struct Target {
  // Its samples, then the inputs in findings/ that once broke it. Paths start
  // at the repository's root.
  std::vector<std::string> SeedFiles() const;

  std::string_view name;
  // Returns whether the parser took the input. Aborts if it broke a promise.
  bool (*parse)(std::string_view input);
  std::vector<std::string_view> samples;  // Shell patterns.
  std::string_view refused_samples = {};  // Those that it must refuse.
};

// The files that a shell pattern matches.
std::vector<std::string> FilesLike(std::string_view pattern);

absl::Span<const Target> Targets();

}  // namespace stream_executor::inline v1::fuzz

#endif  // STREAM_EXECUTOR_TESTS_FUZZ_TARGETS_H_
