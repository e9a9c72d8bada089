#include "stream_executor/collectives/collective_thunk.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1 {

CollectiveThunk::CollectiveThunk(std::shared_ptr<Communicator> communicator,
                                 const Collective& collective,
                                 const BufferAllocation::Slice& source,
                                 const BufferAllocation::Slice& destination,
                                 std::string label)
    : Thunk(Kind::kCollective, std::move(label)),
      communicator_(std::move(communicator)),
      collective_(collective),
      source_(source),
      destination_(destination) {}

bool CollectiveThunk::reads() const {
  return collective_.kind != Collective::Kind::kSendReceive ||
         collective_.to != Collective::kNobody;
}

bool CollectiveThunk::writes() const {
  return collective_.kind != Collective::Kind::kSendReceive ||
         collective_.from != Collective::kNobody;
}

Thunk::Uses CollectiveThunk::uses() const {
  Uses uses = {.resources = {absl::StrCat("communicator ",
                                          absl::Hex(communicator_.get()))}};
  if (reads()) uses.buffers.push_back(Read(source_));
  if (writes()) uses.buffers.push_back(Write(destination_));
  return uses;
}

absl::Status CollectiveThunk::Initialize(const InitializeParams& params) {
  if (communicator_ == nullptr)
    return absl::InvalidArgumentError("the communicator is null");
  if (communicator_->parent() == params.executor) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the communicator is of another executor (",
                   communicator_->parent()->name(), ") than the run (",
                   params.executor->name(), ")"));
}

absl::Status CollectiveThunk::ExecuteOnStream(const ExecuteParams& params) {
  SE_RETURN_IF_ERROR(Initialize({.executor = params.stream->parent()}));
  DeviceMemoryBase source;
  DeviceMemoryBase destination;
  if (reads()) {
    SE_ASSIGN_OR_RETURN(source, params.GetDeviceAddress(source_));
  }
  if (writes()) {
    SE_ASSIGN_OR_RETURN(destination, params.GetDeviceAddress(destination_));
  }
  return communicator_->Run(*params.stream, collective_, source, destination);
}

}  // namespace stream_executor::inline v1
