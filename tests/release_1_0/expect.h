// How the programs of this folder check what they get.

#ifndef EXPECT_H_
#define EXPECT_H_

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "stream_executor/platform/stream_executor.h"

namespace se = stream_executor;

#define EXPECT(...) Expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

inline void Expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

inline void Ok(const absl::Status& status) {
  Expect(status.ok(), status.ToString().c_str());
}

template <typename T>
T Ok(absl::StatusOr<T> result) {
  Ok(result.status());
  return *std::move(result);
}

using Ints = std::vector<int>;

inline Ints Read(se::Stream& stream, const se::DeviceMemoryBase& memory) {
  Ints values(memory.size() / sizeof(int));
  Ok(stream.MemcpyD2H(memory, absl::MakeSpan(values)));
  Ok(stream.BlockHostUntilDone());
  return values;
}

#endif  // EXPECT_H_
