#include "stream_executor/platform/platform.h"

#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/backend/environment.h"
#include "stream_executor/platform/internal/executor_state.h"
#include "stream_executor/platform/internal/process_state.h"
#include "stream_executor/platform/internal/status_macros.h"
#include "stream_executor/platform/layers/checker/checker.h"
#include "stream_executor/platform/layers/trace/tracer.h"
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1 {
namespace {

using internal::ProcessState;
using internal::Variable;

absl::Status ReadSwitch(const char* name, bool& value) {
  const std::string text =
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(Variable(name)));
  if (text == "on" || text == "off") {
    value = text == "on";
  } else if (!text.empty() && !absl::SimpleAtob(text, &value)) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " must be 1, 0, on or off, not '", text, "'"));
  }
  return absl::OkStatus();
}

absl::Status CheckOrdinal(Platform& platform, int ordinal) {
  SE_ASSIGN_OR_RETURN(const int count, platform.VisibleDeviceCount());
  if (ordinal >= 0 && ordinal < count) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("there is no device ",
                                          platform.Name(), ":", ordinal, "; ",
                                          platform.Name(), " has ", count));
}

}  // namespace

absl::StatusOr<ExecutorOptions> ExecutorOptions::FromEnvironment() {
  ExecutorOptions options;
  SE_RETURN_IF_ERROR(
      ReadSwitch("STREAMEXEC_ALLOCATOR", options.caching_allocator));
  SE_RETURN_IF_ERROR(ReadSwitch("STREAMEXEC_CHECK", options.check));
  options.trace_file = Variable("STREAMEXEC_TRACE");
  if (const std::string_view limit = Variable("STREAMEXEC_MEMORY_LIMIT");
      !limit.empty() && !absl::SimpleAtoi(limit, &options.memory_limit)) {
    return absl::InvalidArgumentError(
        absl::StrCat("STREAMEXEC_MEMORY_LIMIT must be a number of bytes, not '",
                     limit, "'"));
  }
  return options;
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
  SE_RETURN_IF_ERROR(CheckOrdinal(*this, ordinal));
  SE_ASSIGN_OR_RETURN(auto backend, backend_->CreateExecutor(ordinal));
  std::call_once(executors_->watched, [] {
    ProcessState::Watch();
    std::atexit(internal::ExecutorState::FinishAtExit);
  });
  std::string name = absl::StrCat(Name(), ":", ordinal);
  if (!options.trace_file.empty()) {
    SE_ASSIGN_OR_RETURN(
        backend, internal::layers::Tracer::Create(std::move(backend), name,
                                                  options.trace_file));
  }
  if (options.check) {
    backend =
        std::make_unique<internal::layers::Checker>(std::move(backend), this);
  }
  SE_ASSIGN_OR_RETURN(auto reaper, internal::Reaper::Start());
  return absl::WrapUnique(::new StreamExecutor(
      this, ordinal,
      std::make_unique<internal::ExecutorState>(
          this, std::move(name), std::move(backend), std::move(reaper),
          internal::Allocator::Options{
              .caching = options.caching_allocator && !options.check,
              .limit = options.memory_limit})));
}

}  // namespace stream_executor::inline v1
