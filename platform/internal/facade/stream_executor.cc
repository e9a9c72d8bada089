#include "stream_executor/platform/stream_executor.h"

#include <optional>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/cpu_limits.h"
#include "stream_executor/platform/base/parallel_for.h"
#include "stream_executor/platform/base/process_state.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/suggestions.h"
#include "stream_executor/platform/base/thread.h"
#include "stream_executor/platform/internal/access.h"

namespace stream_executor::inline v1 {
namespace {

using internal::ExecutorState;
using internal::KernelState;
using internal::ModuleReference;
using internal::ModuleTable;
using internal::Observer;
using internal::ProcessState;
using internal::StreamState;

absl::StatusOr<DeviceMemoryBase> FindGlobal(ExecutorState& state,
                                            const ModuleReference& module,
                                            std::string_view name) {
  absl::StatusOr<DeviceMemoryBase> memory = module->GetGlobal(name);
  if (memory.ok()) state.NoteGlobal(*memory, module.id());
  return memory;
}

absl::StatusOr<DeviceMemoryBase> FindGlobalInAnyModule(ExecutorState& state,
                                                       std::string_view name) {
  const std::vector<ModuleReference> modules = state.modules.AllReferenced();
  std::optional<DeviceMemoryBase> found;
  std::vector<std::string_view> names;
  for (const ModuleReference& module : modules) {
    absl::StatusOr<DeviceMemoryBase> memory = FindGlobal(state, module, name);
    if (absl::IsNotFound(memory.status())) {
      names.insert(names.end(), module->globals().begin(),
                   module->globals().end());
      continue;
    }
    if (!memory.ok()) return memory;
    if (found) {
      return absl::InvalidArgumentError(
          absl::StrCat("more than one module has a global '", name,
                       "'; pass the handle of one"));
    }
    found = *memory;
  }
  if (found) return *found;
  return absl::NotFoundError(absl::StrCat("no loaded module has a global '",
                                          name, "'",
                                          internal::SuggestNames(name, names)));
}

absl::StatusOr<std::unique_ptr<KernelState>> NewKernelState(
    ExecutorState& state, const ModuleReference& module, std::string_view name,
    std::optional<size_t> arity) {
  SE_ASSIGN_OR_RETURN(internal::KernelInterface * kernel,
                      state.health->Observe(module->GetKernel(name)));
  if (const auto& sizes = kernel->metadata().parameter_sizes;
      arity && sizes && sizes->size() != *arity) {
    return absl::InvalidArgumentError(
        absl::StrCat("kernel '", name, "' takes ", sizes->size(),
                     " arguments but its spec's arity is ", *arity));
  }
  return std::make_unique<KernelState>(module, *kernel, state.device,
                                       state.observers, arity);
}

void ReportIfShared(ExecutorState& state,
                    const ModuleTable::Acquired& acquired) {
  if (acquired.fresh) return;
  for (Observer* observer : state.observers) observer->OnSharedLoad();
}

// Turns the reference into one that UnloadModule gives back.
ModuleHandle KeepAsLoad(ExecutorState& state, ModuleTable::Acquired acquired) {
  ReportIfShared(state, acquired);
  return {state.modules.KeepAsLoad(std::move(acquired.module)), &state};
}

absl::Status Lacks(const ExecutorState& state, std::string_view what) {
  return absl::UnimplementedError(absl::StrCat(state.name, " has no ", what));
}

absl::StatusOr<std::shared_ptr<StreamState>> AddStream(
    ExecutorState& state,
    absl::StatusOr<std::unique_ptr<internal::StreamInterface>> backend,
    StreamState::Role role) {
  if (!backend.ok()) return state.health->Observe(backend.status());
  auto stream = state.NewStreamState(*std::move(backend), role);
  state.streams->Add(stream);
  return stream;
}

}  // namespace

StreamExecutor::StreamExecutor(Platform* platform, int ordinal,
                               std::unique_ptr<ExecutorState> state)
    : platform_(platform), ordinal_(ordinal), state_(std::move(state)) {}

StreamExecutor::~StreamExecutor() {
  if (internal::AbandonIfGone(state_)) return;
  if (!state_->streams->Now().IsKnownToBeReached() &&
      ProcessState::InsideExit()) {
    ExecutorState::AwaitWorkAtExit();
    // Our exit handler, which comes later, does the rest.
    internal::Abandon(state_.release());
    return;
  }
  if (const absl::Status status = state_->streams->Now().Wait(); !status.ok()) {
    LOG(ERROR) << "leaving " << name() << " open: " << status.message();
    internal::Abandon(state_.release());
    return;
  }
  // reset() would set state_ to null first, but objects that the reaper
  // destroys meanwhile may still call this executor.
  delete state_.get();  // NOLINT(readability-uniqueptr-delete-release)
  static_cast<void>(state_.release());
}

void StreamExecutor::operator delete(StreamExecutor* executor,
                                     std::destroying_delete_t) {
  const auto destroy = [executor] {
    executor->~StreamExecutor();
    ::operator delete(executor);
  };
  // The destructor waits for host callbacks and for the reaper. On one of their
  // threads it would wait for itself, so a new thread runs it.
  if (ProcessState::Gone() ||
      !(ProcessState::InCallback() || executor->state_->reaper->IsThisThread()))
    return destroy();
  absl::StatusOr<std::thread> thread =
      internal::StartThread("se-destroy", destroy);
  thread.ok() ? thread->detach() : internal::Abandon(executor);
}

const std::string& StreamExecutor::name() const { return state_->name; }

const DeviceDescription& StreamExecutor::GetDeviceDescription() const {
  return state_->device;
}

absl::Status StreamExecutor::SynchronizeAllActivity() {
  SE_RETURN_IF_ERROR(ProcessState::CheckMayCallDriver());
  return ObservedWait(state_->observers, Observer::Wait::kAllWork, [&] {
    SE_RETURN_IF_ERROR(state_->streams->OwnWork().Wait());
    SE_RETURN_IF_ERROR(state_->reaper->Drain());
    return state_->health->Check();
  });
}

absl::Status StreamExecutor::CheckForLeaks() {
  if (!state_->is_checked) {
    return absl::FailedPreconditionError(
        "CheckForLeaks needs ExecutorOptions::check, or STREAMEXEC_CHECK=1");
  }
  SE_RETURN_IF_ERROR(SynchronizeAllActivity());
  return state_->CheckForLeaks();
}

absl::StatusOr<ModuleHandle> StreamExecutor::LoadModule(
    const MultiModuleLoaderSpec& spec, const LoadOptions& options) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_ASSIGN_OR_RETURN(ModuleTable::Acquired acquired,
                      state_->health->Observe(state_->modules.Acquire(
                          spec, ModuleTable::SpecKind::kModule, options)));
  return KeepAsLoad(*state_, std::move(acquired));
}

