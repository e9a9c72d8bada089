#include "stream_executor/collectives/internal/engine.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/backoff.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {

std::string_view NameOf(Collective::Kind kind) {
  switch (kind) {
    case Collective::Kind::kAllReduce:
      return "an all-reduce";
    case Collective::Kind::kAllGather:
      return "an all-gather";
    case Collective::Kind::kReduceScatter:
      return "a reduce-scatter";
    case Collective::Kind::kBroadcast:
      return "a broadcast";
    case Collective::Kind::kSendReceive:
      return "a send or receive";
  }
  return "a collective";
}

uint64_t BytesOf(ElementType type) {
  switch (type) {
    case ElementType::kInt8:
    case ElementType::kUint8:
      return 1;
    case ElementType::kFloat16:
    case ElementType::kBfloat16:
      return 2;
    case ElementType::kInt32:
    case ElementType::kUint32:
    case ElementType::kFloat32:
      return 4;
    default:
      return 8;
  }
}

absl::Status CheckOptions(const CommunicatorOptions& options) {
  if (options.timeout > absl::ZeroDuration()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a communicator's timeout must be positive, not ",
                   absl::FormatDuration(options.timeout)));
}

absl::Status TimedOut(std::string_view what, absl::Duration timeout) {
  return absl::DeadlineExceededError(absl::StrCat(
      what, " didn't finish within ", absl::FormatDuration(timeout),
      ": a rank is dead or absent, or made another call. If it is only slow, "
      "raise CommunicatorOptions::timeout"));
}

absl::Status PollUntilDone(std::string_view what, absl::Duration timeout,
                           absl::FunctionRef<absl::StatusOr<bool>()> is_done) {
  const auto start = std::chrono::steady_clock::now();
  for (Backoff backoff;; backoff.Pause()) {
    SE_ASSIGN_OR_RETURN(const bool done, is_done());
    if (done) return absl::OkStatus();
    if (absl::FromChrono(std::chrono::steady_clock::now() - start) > timeout)
      return TimedOut(what, timeout);
  }
}

}  // namespace stream_executor::inline v1::internal
