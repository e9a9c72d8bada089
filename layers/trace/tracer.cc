#include "stream_executor/layers/trace/tracer.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "stream_executor/layers/trace/traced_stream.h"
#include "stream_executor/platform/base/backoff.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

// A sum of bytes, drawn as a graph over time.
class Counter {
 public:
  Counter(Recorder& recorder, std::string_view name)
      : recorder_(recorder), name_(name) {}

  // Each also traces the call that has just made the change.
  void Add(std::string_view call, Nanos start, uint64_t size) {
    Change(call, start, size, size);
  }
  void Remove(std::string_view call, Nanos start, uint64_t size) {
    Change(call, start, size, -size);
  }

 private:
  void Change(std::string_view call, Nanos start, uint64_t size,
              uint64_t change) {
    recorder_.AddCall(call, start, BytesArg(size));
    absl::MutexLock lock(&mutex_);
    recorder_.file().AddCounter(recorder_.group(), name_, bytes_ += change);
  }

  Recorder& recorder_;
  const Quoted name_;
  absl::Mutex mutex_;
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

struct Tracer::State {
  Recorder recorder;
  Counter in_use{recorder, "memory in use"};
  Counter reserved{recorder, "memory reserved"};
  Counter pinned{recorder, "pinned host memory"};
};

absl::StatusOr<std::unique_ptr<Tracer>> Tracer::Create(
    std::unique_ptr<StreamExecutorInterface> inner,
    const std::string& executor_name, const std::string& path) {
  SE_ASSIGN_OR_RETURN(auto file, TraceFile::Open(path));
  return std::unique_ptr<Tracer>(
      new Tracer(std::move(inner), executor_name, std::move(file)));
}

Tracer::Tracer(std::unique_ptr<StreamExecutorInterface> inner,
               const std::string& executor_name,
               std::shared_ptr<TraceFile> file)
    : Layer(std::move(inner)),
      state_(
          new State{Recorder(this->inner(), std::move(file), executor_name)}) {}

Tracer::~Tracer() = default;

// Writes all traces, after a short wait for work in flight.
void Tracer::OnExit() {
  static std::atomic<bool> finished = false;
  if (finished.exchange(true)) return;
  // After an earlier handler of ours, some driver may have gone.
  if (!ProcessState::Exiting() && !ProcessState::InCallback()) {
    const absl::Time deadline = absl::Now() + ProcessState::kPatienceAtExit;
    for (Backoff backoff; !DeviceTimes::Collect() && absl::Now() < deadline;)
      backoff.Pause();
  }
  TraceFile::FlushAll();
}

void Tracer::FinishAll() { TraceFile::FinishAll(); }

absl::StatusOr<std::vector<KernelTime>> Tracer::Flush() {
  DeviceTimes::Collect();
  SE_RETURN_IF_ERROR(state_->recorder.file().Flush());
  std::vector<KernelTime> times;
  for (const auto& [name, kernel] : state_->recorder.ReadKernels()) {
    if (kernel.count > 0)
      times.push_back({name, kernel.count, absl::Nanoseconds(kernel.total)});
  }
  std::ranges::stable_sort(times, std::greater(), &KernelTime::total);
  return times;
}

absl::Status Tracer::AroundWait(Wait kind,
                                absl::FunctionRef<absl::Status()> wait) {
  return state_->recorder.TimeCall(
      kind == Wait::kAllWork ? "SynchronizeAllActivity" : "wait for a stream",
      "", wait);
}

void Tracer::OnAllocate(const DeviceMemoryBase& memory,
                        StreamInterface* /*stream*/) {
  state_->in_use.Add("Allocate", TraceNow(), memory.size());
}

void Tracer::OnFree(const DeviceMemoryBase& memory) {
  state_->in_use.Remove("Deallocate", TraceNow(), memory.size());
}

void Tracer::OnCompile(absl::Duration time, bool from_cache) {
  state_->recorder.AddCall(from_cache ? "disk cache hit" : "compile",
                           TraceNow() - absl::ToInt64Nanoseconds(time));
}

void Tracer::OnSharedLoad() {
  state_->recorder.AddCall("module cache hit", TraceNow());
}

std::unique_ptr<ForwardingEvent> Tracer::Wrap(
    std::unique_ptr<EventInterface> event) {
  return std::make_unique<TracedEvent>(*this, std::move(event),
                                       state_->recorder);
}

std::unique_ptr<ForwardingStream> Tracer::Wrap(
    std::unique_ptr<StreamInterface> stream) {
  return std::make_unique<TracedStream>(*this, std::move(stream),
                                        state_->recorder);
}

absl::StatusOr<std::unique_ptr<ModuleInterface>> Tracer::LoadImage(
    const Image& image, size_t part) {
  return state_->recorder.TimeCall(
      "load module",
      absl::StrCat(R"("format":)", Quoted(image.format).json(), R"(,"path":)",
                   Quoted(image.path).json(), ",",
                   BytesArg(image.bytes.size())),
      [&] { return Layer::LoadImage(image, part); });
}

absl::StatusOr<std::unique_ptr<CommandBufferInterface>>
Tracer::CreateCommandBuffer(const CommandList& commands) {
  return std::make_unique<LayerCommandBuffer>(*this, commands);
}

absl::StatusOr<void*> Tracer::Allocate(uint64_t size) {
  const Nanos start = TraceNow();
  SE_ASSIGN_OR_RETURN(void* address, inner().Allocate(size));
  state_->reserved.Add("driver allocation", start, size);
  return address;
}

void Tracer::Deallocate(void* address, uint64_t size) {
  const Nanos start = TraceNow();
  inner().Deallocate(address, size);
  state_->reserved.Remove("driver free", start, size);
}

absl::StatusOr<void*> Tracer::AllocateHost(uint64_t size) {
  const Nanos start = TraceNow();
  SE_ASSIGN_OR_RETURN(void* address, inner().AllocateHost(size));
  state_->pinned.Add("pinned allocation", start, size);
  return address;
}

void Tracer::DeallocateHost(void* address, uint64_t size) {
  const Nanos start = TraceNow();
  inner().DeallocateHost(address, size);
  state_->pinned.Remove("pinned free", start, size);
}

}  // namespace stream_executor::inline v1::internal::layers
