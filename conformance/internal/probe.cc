#include "stream_executor/conformance/internal/probe.h"

#include "stream_executor/layers/wrappers/forwarding.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::conformance {
namespace {

using internal::ExecutorWith;
using internal::ForwardingExecutor;

class ProbedExecutor : public ForwardingExecutor {
 public:
  ProbedExecutor(std::unique_ptr<StreamExecutorInterface> inner, Probe* probe)
      : ForwardingExecutor(std::move(inner)), probe_(*probe) {}

  static Probe& Of(ForwardingExecutor& executor) {
    return static_cast<ProbedExecutor&>(executor).probe_;
  }

  absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadImage(
      const internal::Image& image, size_t part) override {
    if (probe_.before_load) SE_RETURN_IF_ERROR(probe_.before_load(image.bytes));
    auto module = ForwardingExecutor::LoadImage(image, part);
    if (module.ok()) ++probe_.loads;
    return module;
  }

  absl::StatusOr<void*> Allocate(uint64_t size) override {
    if (probe_.refuse_allocations)
      return absl::ResourceExhaustedError("the probe refuses to allocate");
    absl::StatusOr<void*> address = ForwardingExecutor::Allocate(size);
    if (address.ok()) ++probe_.allocations;  // A driver may refuse at first.
    return address;
  }

  void Deallocate(void* address, uint64_t size) override {
    ++probe_.frees;
    ForwardingExecutor::Deallocate(address, size);
  }

  absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
  CreateCommandBuffer(const internal::CommandList& commands) override {
    if (probe_.refuse_command_buffers)
      return absl::UnimplementedError("the probe has no command buffers");
    return ForwardingExecutor::CreateCommandBuffer(commands);
  }

 private:
  Probe& probe_;
};

class ProbedModule : public internal::ForwardingModule {
 public:
  using ForwardingModule::ForwardingModule;
  ~ProbedModule() override { ++ProbedExecutor::Of(executor()).unloads; }
};

class ProbedKernel : public internal::ForwardingKernel {
 public:
  ProbedKernel(ForwardingExecutor& executor,
               std::unique_ptr<internal::KernelInterface> kernel)
      : ForwardingKernel(executor, std::move(kernel)),
        metadata_(inner().metadata()) {
    if (ProbedExecutor::Of(executor).hide_signatures)
      metadata_.parameter_sizes.reset();
  }
  const KernelMetadata& metadata() const override { return metadata_; }

 private:
  KernelMetadata metadata_;
};

class ProbedCommands : public internal::ForwardingCommandBuffer {
 public:
  using ForwardingCommandBuffer::ForwardingCommandBuffer;
  absl::Status Update(uint32_t index) override {
    return ProbedExecutor::Of(executor()).refuse_updates
               ? absl::UnimplementedError("the probe refuses updates")
               : ForwardingCommandBuffer::Update(index);
  }
};

}  // namespace

Probe& NewProbe(Case& t, const ExecutorOptions& options) {
  using Layer = ExecutorWith<
      ProbedModule,
      ExecutorWith<ProbedKernel, ExecutorWith<ProbedCommands, ProbedExecutor>>>;
  Probe& probe = t.Keep(std::make_unique<Probe>());
  Platform& platform =
      t.Keep(std::make_unique<Platform>(internal::MakeLayer<Layer>(
          t.platform.implementation(), "probed", &probe)));
  probe.executor = &t.Watch(MUST(platform.CreateExecutor(t.ordinal, options)));
  return probe;
}

}  // namespace stream_executor::inline v1::conformance
