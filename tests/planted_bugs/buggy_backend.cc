#include "stream_executor/tests/planted_bugs/buggy_backend.h"

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "stream_executor/layers/wrappers/forwarding.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/plugin_registry.h"

namespace stream_executor::inline v1::conformance {
namespace {

using internal::Command;
using internal::EventInterface;
using internal::ExecutorWith;
using internal::ForwardingExecutor;
using internal::KernelInterface;
using internal::ModuleInterface;
using internal::StreamInterface;

// Holds the driver's module where a bug can share it, or take it away.
using ModuleSlot = std::shared_ptr<std::unique_ptr<ModuleInterface>>;

class SlotModule : public ModuleInterface {
 public:
  explicit SlotModule(ModuleSlot slot)
      : slot_(std::move(slot)), contents_((*slot_)->contents()) {}

  const Contents& contents() const override { return contents_; }
  absl::StatusOr<std::unique_ptr<KernelInterface>> GetKernel(
      const std::string& name) override {
    return (*slot_)->GetKernel(name);
  }
  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    return (*slot_)->GetGlobal(name);
  }

 private:
  ModuleSlot slot_;
  Contents contents_;
};

class BuggyExecutor : public ForwardingExecutor {
 public:
  BuggyExecutor(std::unique_ptr<StreamExecutorInterface> executor, Bug bug)
      : ForwardingExecutor(std::move(executor)),
        bug_(bug),
        description_(inner().description()) {
    description_.capabilities.occupancy |= bug == Bug::kCapabilityOverstated;
  }

  bool Has(Bug bug) const { return bug_ == bug; }

  void UnloadNewestStatefulModule() {
    const std::lock_guard lock(mutex_);
    if (const ModuleSlot slot = newest_stateful_.lock()) slot->reset();
  }

  const DeviceDescription& description() const override { return description_; }

  absl::StatusOr<std::unique_ptr<ModuleInterface>> LoadImage(
      const internal::Image& image, size_t part) override {
    if (Has(Bug::kCompiledSourceRefused) && image.format == "source")
      return absl::FailedPreconditionError("the code is for another device");
    SE_ASSIGN_OR_RETURN(auto module, inner().LoadImage(image, part));
    const bool stateful = module->contents().stateful;
    auto slot =
        std::make_shared<std::unique_ptr<ModuleInterface>>(std::move(module));
    const std::lock_guard lock(mutex_);
    if (stateful) newest_stateful_ = slot;
    if (Has(Bug::kSharedGlobals) || Has(Bug::kStaleCode)) {
      const std::string key = Has(Bug::kStaleCode)
                                  ? std::to_string(image.bytes.size())
                                  : std::string(image.bytes);
      if (ModuleSlot earlier = cache_[key].lock()) slot = std::move(earlier);
      cache_[key] = slot;
    }
    return Wrap(std::unique_ptr<ModuleInterface>(new SlotModule(slot)));
  }

  absl::StatusOr<void*> Allocate(uint64_t size) override {
    SE_ASSIGN_OR_RETURN(void* address, inner().Allocate(size + skew()));
    return static_cast<char*>(address) + skew();
  }
  void Deallocate(void* address, uint64_t size) override {
    inner().Deallocate(static_cast<char*>(address) - skew(), size + skew());
  }

  absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  CreateCommandBuffer(const internal::CommandList& commands) override {
    if (!Has(Bug::kLoopRunsOnce) && !Has(Bug::kElseNeverRuns))
      return ForwardingExecutor::CreateCommandBuffer(commands);
    const std::lock_guard lock(mutex_);
    internal::CommandList& changed = changed_lists_.emplace_back(commands);
    for (Command& command : changed) {
      if (Has(Bug::kLoopRunsOnce) && command.kind == Command::kWhile) {
        command.kind = Command::kIf;
        command.else_begin = command.end;
      } else if (Has(Bug::kElseNeverRuns) && command.kind == Command::kIf) {
        for (uint32_t i = command.else_begin; i < command.end; ++i)
          changed[i].kind = Command::kJoin;
      }
    }
    return ForwardingExecutor::CreateCommandBuffer(changed);
  }

 private:
  uint64_t skew() const { return Has(Bug::kMisalignedAllocation) ? 64 : 0; }

  const Bug bug_;
  DeviceDescription description_;
  std::mutex mutex_;
  ModuleSlot::weak_type newest_stateful_;
  std::map<std::string, ModuleSlot::weak_type> cache_;
  std::deque<internal::CommandList> changed_lists_;
};

template <typename Wrapper>
class Buggy : public Wrapper {
 public:
  using Wrapper::Wrapper;

 protected:
  BuggyExecutor& owner() const {
    return static_cast<BuggyExecutor&>(this->executor());
  }
  bool Has(Bug bug) const { return owner().Has(bug); }
};

class BuggyModule : public Buggy<internal::ForwardingModule> {
 public:
  using Buggy::Buggy;
  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    SE_ASSIGN_OR_RETURN(const auto global, inner().GetGlobal(name));
    return Has(Bug::kShortSymbol) ? global.ByteSlice(0, 4) : global;
  }
};

class BuggyEvent : public Buggy<internal::ForwardingEvent> {
 public:
  using Buggy::Buggy;
  absl::StatusOr<bool> Poll() override {
    return Has(Bug::kPollAlwaysComplete) ? true : inner().Poll();
  }
  absl::StatusOr<absl::Duration> ElapsedSince(EventInterface& start) override {
    return Has(Bug::kTimerReadsZero) ? absl::ZeroDuration()
                                     : Buggy::ElapsedSince(start);
  }

  bool recorded = false;
};

