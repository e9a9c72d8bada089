#include "stream_executor/backends/cuda/cuda_own_kernels.h"

#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::cuda {
namespace {

// The driver supplies cudaGraphSetConditional.
constexpr const char* kConditionPtx = R"(.version 8.0
.target sm_50
.address_size 64

.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

.visible .entry streamexec_set_condition(.param .u64 condition,
                                         .param .u64 flag)
{
  .reg .pred %is_set;
  .reg .b32 %value;
  .reg .b64 %handle, %address;
  ld.param.u64 %handle, [condition];
  ld.param.u64 %address, [flag];
  ld.u32 %value, [%address];
  setp.ne.u32 %is_set, %value, 0;
  selp.u32 %value, 1, 0, %is_set;
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %handle;
    st.param.b32 [second], %value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}
)";

constexpr const char* kCopyOrFillPtx = R"(.version 8.0
.target sm_50
.address_size 64

.visible .entry streamexec_copy_or_fill(.param .align 8 .b8 work[32])
{
  .reg .pred %copies, %jumps;
  .reg .b32 %block, %threads, %thread, %word<4>;
  .reg .b64 %to, %from, %left, %offset;
  ld.param.u64 %to, [work];
  ld.param.u64 %from, [work+8];
  ld.param.u64 %left, [work+16];
  ld.param.u32 %word0, [work+24];
  setp.ne.u64 %copies, %from, 0;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %offset, %thread;
  mad.wide.u32 %offset, %block, %threads, %offset;
  mul.lo.u64 %offset, %offset, 16;
  add.u64 %to, %to, %offset;
  add.u64 %from, %from, %offset;
  sub.s64 %left, %left, %offset;
  setp.lt.s64 %jumps, %left, 16;
  @%jumps bra LAST_BYTES;
  mov.b32 %word1, %word0;
  mov.b32 %word2, %word0;
  mov.b32 %word3, %word0;
  @%copies ld.global.v4.u32 {%word0, %word1, %word2, %word3}, [%from];
  st.global.v4.u32 [%to], {%word0, %word1, %word2, %word3};
  ret;
LAST_BYTES:
  setp.le.s64 %jumps, %left, 0;
  @%jumps ret;
  @%copies ld.global.u8 %word0, [%from];
  st.global.u8 [%to], %word0;
  shf.r.wrap.b32 %word0, %word0, %word0, 8;
  add.u64 %to, %to, 1;
  add.u64 %from, %from, 1;
  sub.s64 %left, %left, 1;
  bra LAST_BYTES;
}
)";

}  // namespace

absl::StatusOr<CUfunction> OwnKernel::Get() {
  absl::MutexLock lock(&mutex_);
  if (function_ != nullptr) return function_;
  const CudaDevice& device = module_.device();
  if (module_.get() == nullptr) {
    const absl::Status status =
        device.CallRelaxed(&CudaApi::ModuleLoadData, module_.out(), ptx_);
    if (absl::IsFailedPrecondition(status))
      return absl::UnimplementedError(status.message());
    SE_RETURN_IF_ERROR(status);
  }
  SE_RETURN_IF_ERROR(device.CallRelaxed(&CudaApi::ModuleGetFunction, &function_,
                                        module_.get(), name_));
  return function_;
}

bool OwnKernel::IsLoaded() {
  absl::MutexLock lock(&mutex_);
  return function_ != nullptr;
}

OwnKernels::OwnKernels(const CudaDevice& device)
    : set_condition(device, kConditionPtx, "streamexec_set_condition"),
      copy_or_fill(device, kCopyOrFillPtx, "streamexec_copy_or_fill") {}

}  // namespace stream_executor::inline v1::cuda
