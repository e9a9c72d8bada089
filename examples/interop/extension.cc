// A library for Python's ctypes that runs an Executable on a framework's own
// tensors and stream. with_pytorch.py calls it. Thread-compatible.

#include <map>
#include <memory>
#include <string>

#include "stream_executor/examples/interop/kernels.h"
#include "stream_executor/platform/dlpack.h"
#include "stream_executor/runtime/executable.h"

namespace se = stream_executor;

namespace {

// y = relu(y + 2 x), for `count` floats.
absl::StatusOr<std::unique_ptr<se::Executable>> MakeExecutable(int count) {
  se::ExecutableSpec spec;
  const auto module = spec.AddModule("kernels", examples::InteropKernels());
  const auto x = spec.AddAllocation("x", count * sizeof(float));
  const auto y = spec.AddAllocation("y", count * sizeof(float));
  const se::LaunchDimensions dims = {
      .threads = se::ThreadDim(256),
      .blocks = se::BlockDim((count + 255U) / 256)};
  spec.thunks.Add(se::KernelThunk(module, "saxpy", dims,
                                  {2.0F, se::Read(x), se::Write(y), count}));
  spec.thunks.Add(se::KernelThunk(module, "relu", dims, {se::Write(y), count}));
  return se::Executable::Create(std::move(spec));
}

class Layer {
 public:
  explicit Layer(int count) : executable_(MakeExecutable(count)) {}

  absl::Status Run(void* native_stream, const DLTensor& x, const DLTensor& y) {
    if (!executable_.ok()) return executable_.status();
    const auto executor =
        se::SelectExecutor("cuda:" + std::to_string(y.device.device_id));
    if (!executor.ok()) return executor.status();
    const auto x_memory = se::FromDLPack<const float>(**executor, x);
    if (!x_memory.ok()) return x_memory.status();
    const auto y_memory = se::FromDLPack<float>(**executor, y);
    if (!y_memory.ok()) return y_memory.status();

    // The Executable records a graph for each Stream, so the wrappers are kept.
    // PyTorch never destroys the streams under them.
    std::unique_ptr<se::Stream>& stream = streams_[{*executor, native_stream}];
    if (stream == nullptr) {
      auto wrapped = (*executor)->WrapStream(native_stream);
      if (!wrapped.ok()) return wrapped.status();
      stream = *std::move(wrapped);
    }
    return (*executable_)
        ->Run(*stream, se::BufferAllocations({*x_memory, *y_memory}));
  }

 private:
  std::map<std::pair<se::StreamExecutor*, void*>, std::unique_ptr<se::Stream>>
      streams_;
  absl::StatusOr<std::unique_ptr<se::Executable>> executable_;
};

}  // namespace

extern "C" {

void* layer_create(int count) { return new Layer(count); }

void layer_destroy(void* layer) { delete static_cast<Layer*>(layer); }

// Returns null, or an error that lasts until the thread's next call.
const char* layer_run(void* layer, void* stream, const DLManagedTensor* x,
                      const DLManagedTensor* y) {
  const absl::Status status =
      static_cast<Layer*>(layer)->Run(stream, x->dl_tensor, y->dl_tensor);
  if (status.ok()) return nullptr;
  thread_local std::string error;
  error = status.ToString();
  return error.c_str();
}

}  // extern "C"