std::vector<absl::StatusOr<ModuleHandle>> StreamExecutor::LoadModules(
    absl::Span<const MultiModuleLoaderSpec> specs, const LoadOptions& options) {
  std::vector<absl::StatusOr<ModuleHandle>> results(specs.size());
  if (const absl::Status status = state_->health->CheckUsable(); !status.ok()) {
    results.assign(specs.size(), status);
    return results;
  }
  // A spec that the table already knows is served here. Only the others may
  // need compiling, so only they are spread over threads.
  std::vector<size_t> unknown;
  for (size_t i = 0; i < specs.size(); ++i) {
    if (auto known = state_->modules.AcquireKnown(
            specs[i], ModuleTable::SpecKind::kModule, options)) {
      results[i] = KeepAsLoad(*state_, *std::move(known));
    } else {
      unknown.push_back(i);
    }
  }
  internal::ParallelFor(unknown.size(), internal::UsableCores(), [&](size_t i) {
    results[unknown[i]] = LoadModule(specs[unknown[i]], options);
  });
  return results;
}

absl::Status StreamExecutor::UnloadModule(ModuleHandle module) {
  SE_RETURN_IF_ERROR(state_->CheckHandle(module));
  return state_->modules.Unload(module.id());
}

absl::StatusOr<std::unique_ptr<Kernel>> StreamExecutor::GetKernel(
    ModuleHandle module, std::string_view name) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_ASSIGN_OR_RETURN(const ModuleReference reference,
                      state_->FindModule(module));
  SE_ASSIGN_OR_RETURN(auto kernel,
                      NewKernelState(*state_, reference, name, std::nullopt));
  return absl::WrapUnique(new Kernel(this, std::move(kernel)));
}

