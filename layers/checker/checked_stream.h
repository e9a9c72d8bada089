// The checker's streams, events and command buffers.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_CHECKED_STREAM_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_CHECKED_STREAM_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "stream_executor/layers/checker/contents.h"
#include "stream_executor/layers/checker/ledger.h"
#include "stream_executor/layers/wrappers/layer.h"

namespace stream_executor::inline v1::internal::layers {

class CheckedEvent final : public LayerEvent {
 public:
  CheckedEvent(Layer& layer, std::unique_ptr<EventInterface> inner,
               Ledger& ledger)
      : LayerEvent(layer, std::move(inner)), ledger_(ledger) {}

  absl::StatusOr<bool> Poll() override;
  absl::Status Wait() override;

  Clock& clock() { return clock_; }  // Guarded by the ledger.

 private:
  Ledger& ledger_;
  Clock clock_;
};

class CheckedStream final : public LayerStream {
 public:
  CheckedStream(Layer& layer, std::unique_ptr<StreamInterface> inner,
                Ledger& ledger, Inspector& inspector, bool is_callers);
  ~CheckedStream() override;

  Ledger::Stream& order() { return order_; }
  // Checks work that needs no watching, and then calls `queue`.
  absl::Status Queue(const Operation& operation,
                     absl::FunctionRef<absl::Status()> queue);

  void SetId(uint64_t id) override;
  absl::Status Launch(KernelInterface& kernel, const LaunchDimensions& dims,
                      KernelArgs args) override;
  absl::Status CopyToDevice(const void* source,
                            const DeviceMemoryBase& destination) override;
  absl::Status CopyToHost(const DeviceMemoryBase& source,
                          void* destination) override;
  absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                            const DeviceMemoryBase& destination) override;
  absl::Status Fill(const DeviceMemoryBase& memory,
                    FillPattern pattern) override;
  absl::Status Record(EventInterface& event) override;
  absl::Status WaitFor(EventInterface& event) override;
  absl::Status Synchronize() override;
  void* native_handle() override;
  absl::Status BeginCapture() override;
  absl::StatusOr<std::shared_ptr<CapturedWork>> EndCapture() override;

 private:
  absl::Status CopyFromDevice(const Operation& copy,
                              absl::FunctionRef<absl::Status()> queue);

  Ledger& ledger_;
  const ContentChecks contents_;
  Ledger::Stream order_;
  // The sum of the work since BeginCapture.
  std::unique_ptr<Operation> recording_;
};

class CheckedCommandBuffer final : public LayerCommandBuffer {
 public:
  CheckedCommandBuffer(Layer& layer, const CommandList& commands,
                       Ledger& ledger)
      : LayerCommandBuffer(layer, commands), ledger_(ledger) {}

  absl::Status Update(uint32_t index) override;
  absl::Status Submit(StreamInterface& stream) override;

 private:
  Ledger& ledger_;
  bool is_checked_ = false;
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_CHECKED_STREAM_H_
