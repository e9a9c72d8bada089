#include "stream_executor/platform/kernel.h"

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {

using internal::Access;

absl::Status internal::CheckSignature(const Kernel* kernel, KernelArgs types) {
  if (kernel == nullptr)
    return absl::InvalidArgumentError("the kernel is null");
  return Access::State(*kernel).CheckArguments(types);
}

Kernel::Kernel(StreamExecutor* parent,
               std::unique_ptr<internal::KernelState> state)
    : parent_(parent), state_(std::move(state)) {}

Kernel::~Kernel() = default;

const std::string& Kernel::name() const { return state_->name(); }

std::string Kernel::demangled_name() const { return state_->demangled_name(); }

const KernelMetadata& Kernel::metadata() const { return state_->metadata(); }

ModuleHandle Kernel::module() const {
  return {state_->module_id(), &Access::State(*parent_)};
}

absl::StatusOr<int> Kernel::MaxActiveBlocksPerCore(
    ThreadDim threads, uint64_t shared_bytes) const {
  internal::Health& health = *Access::State(*parent_).health;
  SE_RETURN_IF_ERROR(health.CheckUsable());
  return health.Observe(state_->MaxActiveBlocksPerCore(threads, shared_bytes));
}

absl::StatusOr<void*> Kernel::native_handle() const {
  SE_RETURN_IF_ERROR(internal::ProcessState::CheckNotForked());
  SE_ASSIGN_OR_RETURN(const auto module, state_->NewReference());
  if (!parent_->GetDeviceDescription().capabilities.native_handles) {
    return absl::UnimplementedError(
        absl::StrCat(parent_->name(), " has no native kernels"));
  }
  return state_->backend().native_handle();
}

}  // namespace stream_executor::inline v1
