#include "stream_executor/runtime/control_thunks.h"

#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"
#include "stream_executor/runtime/internal/errors.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr uint64_t kFlagBytes = sizeof(int32_t);

template <typename T>
void Append(const std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), from.begin(), from.end());
}

absl::Status CheckFlagSize(uint64_t size) {
  if (size >= kFlagBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("its flag has ", size, " bytes, and needs 4"));
}

absl::StatusOr<DeviceMemoryBase> FirstInt(
    const absl::StatusOr<DeviceMemoryBase>& flag) {
  if (!flag.ok()) return flag;
  SE_RETURN_IF_ERROR(CheckFlagSize(flag->size()));
  if (flag->address() % kFlagBytes != 0)
    return absl::InvalidArgumentError("its flag isn't aligned to 4 bytes");
  return flag->ByteSlice(0, kFlagBytes);
}

absl::Status ReadBack(Stream& stream, const DeviceMemoryBase& flag,
                      bool& is_set) {
  if (stream.IsCapturing()) {
    return absl::FailedPreconditionError(
        "its flag can't be read back while the stream is being captured");
  }
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase tested,
                      Access::State(*stream.parent()).CheckFlag(flag));
  // Unlike BlockHostUntilDone, this leaves a host callback's error for the
  // caller.
  StreamState& state = Access::State(stream);
  return state.Queue([&](StreamInterface&) {
    SE_ASSIGN_OR_RETURN(is_set, state.ReadFlag(tested));
    return absl::OkStatus();
  });
}

}  // namespace

ControlThunk::ControlThunk(Kind kind, const BufferAllocation::Slice& flag,
                           ThunkSequence body, ThunkSequence else_body,
                           std::string label)
    : Thunk(kind, std::move(label)),
      flag_(flag),
      body_(std::move(body)),
      else_body_(std::move(else_body)) {}

Thunk::Uses ControlThunk::uses() const {
  Uses all = {.buffers = {Read(flag_)}};
  for (const ThunkSequence* sequence : {&body_, &else_body_}) {
    for (const std::unique_ptr<Thunk>& thunk : *sequence) {
      if (thunk == nullptr) continue;
      const Uses uses = thunk->uses();
      Append(uses.buffers, all.buffers);
      Append(uses.scalars, all.scalars);
      Append(uses.modules, all.modules);
      Append(uses.resources, all.resources);
    }
  }
  return all;
}

absl::Status ControlThunk::Initialize(const InitializeParams& params) {
  SE_RETURN_IF_ERROR(body_.Initialize(params));
  absl::Status status = else_body_.Initialize(params);
  if (!status.ok()) body_.Release(*params.executor);
  return status;
}

void ControlThunk::Release(StreamExecutor& executor) {
  else_body_.Release(executor);
  body_.Release(executor);
}

absl::Status ControlThunk::ExecuteOnStream(const ExecuteParams& params) {
  return RunFromHost(params, [&](bool is_set) {
    return (is_set ? body_ : else_body_).ExecuteOnStream(params);
  });
}

absl::Status ControlThunk::Validate() const {
  return CheckFlagSize(flag_.window() ? flag_.window()->size : flag_.size());
}

absl::StatusOr<DeviceMemoryBase> ControlThunk::FlagAddress(
    const ExecuteParams& params) const {
  absl::StatusOr<DeviceMemoryBase> flag =
      FirstInt(params.GetDeviceAddress(flag_));
  if (!flag.ok()) return WithContext(*this, flag.status());
  return flag;
}

absl::Status ControlThunk::RunFromHost(
    const ExecuteParams& params,
    absl::FunctionRef<absl::Status(bool)> run) const {
  if (params.stream == nullptr)
    return absl::InvalidArgumentError("ExecuteParams has no stream");
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase flag, FlagAddress(params));
  while (true) {
    bool is_set = false;
    SE_RETURN_IF_ERROR(
        WithContext(*this, ReadBack(*params.stream, flag, is_set)));
    if (kind() == kConditional) return run(is_set);
    if (!is_set) return absl::OkStatus();
    SE_RETURN_IF_ERROR(run(true));
  }
}

}  // namespace stream_executor::inline v1::internal
