// Loops and branches, which may nest. Both test the first int32 of `flag`
// against zero.
//
//   ThunkSequence body;
//   body.Add(KernelThunk(module, "step", dims, {Write(x), Write(again)}));
//   spec.thunks.Add(WhileThunk(again, std::move(body)));
//
// The test happens on the device if it has
// DeviceCapabilities::native_control_flow and the whole body can be recorded.
// Otherwise the run blocks to read the flag.

#ifndef STREAM_EXECUTOR_RUNTIME_CONTROL_THUNKS_H_
#define STREAM_EXECUTOR_RUNTIME_CONTROL_THUNKS_H_

#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/runtime/thunk.h"

namespace stream_executor::inline v1 {

namespace internal {

class ControlThunk : public Thunk {
 public:
  const BufferAllocation::Slice& flag() const { return flag_; }
  // What runs when the flag is set, and when it isn't.
  const ThunkSequence& body() const { return body_; }
  const ThunkSequence& else_body() const { return else_body_; }

  // The flag, and all that the bodies use.
  Uses uses() const final;
  absl::Status Initialize(const InitializeParams& params) final;
  void Release(StreamExecutor& executor) final;
  absl::Status ExecuteOnStream(const ExecuteParams& params) final;

  // The next three are for the runtime. Not a stable interface.

  // Finds the mistakes in the flag that need no buffers.
  absl::Status Validate() const;
  // The four bytes that are tested. An error names the thunk.
  absl::StatusOr<DeviceMemoryBase> FlagAddress(
      const ExecuteParams& params) const;
  // Reads the flag back, and calls `run` for each body that is due: with true
  // for body(), and with false for else_body().
  absl::Status RunFromHost(const ExecuteParams& params,
                           absl::FunctionRef<absl::Status(bool)> run) const;

 protected:
  ControlThunk(Kind kind, const BufferAllocation::Slice& flag,
               ThunkSequence body, ThunkSequence else_body, std::string label);

 private:
  BufferAllocation::Slice flag_;
  ThunkSequence body_;
  ThunkSequence else_body_;
};

}  // namespace internal

// Repeats `body` while the flag is set, testing before each turn.
class WhileThunk final : public internal::ControlThunk {
 public:
  WhileThunk(const BufferAllocation::Slice& flag, ThunkSequence body,
             std::string label = {})
      : ControlThunk(kWhile, flag, std::move(body), {}, std::move(label)) {}
};

class ConditionalThunk final : public internal::ControlThunk {
 public:
  ConditionalThunk(const BufferAllocation::Slice& flag, ThunkSequence body,
                   ThunkSequence else_body = {}, std::string label = {})
      : ControlThunk(kConditional, flag, std::move(body), std::move(else_body),
                     std::move(label)) {}
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_RUNTIME_CONTROL_THUNKS_H_
