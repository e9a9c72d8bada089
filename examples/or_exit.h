// The examples' way with errors: print the message, and exit with status 3.
//
//   se::StreamExecutor* executor = OrExit(se::SelectExecutor());

#ifndef STREAM_EXECUTOR_EXAMPLES_OR_EXIT_H_
#define STREAM_EXECUTOR_EXAMPLES_OR_EXIT_H_

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

inline void OrExit(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  std::exit(3);
}

template <typename T>
T OrExit(absl::StatusOr<T> result) {
  OrExit(result.status());
  return *std::move(result);
}

#endif  // STREAM_EXECUTOR_EXAMPLES_OR_EXIT_H_
