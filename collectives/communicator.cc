#include "stream_executor/collectives/communicator.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/collectives/internal/engine.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1 {
namespace {

using internal::Operation;
using Kind = Collective::Kind;

template <typename... Parts>
absl::Status Invalid(const Operation& operation, const Parts&... parts) {
  return absl::InvalidArgumentError(
      absl::StrCat(internal::NameOf(operation.kind), parts...));
}

absl::Status CheckChoices(const Operation& operation, int rank, int ranks) {
  if (operation.kind > Kind::kSendReceive ||
      operation.type > ElementType::kBfloat16 ||
      operation.reduction > Reduction::kMin)
    return Invalid(operation, " has an unknown kind, type or reduction");
  const bool has_root = operation.kind == Kind::kBroadcast;
  for (const int other : {has_root ? 0 : operation.to, operation.from}) {
    if (other >= ranks || other < (has_root ? 0 : Collective::kNobody)) {
      return Invalid(operation, " names rank ", other,
                     ", but the ranks are 0 to ", ranks - 1);
    }
  }
  if (operation.kind == Kind::kSendReceive &&
      (operation.to == rank) != (operation.from == rank)) {
    return Invalid(operation, " of rank ", rank,
                   " with itself would wait for ever, unless it does both");
  }
  return absl::OkStatus();
}

void DropWhatIsUnused(Operation& operation, int rank) {
  if (operation.kind != Kind::kAllReduce &&
      operation.kind != Kind::kReduceScatter)
    operation.type = ElementType::kUint8;
  if (operation.kind == Kind::kBroadcast && operation.from != rank)
    operation.source = {};
  if (operation.kind != Kind::kSendReceive) return;
  if (operation.to == Collective::kNobody) operation.source = {};
  if (operation.from == Collective::kNobody) operation.destination = {};
}

absl::Status CheckMemory(const Operation& operation,
                         const DeviceMemoryBase& memory, const void* owner) {
  if (memory.size() == 0) return absl::OkStatus();
  if (memory.is_null()) return Invalid(operation, " was given null memory");
  if (memory.owner() != nullptr && memory.owner() != owner)
    return Invalid(operation, " was given another executor's memory");
  const uint64_t element = internal::BytesOf(operation.type);
  if (memory.size() % element == 0 && memory.address() % element == 0)
    return absl::OkStatus();
  return Invalid(operation, " of ", element, "-byte elements was given ",
                 memory.size(), " bytes at an address that is ",
                 memory.address() % element, " past a multiple of that");
}

// One of the two memories is `parts` times the other, and holds it if they
// overlap.
absl::Status CheckSizes(const Operation& operation, int rank, int ranks) {
  const bool scatters = operation.kind == Kind::kReduceScatter;
  const bool has_parts = scatters || operation.kind == Kind::kAllGather;
  const uint64_t parts = has_parts ? ranks : 1;
  const DeviceMemoryBase& whole =
      scatters ? operation.source : operation.destination;
  const DeviceMemoryBase& part =
      scatters ? operation.destination : operation.source;

  const bool unrelated =
      operation.kind == Kind::kSendReceive
          ? operation.to != rank
          : operation.kind == Kind::kBroadcast && operation.from != rank;
  if (!unrelated &&
      (whole.size() % parts != 0 || whole.size() / parts != part.size())) {
    return Invalid(operation, " on ", ranks, " ranks needs a ",
                   scatters ? "source" : "destination", " of ", parts,
                   " times ", part.size(), " bytes, but it has ", whole.size());
  }
  const bool in_place =
      operation.kind != Kind::kSendReceive &&
      part.address() == whole.address() + (has_parts ? rank * part.size() : 0);
  if (!whole.Overlaps(part) || in_place) return absl::OkStatus();
  return Invalid(operation,
                 " has a source and a destination that overlap, "
                 "and isn't in place");
}

}  // namespace

Communicator::Communicator(StreamExecutor& executor, int rank, int size,
                           std::unique_ptr<internal::CollectiveEngine> engine)
    : parent_(&executor),
      rank_(rank),
      size_(size),
      engine_(std::move(engine)) {}

Communicator::~Communicator() { internal::AbandonIfGone(engine_); }

absl::Status Communicator::Run(Stream& stream, const Collective& collective,
                               const DeviceMemoryBase& source,
                               const DeviceMemoryBase& destination) {
  SE_RETURN_IF_ERROR(internal::ProcessState::CheckMayCallDriver());
  SE_RETURN_IF_ERROR(status());
  Operation operation = {collective, source, destination};
  if (stream.parent() != parent_) {
    return Invalid(operation, " was given a stream of another executor (",
                   stream.parent()->name(), ") than its communicator's (",
                   parent_->name(), ")");
  }
  SE_RETURN_IF_ERROR(CheckChoices(operation, rank_, size_));
  DropWhatIsUnused(operation, rank_);
  const void* owner = parent_->WrapMemory(this, 1).owner();
  SE_RETURN_IF_ERROR(CheckMemory(operation, operation.source, owner));
  SE_RETURN_IF_ERROR(CheckMemory(operation, operation.destination, owner));
  SE_RETURN_IF_ERROR(CheckSizes(operation, rank_, size_));
  if (stream.IsCapturing()) {
    return absl::FailedPreconditionError(
        "a collective can't be captured, since nothing would time its replays");
  }

  if (operation.source.size() == 0 && operation.destination.size() == 0)
    return absl::OkStatus();
  if (operation.kind == Kind::kSendReceive) {
    if (operation.source.size() == 0) operation.to = Collective::kNobody;
    if (operation.destination.size() == 0) operation.from = Collective::kNobody;
  }
  return engine_->Queue(stream, operation);
}

absl::Status Communicator::status() const {
  SE_RETURN_IF_ERROR(internal::ProcessState::CheckNotForked());
  return engine_->status();
}

}  // namespace stream_executor::inline v1
