// cuBLAS on our streams and memory. It is opened at run time, so a program that
// uses it needs no CUDA toolkit to build, and still starts without it.

#ifndef STREAM_EXECUTOR_EXAMPLES_CUBLAS_H_
#define STREAM_EXECUTOR_EXAMPLES_CUBLAS_H_

#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "stream_executor/platform/stream_executor.h"

namespace examples {

namespace se = stream_executor;

// y = matrix * x, or y += matrix * x. The matrix is stored column by column.
template <typename Memory>
struct MatrixProduct {
  Memory matrix;
  Memory x;
  Memory y;
  int rows;
  int columns;
  bool adds;
};

// One cuBLAS handle. Thread-safe. The executor must outlive it.
class Cublas {
 public:
  static constexpr size_t kWorkspaceBytes = 1 << 20;

  // kUnavailable unless the executor is CUDA's and the dynamic loader finds
  // libcublas.so.13 or .12.
  static absl::StatusOr<std::unique_ptr<Cublas>> Open(
      se::StreamExecutor& executor);
  ~Cublas();

  // cuBLAS's own workspace would be shared by all streams, and in a capture it
  // would be allocated by nodes that a child graph can't hold. So the caller
  // brings one.
  absl::Status Multiply(se::Stream& stream,
                        const se::DeviceMemoryBase& workspace,
                        const MatrixProduct<se::DeviceMemoryBase>& product);

  // For a caller that makes its own native calls. It makes the context current
  // and picks the stream once, and then multiplies any number of times.
  class Session {
   public:
    Session(Cublas& cublas, void* native_stream,
            const se::DeviceMemoryBase& workspace);
    ~Session();

    absl::Status Multiply(const MatrixProduct<se::DeviceMemoryBase>& product);

   private:
    Cublas& cublas_;
    std::lock_guard<std::mutex> lock_;
    bool has_context_;
    absl::Status status_;
  };

 private:
  struct Functions;
  Cublas(std::unique_ptr<Functions> functions, void* context);

  std::unique_ptr<Functions> call_;
  void* context_;
  std::mutex mutex_;
  void* handle_ = nullptr;
};

}  // namespace examples

#endif  // STREAM_EXECUTOR_EXAMPLES_CUBLAS_H_
