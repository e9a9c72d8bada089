// The layer behind ExecutorOptions::check. docs/checker.md says what it finds.
//
// It must be the outermost layer, under an allocator that doesn't cache. The
// core tells it of the calls that reach no backend. Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_LAYERS_CHECKER_CHECKER_H_
#define STREAM_EXECUTOR_PLATFORM_LAYERS_CHECKER_CHECKER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stream_executor/platform/layers/layer.h"

namespace stream_executor::inline v1::internal::layers {

class Checker final : public Layer {
 public:
  // Checkers with equal `platform` follow each other's work.
  Checker(std::unique_ptr<StreamExecutorInterface> inner, const void* platform);
  ~Checker() override;

  // The caller's allocations and frees. These call no driver.
  void NoteOrderedAllocation(const DeviceMemoryBase& memory,
                             StreamInterface& stream);
  // `stream` is null outside stream order.
  absl::Status NoteFree(const DeviceMemoryBase& memory,
                        StreamInterface* stream);
  void NoteHostAllocation(const void* address, uint64_t size);
  void NoteHostFree(const void* address);

  // Calls `wait`, which waits for all of the executor's streams.
  absl::Status AwaitAllWork(absl::FunctionRef<absl::Status()> wait);
  // After a wait: a finding whose own call had returned by then, once.
  absl::Status TakeLateFinding();

  // A finding if the executor has memory, or any of `modules`, left. It calls
  // no driver.
  absl::Status CheckForLeaks(std::vector<std::string> modules);

  // An executor with no checker has been given these.
  static void NoteUnseenWait(EventInterface& event);
  static void NoteUnseenUse(const void* platform,
                            const DeviceMemoryBase& memory);

  using Layer::Wrap;
  std::unique_ptr<ForwardingModule> Wrap(
      std::unique_ptr<ModuleInterface> module) override;
  std::unique_ptr<ForwardingEvent> Wrap(
      std::unique_ptr<EventInterface> event) override;
  std::unique_ptr<ForwardingStream> Wrap(
      std::unique_ptr<StreamInterface> stream) override;
  absl::StatusOr<std::unique_ptr<StreamInterface>> WrapStream(
      void* native_stream) override;
  absl::StatusOr<std::unique_ptr<CommandBufferInterface>> CreateCommandBuffer(
      const CommandList& commands) override;
  absl::StatusOr<void*> Allocate(uint64_t size) override;
  void Deallocate(void* address, uint64_t size) override;
  void DeallocateHost(void* address, uint64_t size) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_PLATFORM_LAYERS_CHECKER_CHECKER_H_