class BuggyCommands : public Buggy<internal::ForwardingCommandBuffer> {
 public:
  using Buggy::Buggy;
  absl::Status Update(uint32_t index) override {
    return Has(Bug::kDroppedUpdate) ? absl::OkStatus() : Buggy::Update(index);
  }
};

class BuggyStream : public Buggy<internal::ForwardingStream> {
 public:
  using Buggy::Buggy;
  ~BuggyStream() override { side_->Synchronize().IgnoreError(); }

  absl::Status Launch(KernelInterface& kernel, const LaunchDimensions& given,
                      KernelArgs args) override {
    LaunchDimensions dims = given;
    if (Has(Bug::kGridAxesSwapped)) std::swap(dims.blocks.y, dims.blocks.z);
    if (Has(Bug::kLargeGridCut)) dims.blocks.x &= 0xffff;
    if (Has(Bug::kArgumentsReadLate))
      return LaunchWithLatestArguments(kernel, dims, args);
    SE_RETURN_IF_ERROR(Buggy::Launch(kernel, dims, Changed(args)));
    if (Has(Bug::kEarlyUnload)) owner().UnloadNewestStatefulModule();
    return Has(Bug::kLaunchBlocks) ? Synchronize() : absl::OkStatus();
  }

  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override {
    if (Has(Bug::kUploadReadsAtTheCall))
      source = snapshots_
                   .emplace_back(static_cast<const char*>(source),
                                 destination.size())
                   .data();
    return inner().CopyToDevice(source, destination);
  }
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override {
    const uint64_t extra = Has(Bug::kDownloadOverruns) ? source.size() % 2 : 0;
    return inner().CopyToHost(
        DeviceMemoryBase(source.opaque(), source.size() + extra), destination);
  }
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override {
    const uint64_t size =
        source.size() - (Has(Bug::kShortCopy) ? source.size() % 4 : 0);
    return inner().CopyOnDevice(*source.ByteSlice(0, size),
                                *destination.ByteSlice(0, size));
  }
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override {
    if (Has(Bug::kPairFilledAsBytes) && pattern.size == 2)
      pattern = {pattern.value & 0xff, 1};
    return inner().Fill(memory, pattern);
  }

  absl::Status Record(EventInterface& event) override {
    if (Has(Bug::kEventKeepsFirstRecording) &&
        std::exchange(static_cast<BuggyEvent&>(event).recorded, true))
      return absl::OkStatus();
    return Buggy::Record(event);
  }
  absl::Status WaitFor(EventInterface& event) override {
    return Has(Bug::kDroppedEventWait) ? absl::OkStatus()
                                       : Buggy::WaitFor(event);
  }
  absl::Status CallHost(void (*function)(void*), void* argument) override {
    if (!Has(Bug::kCallbackHoldsNothingBack))
      return inner().CallHost(function, argument);
    SE_ASSIGN_OR_RETURN(const auto event, owner().inner().CreateEvent(false));
    SE_RETURN_IF_ERROR(inner().Record(*event));
    SE_RETURN_IF_ERROR(side_->WaitFor(*event));
    return side_->CallHost(function, argument);
  }
  absl::Status Synchronize() override {
    const absl::Status status = inner().Synchronize();
    return Has(Bug::kFaultSwallowed) ? absl::OkStatus() : status;
  }

 private:
  KernelArgsArray<4> Changed(KernelArgs args) const {
    KernelArgsArray<4> changed;
    for (size_t i = 0; i < args.size(); ++i) {
      if (args.type(i).is_memory()) {
        const DeviceMemoryBase& memory = args.memory(i);
        const uint64_t offset =
            Has(Bug::kSliceOffsetIgnored) ? memory.address() % 256 : 0;
        changed.add_argument(DeviceMemoryBase(
            static_cast<char*>(memory.opaque()) - offset, memory.size()));
      } else {
        std::string bytes(static_cast<const char*>(args.values()[i]),
                          args.type(i).size);
        if (Has(Bug::kWideScalarTruncated) && bytes.size() == 8)
          bytes.replace(4, 4, 4, '\0');
        changed.add_bytes_argument(bytes.data(), args.type(i).size);
      }
    }
    return changed;
  }

  // The arguments are kept with the kernel, and read when the launch starts.
  absl::Status LaunchWithLatestArguments(KernelInterface& kernel,
                                         const LaunchDimensions& dims,
                                         KernelArgs args) {
    const std::lock_guard lock(mutex_);
    latest_[&kernel].assign(args);
    std::function<void()>& launch =
        launches_.emplace_back([this, &kernel, dims] {
          {
            const std::lock_guard late(mutex_);
            side_->Launch(internal::Unwrap(kernel), dims, latest_[&kernel])
                .IgnoreError();
          }
          side_->Synchronize().IgnoreError();
        });
    return inner().CallHost(
        [](void* call) { (*static_cast<std::function<void()>*>(call))(); },
        &launch);
  }

  const std::unique_ptr<StreamInterface> side_ =
      *owner().inner().CreateStream({});
  std::deque<std::string> snapshots_;
  std::mutex mutex_;
  std::map<KernelInterface*, KernelArgsArray<4>> latest_;
  std::deque<std::function<void()>> launches_;
};

}  // namespace

std::unique_ptr<Platform> HostWith(Bug bug) {
  using Layer = ExecutorWith<
      BuggyStream,
      ExecutorWith<BuggyEvent,
                   ExecutorWith<BuggyModule,
                                ExecutorWith<BuggyCommands, BuggyExecutor>>>>;
  Platform& host = **PluginRegistry::Global().PlatformWithName("host");
  return std::make_unique<Platform>(
      internal::MakeLayer<Layer>(host.implementation(), "buggy", bug));
}

}  // namespace stream_executor::inline v1::conformance