absl::StatusOr<std::unique_ptr<Kernel>> StreamExecutor::GetKernel(
    const MultiKernelLoaderSpec& spec, const LoadOptions& options) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_ASSIGN_OR_RETURN(ModuleTable::Acquired acquired,
                      state_->health->Observe(state_->modules.Acquire(
                          spec, ModuleTable::SpecKind::kKernel, options)));
  ReportIfShared(*state_, acquired);
  auto kernel = NewKernelState(*state_, acquired.module,
                               spec.images()[acquired.image_index].kernel_name,
                               spec.arity());
  if (kernel.ok())
    return absl::WrapUnique(new Kernel(this, *std::move(kernel)));
  state_->modules.Discard(std::move(acquired));
  return kernel.status();
}

absl::Status StreamExecutor::UnloadKernel(const Kernel& kernel) {
  SE_RETURN_IF_ERROR(ProcessState::CheckNotForked());
  SE_RETURN_IF_ERROR(internal::CheckParent(this, kernel, "the kernel"));
  return kernel.state_->Unload();
}

absl::StatusOr<DeviceMemoryBase> StreamExecutor::FindSymbol(
    std::string_view name, ModuleHandle module, uint64_t element_size) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  if (!state_->device.capabilities.module_globals)
    return Lacks(*state_, "module globals");
  ModuleReference reference;
  if (module) {
    SE_ASSIGN_OR_RETURN(reference, state_->FindModule(module));
  }
  SE_ASSIGN_OR_RETURN(const DeviceMemoryBase memory,
                      state_->health->Observe(
                          reference ? FindGlobal(*state_, reference, name)
                                    : FindGlobalInAnyModule(*state_, name)));
  if (memory.size() % element_size != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "global '", name, "' has ", memory.size(),
        " bytes, which isn't a whole number of elements of ", element_size));
  }
  return WrapMemory(memory.opaque(), memory.size());
}

absl::StatusOr<ModuleInfo> StreamExecutor::GetModuleInfo(
    ModuleHandle module) const {
  SE_ASSIGN_OR_RETURN(const ModuleReference reference,
                      state_->FindModule(module));
  return reference->Info();
}

ModuleStatistics StreamExecutor::GetModuleStatistics() const {
  if (ProcessState::Forked()) return {};
  return state_->modules.GetStatistics();
}

absl::StatusOr<DeviceMemoryBase> StreamExecutor::AllocateElements(
    uint64_t count, uint64_t element_size) {
  return state_->Allocate(count, element_size, nullptr);
}

absl::Status StreamExecutor::Deallocate(const DeviceMemoryBase& memory) {
  return state_->Deallocate(memory, nullptr);
}

absl::Status StreamExecutor::DeallocateAt(void* address) {
  return state_->DeallocateAt(address, nullptr);
}

absl::StatusOr<DeviceMemoryBase> StreamExecutor::FindAllocation(
    const void* address) const {
  SE_RETURN_IF_ERROR(ProcessState::CheckNotForked());
  if (const auto memory = state_->FindAllocation(address)) return *memory;
  return absl::NotFoundError(absl::StrCat("no live allocation of ", name(),
                                          " holds 0x", absl::Hex(address)));
}

absl::StatusOr<DeviceMemoryBase> StreamExecutor::AllocateManaged(
    uint64_t size) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  if (!state_->device.capabilities.managed_memory)
    return Lacks(*state_, "managed memory");
  return state_->AllocateManaged(size);
}

absl::StatusOr<DeviceMemoryBase> StreamExecutor::RegisterHostMemory(
    void* host, uint64_t size) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  if (!state_->device.capabilities.host_registration)
    return Lacks(*state_, "way to pin the caller's memory");
  SE_ASSIGN_OR_RETURN(void* address, state_->health->Observe(
                                         state_->shared.Register(host, size)));
  return WrapMemory(address, size);
}

