#include "stream_executor/runtime/thunk.h"

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/errors.h"
#include "stream_executor/runtime/internal/kernel_cache.h"
#include "stream_executor/runtime/internal/thunk_casts.h"

namespace stream_executor::inline v1 {
namespace {

// A loop or branch names the thunk within it that failed.
absl::Status CallThunk(const Thunk* thunk,
                       absl::FunctionRef<absl::Status()> call) {
  if (thunk == nullptr) return absl::InvalidArgumentError("a thunk is null");
  if (internal::AsControl(*thunk) != nullptr) return call();
  return internal::WithContext(*thunk, internal::CallUser(call));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Kernel>> InitializeParams::GetKernel(
    ModuleId module, std::string_view name) const {
  if (executor == nullptr)
    return absl::InvalidArgumentError("InitializeParams has no executor");
  if (module.index >= modules.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("kernel '", name, "' is asked of module ", module.index,
                     ", but there are ", modules.size(), " modules"));
  }
  if (kernel_cache == nullptr)
    return executor->GetKernel(modules[module.index], name);
  internal::KernelCache::ByName& known = kernel_cache->OfModule(module.index);
  if (const auto found = known.find(name); found != known.end())
    return found->second;
  SE_ASSIGN_OR_RETURN(std::shared_ptr<const Kernel> kernel,
                      executor->GetKernel(modules[module.index], name));
  known.emplace(name, kernel);
  return kernel;
}

absl::StatusOr<DeviceMemoryBase> ExecuteParams::GetDeviceAddress(
    const BufferAllocation::Slice& slice) const {
  if (buffers == nullptr)
    return absl::InvalidArgumentError("ExecuteParams has no buffers");
  return buffers->GetDeviceAddress(slice, scalars);
}

absl::StatusOr<const ScalarValue*> ExecuteParams::GetScalar(
    Scalar scalar) const {
  if (scalars != nullptr) {
    if (const ScalarValue* value = scalars->Find(scalar)) return value;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the run has no scalar ", scalar.index));
}

absl::Status ThunkSequence::Initialize(const InitializeParams& params) const {
  if (params.executor == nullptr)
    return absl::InvalidArgumentError("InitializeParams has no executor");
  for (size_t i = 0; i < size(); ++i) {
    Thunk* thunk = thunks_[i].get();
    absl::Status status =
        CallThunk(thunk, [&] { return thunk->Initialize(params); });
    if (status.ok()) continue;
    while (i > 0) thunks_[--i]->Release(*params.executor);
    return status;
  }
  return absl::OkStatus();
}

void ThunkSequence::Release(StreamExecutor& executor) const {
  for (size_t i = size(); i-- > 0;) {
    if (thunks_[i] != nullptr) thunks_[i]->Release(executor);
  }
}

absl::Status ThunkSequence::ExecuteOnStream(const ExecuteParams& params) const {
  for (const std::unique_ptr<Thunk>& thunk : thunks_) {
    SE_RETURN_IF_ERROR(
        CallThunk(thunk.get(), [&] { return thunk->ExecuteOnStream(params); }));
  }
  return absl::OkStatus();
}

}  // namespace stream_executor::inline v1
