#include "stream_executor/examples/cublas.h"

#include <dlfcn.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace examples {
namespace {

constexpr int kNotTransposed = 0;  // CUBLAS_OP_N

template <typename Function>
bool Bind(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

absl::Status Checked(const char* function, int code) {
  if (code == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(function, " gave error ", code));
}

}  // namespace

// cuBLAS works in the thread's current context, which we leave as we find it.
struct Cublas::Functions {
  int (*push_context)(void* context);
  int (*pop_context)(void** context);
  int (*create)(void** handle);
  int (*destroy)(void* handle);
  int (*set_stream)(void* handle, void* stream);
  int (*set_workspace)(void* handle, void* workspace, size_t bytes);
  int (*sgemv)(void* handle, int operation, int rows, int columns,
               const float* alpha, const void* matrix, int column_stride,
               const void* x, int x_stride, const float* beta, void* y,
               int y_stride);

  void PopContext() const {
    void* popped = nullptr;
    pop_context(&popped);
  }
};

Cublas::Cublas(std::unique_ptr<Functions> functions, void* context)
    : call_(std::move(functions)), context_(context) {}

absl::StatusOr<std::unique_ptr<Cublas>> Cublas::Open(
    se::StreamExecutor& executor) {
  if (executor.GetPlatform()->Name() != "cuda")
    return absl::UnavailableError("cuBLAS needs a CUDA device");
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* library = dlopen("libcublas.so.13", RTLD_NOW);
  if (library == nullptr) library = dlopen("libcublas.so.12", RTLD_NOW);
  if (driver == nullptr || library == nullptr) {
    return absl::UnavailableError(
        "libcublas.so.13 or .12 wasn't found: add its folder to "
        "LD_LIBRARY_PATH");
  }
  auto call = std::make_unique<Functions>();
  if (!Bind(driver, "cuCtxPushCurrent_v2", call->push_context) ||
      !Bind(driver, "cuCtxPopCurrent_v2", call->pop_context) ||
      !Bind(library, "cublasCreate_v2", call->create) ||
      !Bind(library, "cublasDestroy_v2", call->destroy) ||
      !Bind(library, "cublasSetStream_v2", call->set_stream) ||
      !Bind(library, "cublasSetWorkspace_v2", call->set_workspace) ||
      !Bind(library, "cublasSgemv_v2", call->sgemv))
    return absl::UnavailableError("cuBLAS or the driver lacks a function");

  const absl::StatusOr<void*> context = executor.native_handle();
  if (!context.ok()) return context.status();
  std::unique_ptr<Cublas> cublas(new Cublas(std::move(call), *context));
  absl::Status status =
      Checked("cuCtxPushCurrent", cublas->call_->push_context(*context));
  if (!status.ok()) return status;
  status = Checked("cublasCreate", cublas->call_->create(&cublas->handle_));
  cublas->call_->PopContext();
  if (!status.ok()) return status;
  return cublas;
}

Cublas::~Cublas() {
  if (handle_ == nullptr || call_->push_context(context_) != 0) return;
  call_->destroy(handle_);
  call_->PopContext();
}

absl::Status Cublas::Multiply(
    se::Stream& stream, const se::DeviceMemoryBase& workspace,
    const MatrixProduct<se::DeviceMemoryBase>& product) {
  const absl::StatusOr<void*> native_stream = stream.native_handle();
  if (!native_stream.ok()) return native_stream.status();
  return Session(*this, *native_stream, workspace).Multiply(product);
}

Cublas::Session::Session(Cublas& cublas, void* native_stream,
                         const se::DeviceMemoryBase& workspace)
    : cublas_(cublas), lock_(cublas.mutex_) {
  const Functions& call = *cublas.call_;
  status_ = Checked("cuCtxPushCurrent", call.push_context(cublas.context_));
  has_context_ = status_.ok();
  if (!has_context_) return;
  // In this order, because setting the stream resets the workspace.
  status_ = Checked("cublasSetStream",
                    call.set_stream(cublas.handle_, native_stream));
  status_.Update(Checked("cublasSetWorkspace",
                         call.set_workspace(cublas.handle_, workspace.opaque(),
                                            workspace.size())));
}

Cublas::Session::~Session() {
  if (has_context_) cublas_.call_->PopContext();
}

absl::Status Cublas::Session::Multiply(
    const MatrixProduct<se::DeviceMemoryBase>& product) {
  if (!status_.ok()) return status_;
  const float alpha = 1;
  const float beta = product.adds ? 1 : 0;
  return Checked(
      "cublasSgemv",
      cublas_.call_->sgemv(cublas_.handle_, kNotTransposed, product.rows,
                           product.columns, &alpha, product.matrix.opaque(),
                           product.rows, product.x.opaque(), 1, &beta,
                           product.y.opaque(), 1));
}

}  // namespace examples
