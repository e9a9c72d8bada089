// A module as another compiler might emit it, from a later header than ours: a
// longer kernel struct, an unknown flag and an unknown instruction set.

#include <cstring>

#include "stream_executor/platform/kernels/host_abi.h"

#ifndef VERSIONS_AHEAD
#define VERSIONS_AHEAD 0
#endif

// GCC makes this a unique symbol.
inline int& Calls() {
  static int calls = 0;
  return calls;
}

namespace ns {
int exported[2] = {3, 4};
}  // namespace ns

namespace {

const char* Count(const SeHostCall* call) {
  int* out = nullptr;
  std::memcpy(static_cast<void*>(&out), call->arguments, sizeof(out));
  *out = ++Calls() + ns::exported[1];
  return nullptr;
}

const char* FromTheFuture(const SeHostCall* /*call*/) {
  return "this CPU can't run that entry";
}

constexpr SeHostParameter kParameters[] = {{0, 8}};
constexpr SeHostEntry kEntries[] = {{FromTheFuture, 1000, 0},
                                    {Count, SE_HOST_ISA_BASELINE, 0}};
constexpr struct {
  SeHostKernel known;
  uint64_t added;
} kKernel = {{sizeof(kKernel), 0x80, "count", kParameters, kEntries, 1, 2}, 0};
constexpr const SeHostKernel* kKernels[] = {&kKernel.known};

}  // namespace

const SeHostModule se_host_module = {SE_HOST_ABI_VERSION + VERSIONS_AHEAD,
                                     sizeof(SeHostModule),
                                     0x8000,
                                     kKernels,
                                     kKernels + 1,
                                     nullptr,
                                     nullptr};