absl::Status StreamExecutor::UnregisterHostMemory(void* host) {
  // If the wait reports a fault or a checker's finding, the work has stopped
  // all the same, so go on. kFailedPrecondition means that it couldn't wait.
  absl::Status status = SynchronizeAllActivity();
  if (absl::IsFailedPrecondition(status)) return status;
  status.Update(state_->shared.Unregister(host));
  return status;
}

absl::StatusOr<HostMemory> StreamExecutor::AllocateHostMemory(uint64_t size) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  if (size == 0) return HostMemory();
  SE_ASSIGN_OR_RETURN(void* data, state_->health->Observe(
                                      state_->pinned.Allocate(size, nullptr)));
  for (Observer* observer : state_->observers)
    observer->OnHostAllocate(data, size);
  return HostMemory(this, data, size);
}

absl::Status StreamExecutor::TrimMemory() {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_RETURN_IF_ERROR(state_->allocator.Trim());
  SE_RETURN_IF_ERROR(state_->pinned.Trim());
  state_->staged_copier.Trim();
  return state_->health->Check();
}

AllocatorStatistics StreamExecutor::GetAllocatorStatistics() const {
  if (ProcessState::Forked()) return {};
  return state_->allocator.GetStatistics();
}

absl::StatusOr<MemoryUsage> StreamExecutor::DeviceMemoryUsage() const {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  return state_->health->Observe(state_->backend->GetMemoryUsage());
}

absl::Status StreamExecutor::EnablePeerAccess(StreamExecutor& peer) {
  return state_->EnablePeerAccess(*peer.state_);
}

bool StreamExecutor::CanEnablePeerAccess(const StreamExecutor& peer) const {
  return &peer == this ||
         (peer.platform_ == platform_ && state_->health->IsUsable() &&
          state_->bare_backend.CanAccessPeer(peer.state_->bare_backend));
}

absl::StatusOr<std::unique_ptr<Stream>> StreamExecutor::CreateStream(
    const StreamOptions& options) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_ASSIGN_OR_RETURN(auto stream,
                      AddStream(*state_, state_->backend->CreateStream(options),
                                StreamState::Role::kOwned));
  return internal::Access::NewStream(this, std::move(stream), options.priority);
}

absl::StatusOr<std::unique_ptr<Event>> StreamExecutor::NewEvent(bool timing) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_ASSIGN_OR_RETURN(auto event, state_->health->Observe(
                                      state_->backend->CreateEvent(timing)));
  return absl::WrapUnique(new Event(this, std::move(event)));
}

absl::StatusOr<std::unique_ptr<Event>> StreamExecutor::CreateEvent() {
  return NewEvent(/*timing=*/false);
}

absl::StatusOr<std::unique_ptr<Timer>> StreamExecutor::CreateTimer() {
  SE_ASSIGN_OR_RETURN(auto start, NewEvent(/*timing=*/true));
  SE_ASSIGN_OR_RETURN(auto stop, NewEvent(/*timing=*/true));
  return absl::WrapUnique(new Timer(std::move(start), std::move(stop)));
}

absl::StatusOr<std::unique_ptr<CommandBuffer>>
StreamExecutor::CreateCommandBuffer() {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  state_->reaper->WaitIfBehind();
  return absl::WrapUnique(new CommandBuffer(this));
}

absl::StatusOr<void*> StreamExecutor::native_handle() const {
  SE_RETURN_IF_ERROR(ProcessState::CheckNotForked());
  if (!state_->device.capabilities.native_handles)
    return Lacks(*state_, "native context");
  return state_->backend->native_handle();
}

absl::StatusOr<std::unique_ptr<Stream>> StreamExecutor::WrapStream(
    void* native_stream) {
  SE_RETURN_IF_ERROR(state_->health->CheckUsable());
  SE_ASSIGN_OR_RETURN(
      auto stream,
      AddStream(*state_, state_->backend->WrapStream(native_stream),
                StreamState::Role::kWrapped));
  return internal::Access::NewStream(this, std::move(stream));
}

DeviceMemoryBase StreamExecutor::WrapMemory(void* address,
                                            uint64_t size) const {
  return DeviceMemoryBase(address, size, state_.get());
}

internal::StreamExecutorInterface& StreamExecutor::implementation() const {
  return state_->bare_backend;
}

}  // namespace stream_executor::inline v1
