#include "stream_executor/platform/platform.h"

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/environment.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/thread.h"
#include "stream_executor/platform/internal/executor_state.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1 {
namespace {

using internal::ProcessState;

absl::Status CheckOrdinal(Platform& platform, int ordinal) {
  SE_ASSIGN_OR_RETURN(const int count, platform.VisibleDeviceCount());
  if (ordinal >= 0 && ordinal < count) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("there is no device ",
                                          platform.Name(), ":", ordinal, "; ",
                                          platform.Name(), " has ", count));
}

}  // namespace

absl::StatusOr<ExecutorOptions> ExecutorOptions::FromEnvironment() {
  const auto settings = internal::Settings::FromEnvironment();
  SE_RETURN_IF_ERROR(settings.error);
  return ExecutorOptions{
      .caching_allocator = settings.allocator,
      .memory_limit = settings.memory_limit,
      .check = settings.check,
      .trace_file =
          std::string(internal::EnvironmentVariable("STREAMEXEC_TRACE"))};
}

struct Platform::Executors {
  std::once_flag watched;
  absl::Mutex creating;  // Held while one is made, so that there is only one.
  absl::Mutex mutex;
  std::map<int, StreamExecutor*> by_ordinal ABSL_GUARDED_BY(mutex);

  StreamExecutor* Find(int ordinal) {
    absl::MutexLock lock(&mutex);
    const auto found = by_ordinal.find(ordinal);
    return found == by_ordinal.end() ? nullptr : found->second;
  }
};

Platform::Platform(std::unique_ptr<internal::PlatformInterface> backend)
    : backend_(std::move(backend)), executors_(std::make_unique<Executors>()) {}

Platform::~Platform() {
  for (const auto& [ordinal, executor] : executors_->by_ordinal)
    delete executor;
}

const std::string& Platform::Name() const { return backend_->name(); }

absl::StatusOr<int> Platform::VisibleDeviceCount() {
  SE_RETURN_IF_ERROR(ProcessState::CheckMayCallDriver());
  // Threads that the driver starts inherit this mask, so they never receive the
  // program's signals.
  const internal::SignalsBlocked blocked;
  absl::StatusOr<int> count = backend_->DeviceCount();
  if (count.ok() && backend_->has_driver()) ProcessState::WatchForks();
  return count;
}

absl::StatusOr<DeviceDescription> Platform::DescribeDevice(int ordinal) {
  SE_RETURN_IF_ERROR(CheckOrdinal(*this, ordinal));
  return backend_->DescribeDevice(ordinal);
}

absl::StatusOr<StreamExecutor*> Platform::ExecutorForDevice(int ordinal) {
  SE_RETURN_IF_ERROR(ProcessState::CheckNotForked());
  if (StreamExecutor* executor = executors_->Find(ordinal)) return executor;
  SE_RETURN_IF_ERROR(ProcessState::CheckMayCallDriver());
  absl::MutexLock creating(&executors_->creating);
  if (StreamExecutor* executor = executors_->Find(ordinal)) return executor;
  SE_ASSIGN_OR_RETURN(const auto options, ExecutorOptions::FromEnvironment());
  SE_ASSIGN_OR_RETURN(auto executor, CreateExecutor(ordinal, options));
  absl::MutexLock lock(&executors_->mutex);
  return executors_->by_ordinal[ordinal] = executor.release();
}

absl::StatusOr<std::unique_ptr<StreamExecutor>> Platform::CreateExecutor(
    int ordinal, const ExecutorOptions& options) {
  SE_RETURN_IF_ERROR(internal::Settings::FromEnvironment().error);
  SE_RETURN_IF_ERROR(CheckOrdinal(*this, ordinal));
  const internal::SignalsBlocked blocked;
  SE_ASSIGN_OR_RETURN(auto backend, backend_->CreateExecutor(ordinal));
  std::call_once(executors_->watched, [] {
    ProcessState::Watch();
    std::atexit(internal::ExecutorState::FinishAtExit);
  });
  std::string name = absl::StrCat(Name(), ":", ordinal);
  SE_ASSIGN_OR_RETURN(auto layered, internal::AddLayers(std::move(backend),
                                                        options, name, this));
  SE_ASSIGN_OR_RETURN(auto reaper, internal::Reaper::Start());
  return absl::WrapUnique(::new StreamExecutor(
      this, ordinal,
      std::make_unique<internal::ExecutorState>(this, std::move(name),
                                                std::move(layered),
                                                std::move(reaper), options)));
}

}  // namespace stream_executor::inline v1
