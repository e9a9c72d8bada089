// The layer behind ExecutorOptions::trace_file. docs/trace.md describes what it
// writes. Thread-safe.

#ifndef STREAM_EXECUTOR_LAYERS_TRACE_TRACER_H_
#define STREAM_EXECUTOR_LAYERS_TRACE_TRACER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "stream_executor/layers/wrappers/layer.h"

namespace stream_executor::inline v1::internal::layers {

class TraceFile;

struct KernelTime {
  std::string name;
  uint64_t launches = 0;
  absl::Duration total = {};
};

class Tracer final : public Layer {
 public:
  // `inner` has no layers of this folder.
  static absl::StatusOr<std::unique_ptr<Tracer>> Create(
      std::unique_ptr<StreamExecutorInterface> inner,
      const std::string& executor_name, const std::string& path);
  ~Tracer() override;

  // Writes the work that has finished. Gives its kernels, with the most time
  // first, or the first error of any write.
  absl::StatusOr<std::vector<KernelTime>> Flush();

  // For a process that is about to die. It ends every trace whole, without
  // asking any driver.
  static void FinishAll();

  void OnAllocate(const DeviceMemoryBase& memory,
                  StreamInterface* stream) override;
  void OnFree(const DeviceMemoryBase& memory) override;
  void OnSharedLoad() override;
  void OnCompile(absl::Duration time, bool from_cache) override;
  absl::Status AroundWait(Wait kind,
                          absl::FunctionRef<absl::Status()> wait) override;
  void OnExit() override;

  using Layer::Wrap;
  std::unique_ptr<ForwardingEvent> Wrap(
      std::unique_ptr<EventInterface> event) override;
  std::unique_ptr<ForwardingStream> Wrap(
      std::unique_ptr<StreamInterface> stream) override;
  absl::StatusOr<std::unique_ptr<ModuleInterface>> LoadImage(
      const Image& image, size_t part) override;
  absl::StatusOr<std::unique_ptr<CommandBufferInterface>> CreateCommandBuffer(
      const CommandList& commands) override;
  absl::StatusOr<void*> Allocate(uint64_t size) override;
  void Deallocate(void* address, uint64_t size) override;
  absl::StatusOr<void*> AllocateHost(uint64_t size) override;
  void DeallocateHost(void* address, uint64_t size) override;

 private:
  struct State;
  Tracer(std::unique_ptr<StreamExecutorInterface> inner,
         const std::string& executor_name, std::shared_ptr<TraceFile> file);

  std::unique_ptr<State> state_;
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_TRACE_TRACER_H_
