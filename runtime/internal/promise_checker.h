// Verifies the promises about scratch and Overwrite through one run, on an
// executor with ExecutorOptions::check. It follows which bytes of scratch have
// been written, and waits for each step that it looks at. Thread-compatible.
//
// The bytes that a step must not read are its poison: those that it overwrites,
// and scratch that nothing has written. The step runs once with zeros in them
// and once with ones, and must give the same results both times.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_PROMISE_CHECKER_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_PROMISE_CHECKER_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stream_executor/runtime/internal/loaded_program.h"

namespace stream_executor::inline v1::internal {

class PromiseChecker {
 public:
  explicit PromiseChecker(const LoadedProgram& loaded) : loaded_(loaded) {}

  // Runs a step by `queue`, which it may call several times. A finding is
  // kAborted.
  absl::Status Run(const Step& step, const ExecuteParams& params,
                   absl::FunctionRef<absl::Status()> queue);
  // For a loop or branch.
  absl::Status CheckFlag(const Step& step, const ExecuteParams& params) const;

 private:
  // Some bytes of an allocation, and where they are in this run.
  struct Region {
    Region Part(uint64_t first, uint64_t size) const {
      return {allocation, offset + first, *memory.ByteSlice(first, size)};
    }

    uint32_t allocation = 0;
    uint64_t offset = 0;
    DeviceMemoryBase memory = {};
    bool is_overwritten = false;
  };
  class Trial;

  static absl::StatusOr<Region> RegionOf(const BufferAllocation::Slice& slice,
                                         const ExecuteParams& params);
  std::string Describe(const Region& region) const;
  bool IsScratch(const Region& region) const;
  // None, unless it is scratch.
  std::vector<Region> UnwrittenIn(const Region& region) const;
  void MarkWritten(const Region& region);
  absl::Status CheckSomeWritten(const Region& region) const;
  bool CanRepeat(const Step& step) const;

  absl::Status RunOnce(Trial& trial);
  absl::Status RunTwice(Trial& trial);
  absl::Status NotWritten(const Region& overwritten, uint64_t first) const;
  absl::Status ReadsPoison(Trial& trial, size_t output, uint64_t byte) const;

  const LoadedProgram& loaded_;
  // The scratch that has been written, as ranges that don't overlap. It maps an
  // allocation and a first byte to the range's end.
  std::map<std::pair<uint32_t, uint64_t>, uint64_t> written_;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_PROMISE_CHECKER_H_
