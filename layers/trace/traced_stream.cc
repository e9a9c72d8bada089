#include "stream_executor/layers/trace/traced_stream.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

using absl::StrCat;

template <typename Tag>
std::string Axes(const Dim3<Tag>& size) {
  return StrCat("[", size.x, ",", size.y, ",", size.z, "]");
}

class TracedWork final : public LayerWork {
 public:
  using LayerWork::LayerWork;

  absl::Status Replay(StreamInterface& stream) override {
    auto& traced = static_cast<TracedStream&>(stream);
    return traced.Queue("Submit",
                        {traced.recorder().Other("captured work", "captured")},
                        [&] { return inner()->Replay(traced.inner()); });
  }
};

}  // namespace

std::string BytesArg(uint64_t size) { return StrCat(R"("bytes":)", size); }

absl::Status TracedEvent::Wait() {
  return recorder_.TimeCall("Event::Wait", "", [&] { return inner().Wait(); });
}

std::shared_ptr<const DeviceTimes::Ending> TracedEvent::follows() {
  absl::MutexLock lock(&mutex_);
  return follows_;
}

void TracedEvent::set_follows(
    std::shared_ptr<const DeviceTimes::Ending> ending) {
  absl::MutexLock lock(&mutex_);
  follows_ = std::move(ending);
}

void TracedStream::SetId(uint64_t id) {
  name_ = StrCat("stream ", id);
  is_callers_ = true;
}

absl::Status TracedStream::Queue(std::string_view call, DeviceTimes::Work work,
                                 absl::FunctionRef<absl::Status()> queue) {
  const std::string args = StrCat(R"("work":)", work.activity.name.json());
  return recorder_.TimeCall(call, args, [&] {
    if (IsCapturing()) return queue();  // Nothing runs now.
    DeviceTimes& times = recorder_.times();
    if (row_ == nullptr)
      row_ = times.NewRow(recorder_.file().NewTrack(recorder_.group(), name_));
    return times.Time(row_, inner(), std::move(work), queue, last_);
  });
}

absl::Status TracedStream::Launch(KernelInterface& kernel,
                                  const LaunchDimensions& dims,
                                  KernelArgs args) {
  return Queue(
      "Launch",
      {recorder_.Kernel(LayerKernel::SourceName(kernel)),
       StrCat(R"("grid":)", Axes(dims.blocks), R"(,"block":)",
              Axes(dims.threads), R"(,"shared_bytes":)", dims.shared_bytes)},
      [&] { return LayerStream::Launch(kernel, dims, args); });
}

absl::Status TracedStream::CopyToDevice(const void* source,
                                        const DeviceMemoryBase& destination) {
  return Queue(
      "MemcpyH2D",
      {recorder_.Other("copy to device", "copy"), BytesArg(destination.size())},
      [&] { return inner().CopyToDevice(source, destination); });
}

absl::Status TracedStream::CopyToHost(const DeviceMemoryBase& source,
                                      void* destination) {
  return Queue(
      "MemcpyD2H",
      {recorder_.Other("copy to host", "copy"), BytesArg(source.size())},
      [&] { return inner().CopyToHost(source, destination); });
}

absl::Status TracedStream::CopyOnDevice(const DeviceMemoryBase& source,
                                        const DeviceMemoryBase& destination) {
  return Queue(
      "MemcpyD2D",
      {recorder_.Other("copy on device", "copy"), BytesArg(source.size())},
      [&] { return inner().CopyOnDevice(source, destination); });
}

absl::Status TracedStream::Fill(const DeviceMemoryBase& memory,
                                FillPattern pattern) {
  return Queue("Fill",
               {recorder_.Other("fill", "fill"), BytesArg(memory.size())},
               [&] { return inner().Fill(memory, pattern); });
}

absl::Status TracedStream::Record(EventInterface& event) {
  const auto record = [&] { return LayerStream::Record(event); };
  if (!is_callers_) return record();
  SE_RETURN_IF_ERROR(recorder_.TimeCall("RecordEvent", "", record));
  static_cast<TracedEvent&>(event).set_follows(last_);
  return absl::OkStatus();
}

absl::Status TracedStream::WaitFor(EventInterface& event) {
  auto* traced = FindWrapper<TracedEvent>(event);
  return Queue("WaitFor",
               {.activity = recorder_.Other("wait", "wait"),
                .awaits = traced == nullptr ? nullptr : traced->follows()},
               [&] { return LayerStream::WaitFor(event); });
}

absl::Status TracedStream::CallHost(void (*function)(void*), void* argument) {
  return Queue("DoHostCallback", {recorder_.Other("host callback", "callback")},
               [&] { return inner().CallHost(function, argument); });
}

absl::Status TracedStream::Synchronize() {
  return recorder_.TimeCall("wait for a stream", "",
                            [&] { return inner().Synchronize(); });
}

absl::StatusOr<std::shared_ptr<CapturedWork>> TracedStream::EndCapture() {
  SE_ASSIGN_OR_RETURN(auto work, inner().EndCapture());
  return std::make_shared<TracedWork>(std::move(work));
}

}  // namespace stream_executor::inline v1::internal::layers
