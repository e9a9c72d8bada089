#include "stream_executor/backends/plugin/plugin_stream.h"

#include <algorithm>
#include <cstddef>

#include "absl/container/inlined_vector.h"
#include "stream_executor/backends/plugin/boundary.h"
#include "stream_executor/backends/plugin/plugin_module.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::plugin {
namespace {

using internal::Command;

using ArgumentTypes = absl::InlinedVector<SeArgumentType, 16>;

static_assert(KernelArgType::kValue == SE_ARGUMENT_VALUE &&
              KernelArgType::kReadMemory == SE_ARGUMENT_READ_MEMORY &&
              KernelArgType::kWriteMemory == SE_ARGUMENT_WRITE_MEMORY);
static_assert(Command::kJoin == SE_COMMAND_JOIN &&
              Command::kLaunch == SE_COMMAND_LAUNCH &&
              Command::kCopy == SE_COMMAND_COPY &&
              Command::kFill == SE_COMMAND_FILL);

// The result points into `types`.
SeLaunch LaunchOf(internal::KernelInterface& kernel,
                  const LaunchDimensions& dims, KernelArgs args,
                  ArgumentTypes& types) {
  for (size_t i = 0; i < args.size(); ++i)
    types.push_back({args.type(i).size, args.type(i).kind});
  return {.struct_size = sizeof(SeLaunch),
          .flags = dims.cooperative ? SE_LAUNCH_COOPERATIVE : 0,
          .kernel = static_cast<PluginKernel&>(kernel).handle(),
          .threads = {dims.threads.x, dims.threads.y, dims.threads.z},
          .blocks = {dims.blocks.x, dims.blocks.y, dims.blocks.z},
          .cluster = {dims.cluster.x, dims.cluster.y, dims.cluster.z},
          .shared_bytes = dims.shared_bytes,
          .argument_count = args.size(),
          .values = args.values(),
          .types = types.empty() ? nullptr : types.data()};
}

class PluginEvent final : public internal::EventInterface {
 public:
  PluginEvent(const SePlugin& api, SeEvent* event)
      : api_(api), event_(event, api.destroy_event) {}

  static SeEvent* HandleOf(EventInterface& event) {
    return static_cast<PluginEvent&>(event).event_.get();
  }

  absl::StatusOr<bool> Poll() override {
    int32_t complete = 0;
    SE_RETURN_IF_ERROR(ToStatus(api_.poll_event(event_.get(), &complete)));
    return complete != 0;
  }
  absl::Status Wait() override {
    return ToStatus(api_.synchronize_event(event_.get()));
  }
  absl::StatusOr<absl::Duration> ElapsedSince(EventInterface& start) override {
    int64_t nanoseconds = 0;
    SE_RETURN_IF_ERROR(ToStatus(
        api_.elapsed_time(HandleOf(start), event_.get(), &nanoseconds)));
    return absl::Nanoseconds(nanoseconds);
  }

 private:
  const SePlugin& api_;
  const Handle<SeEvent> event_;
};

class PluginStream final : public internal::StreamInterface {
 public:
  PluginStream(const SePlugin& api, SeStream* stream)
      : api_(api), stream_(stream, api.destroy_stream) {}

  SeStream* handle() const { return stream_.get(); }

  absl::Status Launch(internal::KernelInterface& kernel,
                      const LaunchDimensions& dims, KernelArgs args) override {
    ArgumentTypes types;
    const SeLaunch launch = LaunchOf(kernel, dims, args, types);
    return ToStatus(api_.launch(handle(), &launch));
  }
  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override {
    return ToStatus(api_.copy_to_device(handle(), source, destination.address(),
                                        destination.size()));
  }
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override {
    return ToStatus(api_.copy_to_host(handle(), source.address(), destination,
                                      source.size()));
  }
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override {
    return ToStatus(api_.copy_on_device(handle(), source.address(),
                                        destination.address(), source.size()));
  }
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override {
    return ToStatus(api_.fill(handle(), memory.address(), memory.size(),
                              pattern.value, pattern.size));
  }

  absl::Status Record(internal::EventInterface& event) override {
    return ToStatus(api_.record_event(handle(), PluginEvent::HandleOf(event)));
  }
  absl::Status WaitFor(internal::EventInterface& event) override {
    return ToStatus(
        api_.wait_for_event(handle(), PluginEvent::HandleOf(event)));
  }
  absl::Status CallHost(void (*function)(void*), void* argument) override {
    return ToStatus(api_.call_host(handle(), function, argument));
  }

  absl::Status Synchronize() override {
    return ToStatus(api_.synchronize(handle()));
  }
  void* native_handle() override {
    return api_.native_stream ? api_.native_stream(handle()) : nullptr;
  }

 private:
  const SePlugin& api_;
  const Handle<SeStream> stream_;
};

class PluginCommandBuffer final : public internal::CommandBufferInterface {
 public:
  PluginCommandBuffer(const SePlugin& api, SeCommandBuffer* buffer,
                      const internal::CommandList& commands)
      : api_(api), buffer_(buffer, api.destroy_commands), commands_(commands) {}

  absl::Status Update(uint32_t index) override {
    const Command& command = commands_[index];
    const bool is_launch = command.kind == Command::kLaunch;
    ArgumentTypes types;
    const SeLaunch launch =
        is_launch ? LaunchOf(*command.kernel, command.dims, command.args, types)
                  : SeLaunch();
    const SeCommand given = {.struct_size = sizeof(SeCommand),
                             .kind = command.kind,
                             .after = command.after.data(),
                             .after_count = command.after.size(),
                             .launch = is_launch ? &launch : nullptr,
                             .source = command.source.address(),
                             .destination = command.destination.address(),
                             .size = command.destination.size(),
                             .pattern = command.pattern.value,
                             .pattern_size = command.pattern.size};
    return ToStatus(api_.set_command(buffer_.get(), index, &given));
  }

  absl::Status Submit(internal::StreamInterface& stream) override {
    return ToStatus(api_.submit_commands(
        static_cast<PluginStream&>(stream).handle(), buffer_.get()));
  }

 private:
  const SePlugin& api_;
  const Handle<SeCommandBuffer> buffer_;
  const internal::CommandList& commands_;
};

}  // namespace

std::unique_ptr<internal::StreamInterface> AdaptStream(const SePlugin& api,
                                                       SeStream* stream) {
  return std::make_unique<PluginStream>(api, stream);
}

std::unique_ptr<internal::EventInterface> AdaptEvent(const SePlugin& api,
                                                     SeEvent* event) {
  return std::make_unique<PluginEvent>(api, event);
}

absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
CreatePluginCommandBuffer(const SePlugin& api, SeDevice* device,
                          const internal::CommandList& commands) {
  if (api.create_commands == nullptr ||
      std::any_of(commands.begin(), commands.end(), [](const Command& command) {
        return command.kind > Command::kFill;
      })) {
    return absl::UnimplementedError(
        "the plugin has no command buffer for this");
  }
  const auto count = static_cast<uint32_t>(commands.size());
  SeCommandBuffer* created = nullptr;
  SE_RETURN_IF_ERROR(ToStatus(api.create_commands(device, count, &created)));
  if (created == nullptr) return NoResult("create_commands");
  auto buffer = std::make_unique<PluginCommandBuffer>(api, created, commands);
  for (uint32_t i = 0; i < count; ++i) SE_RETURN_IF_ERROR(buffer->Update(i));
  return buffer;
}

}  // namespace stream_executor::inline v1::plugin
