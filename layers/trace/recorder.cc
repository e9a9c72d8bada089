#include "stream_executor/layers/trace/recorder.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

Activity& FindOrAdd(Recorder::Activities& activities, std::string_view name,
                    std::string_view category) {
  auto found = activities.find(name);
  if (found == activities.end())
    found = activities.emplace(name, Activity{Quoted(name), category}).first;
  return found->second;
}

}  // namespace

Recorder::Recorder(StreamExecutorInterface& device,
                   std::shared_ptr<TraceFile> file,
                   std::string_view executor_name)
    : file_(std::move(file)),
      group_(file_->NewGroup(
          absl::StrCat(executor_name, ", ", device.description().name))),
      times_(device, *file_) {}

Activity& Recorder::Kernel(std::string_view name) {
  absl::MutexLock lock(&mutex_);
  return FindOrAdd(kernels_, name, "kernel");
}

Activity& Recorder::Other(std::string_view name, std::string_view category) {
  absl::MutexLock lock(&mutex_);
  return FindOrAdd(others_, name, category);
}

Recorder::Activities Recorder::ReadKernels() {
  Activities copy;
  absl::MutexLock lock(&mutex_);
  for (const auto& [name, kernel] : kernels_)
    copy.emplace(name, DeviceTimes::Read(kernel));
  return copy;
}

Track Recorder::TrackOfThread() {
  static thread_local const int thread = static_cast<int>(gettid());
  absl::MutexLock lock(&mutex_);
  const auto [entry, is_new] = threads_.try_emplace(thread);
  if (is_new)
    entry->second = file_->NewTrack(group_, absl::StrCat("thread ", thread));
  return entry->second;
}

void Recorder::AddCall(std::string_view name, Nanos start,
                       std::string_view args) {
  const Nanos end = TraceNow();
  const Activity& call = Other(name, "call");
  file_->AddSlice(TrackOfThread(), call.name, call.category, start, end, args);
}

}  // namespace stream_executor::inline v1::internal::layers
