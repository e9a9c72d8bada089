// A piece of work as the checker sees it: a name, and the memory that it uses.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_OPERATION_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_OPERATION_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "stream_executor/layers/checker/ranges.h"
#include "stream_executor/platform/backend/commands.h"

namespace stream_executor::inline v1::internal::layers {

struct Use {
  // All but kRead count as writes.
  enum Kind : uint8_t { kRead, kWrite, kAllocate, kFree };

  Range range = {};
  Kind kind = kRead;
  bool on_host = false;
  int argument = -1;  // Of a launch.
};

// "reads"
std::string_view Verb(Use::Kind kind);

struct Operation {
  // `kernel` is a LayerKernel.
  static Operation Launch(const KernelInterface& kernel, KernelArgs args);
  static Operation Copy(Use source, Use destination);
  static Operation Copy(const DeviceMemoryBase& source,
                        const DeviceMemoryBase& destination);
  static Operation Fill(const DeviceMemoryBase& memory);

  std::string name = {};                  // "kernel 'saxpy'", "a copy"
  absl::InlinedVector<Use, 4> uses = {};  // None is empty.
  // The words of its other arguments. It may use any memory that they point to.
  std::vector<uintptr_t> words = {};
};

// The error of a call in which the checker found something.
absl::Status Finding(std::string_view kind, std::string_view details);

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_OPERATION_H_
