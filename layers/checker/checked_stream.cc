#include "stream_executor/layers/checker/checked_stream.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/layers/checker/graph_races.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

// Notes that the host has waited for `clock`, as it was before the wait.
absl::StatusOr<bool> Await(Ledger& ledger, const Clock& clock,
                           absl::FunctionRef<absl::StatusOr<bool>()> wait) {
  const Clock before = ledger.Read(clock);
  absl::StatusOr<bool> done = wait();
  if (done.value_or(false)) ledger.MarkAwaited(before);
  return done;
}

absl::StatusOr<bool> AsDone(const absl::Status& status) {
  if (!status.ok()) return status;
  return true;
}

Use OnHost(const void* address, uint64_t size) {
  return {.range = Range::Of(address, size), .on_host = true};
}

class CheckedWork final : public DescribedWork {
 public:
  using DescribedWork::DescribedWork;

  absl::Status Replay(StreamInterface& stream) override {
    return static_cast<CheckedStream&>(stream).Queue(
        operation(), [&] { return inner()->Replay(Unwrap(stream)); });
  }
};

}  // namespace

absl::StatusOr<bool> CheckedEvent::Poll() {
  return Await(ledger_, clock_, [&] { return inner().Poll(); });
}

absl::Status CheckedEvent::Wait() {
  return Await(ledger_, clock_, [&] { return AsDone(inner().Wait()); })
      .status();
}

CheckedStream::CheckedStream(Layer& layer,
                             std::unique_ptr<StreamInterface> inner,
                             Ledger& ledger, Inspector& inspector,
                             bool is_callers)
    : LayerStream(layer, std::move(inner)),
      ledger_(ledger),
      contents_{ledger, inspector, Bare(this->inner())},
      order_{
          .executor = &layer, .followed = !is_callers, .exported = is_callers} {
  ledger_.AddStream(order_);
}

CheckedStream::~CheckedStream() { ledger_.RemoveStream(order_); }

void CheckedStream::SetId(uint64_t id) {
  ledger_.NameStream(order_, absl::StrCat("stream ", id));
}

absl::Status CheckedStream::Queue(const Operation& operation,
                                  absl::FunctionRef<absl::Status()> queue) {
  if (recording_) {
    for (Use use : operation.uses) {
      use.argument = -1;
      recording_->uses.push_back(use);
    }
    recording_->words.insert(recording_->words.end(), operation.words.begin(),
                             operation.words.end());
  } else if (IsCapturing()) {
    SE_RETURN_IF_ERROR(ledger_.AdmitUnordered(operation));
  } else {
    SE_RETURN_IF_ERROR(ledger_.Admit(order_, operation).status());
  }
  return queue();
}

absl::Status CheckedStream::Launch(KernelInterface& kernel,
                                   const LaunchDimensions& dims,
                                   KernelArgs args) {
  const Operation operation = Operation::Launch(kernel, args);
  const auto launch = [&] { return LayerStream::Launch(kernel, dims, args); };
  if (IsCapturing()) return Queue(operation, launch);
  SE_ASSIGN_OR_RETURN(auto watches, ledger_.Admit(order_, operation));
  return contents_.WatchLaunch(operation.name, std::move(watches), launch);
}

absl::Status CheckedStream::CopyFromDevice(
    const Operation& copy, absl::FunctionRef<absl::Status()> queue) {
  if (!IsCapturing())
    SE_RETURN_IF_ERROR(contents_.CheckWritten(copy.name, copy.uses[0].range));
  return Queue(copy, queue);
}

absl::Status CheckedStream::CopyToDevice(const void* source,
                                         const DeviceMemoryBase& destination) {
  return Queue(Operation::Copy(OnHost(source, destination.size()),
                               Use{Range::Of(destination)}),
               [&] { return inner().CopyToDevice(source, destination); });
}

absl::Status CheckedStream::CopyToHost(const DeviceMemoryBase& source,
                                       void* destination) {
  return CopyFromDevice(
      Operation::Copy(Use{Range::Of(source)},
                      OnHost(destination, source.size())),
      [&] { return inner().CopyToHost(source, destination); });
}

absl::Status CheckedStream::CopyOnDevice(const DeviceMemoryBase& source,
                                         const DeviceMemoryBase& destination) {
  return CopyFromDevice(Operation::Copy(source, destination), [&] {
    return inner().CopyOnDevice(source, destination);
  });
}

absl::Status CheckedStream::Fill(const DeviceMemoryBase& memory,
                                 FillPattern pattern) {
  return Queue(Operation::Fill(memory),
               [&] { return inner().Fill(memory, pattern); });
}

absl::Status CheckedStream::Record(EventInterface& event) {
  SE_RETURN_IF_ERROR(LayerStream::Record(event));
  ledger_.Record(order_, static_cast<CheckedEvent&>(event).clock());
  return absl::OkStatus();
}

absl::Status CheckedStream::WaitFor(EventInterface& event) {
  SE_RETURN_IF_ERROR(LayerStream::WaitFor(event));
  if (auto* checked = FindWrapper<CheckedEvent>(event))
    ledger_.Follow(order_, checked->clock());
  return absl::OkStatus();
}

absl::Status CheckedStream::Synchronize() {
  return Await(ledger_, order_.clock,
               [&] { return AsDone(inner().Synchronize()); })
      .status();
}

void* CheckedStream::native_handle() {
  // What a recorder is given runs later, on the stream of the submission.
  if (!recording_) ledger_.NoteExport(order_);
  return inner().native_handle();
}

absl::Status CheckedStream::BeginCapture() {
  SE_RETURN_IF_ERROR(inner().BeginCapture());
  recording_ = std::make_unique<Operation>("captured work");
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<CapturedWork>> CheckedStream::EndCapture() {
  const std::unique_ptr<Operation> operation = std::move(recording_);
  SE_ASSIGN_OR_RETURN(auto work, inner().EndCapture());
  return std::make_shared<CheckedWork>(std::move(work), *operation);
}

absl::Status CheckedCommandBuffer::Update(uint32_t index) {
  is_checked_ = false;
  return LayerCommandBuffer::Update(index);
}

// Not before now, since a series of updates may pass through states that race.
absl::Status CheckedCommandBuffer::Submit(StreamInterface& stream) {
  if (!is_checked_) SE_RETURN_IF_ERROR(CheckGraph(commands(), ledger_));
  is_checked_ = true;
  auto& checked = static_cast<CheckedStream&>(stream);
  const bool capturing = stream.IsCapturing();
  // All of them before any is queued, whichever way the branches go.
  for (const Command& command : commands()) {
    const Operation operation = OperationOf(command);
    SE_RETURN_IF_ERROR(capturing ? checked.Queue(operation, absl::OkStatus)
                                 : ledger_.Check(checked.order(), operation));
  }
  return LayerCommandBuffer::Submit(stream);
}

}  // namespace stream_executor::inline v1::internal::layers
