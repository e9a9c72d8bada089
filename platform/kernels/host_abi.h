/* The binary interface of a host module: a shared object whose kernels the host
 * backend runs. portable_kernel.h emits it, and so can a compiler. It is C.
 *
 * A module exports one symbol, `se_host_module`:
 *
 *   static const char* Run(const SeHostCall* call) { ...; return NULL; }
 *   static const SeHostParameter parameters[] = {{0, 8}, {8, 4}};
 *   static const SeHostEntry entries[] = {{Run, SE_HOST_ISA_BASELINE, 0}};
 *   static const SeHostKernel kernel = {
 *       sizeof(SeHostKernel), 0, "scale", parameters, entries, 2, 1};
 *   static const SeHostKernel* const kernels[] = {&kernel};
 *   const SeHostModule se_host_module = {
 *       SE_HOST_ABI_VERSION, sizeof(SeHostModule), SE_HOST_MODULE_LISTS_STATE,
 *       kernels, kernels + 1, NULL, NULL};
 *
 * Compiled modules are kept for years, so this layout only grows. A struct with
 * a `struct_size` gains fields at its end, and each side reads those that the
 * other's size covers. The other structs never change. Unknown flags are
 * ignored. Whatever an older loader can't ignore raises SE_HOST_ABI_VERSION,
 * and a loader runs every version up to its own.
 */

#ifndef STREAM_EXECUTOR_PLATFORM_KERNELS_HOST_ABI_H_
#define STREAM_EXECUTOR_PLATFORM_KERNELS_HOST_ABI_H_

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SE_HOST_ABI_VERSION 1
#define SE_HOST_MODULE_SYMBOL "se_host_module"

/* A request to run some of the blocks of one launch. */
typedef struct SeHostCall {
  uint32_t struct_size;
  uint32_t grid[3];      /* Blocks in the grid: x, y, z. None is 0. */
  uint32_t block[3];     /* Threads in a block: x, y, z. None is 0. */
  uint32_t scratch_size; /* The launch's dynamic shared memory, in bytes. */
  /* Blocks first_block to end_block - 1, where (x, y, z) has the number
   * x + grid[0] * (y + grid[1] * z). The range isn't empty. */
  uint64_t first_block;
  uint64_t end_block;
  /* Each argument at its parameter's offset. Aligned to 8 bytes. */
  const void* arguments;
  /* This call's alone, uninitialised, and aligned to 64 bytes. */
  void* scratch;
} SeHostCall;

/* Runs the blocks, on any thread and beside other calls. Returns NULL, or fails
 * the launch with a message that lasts as long as the module. */
typedef const char* (*SeHostFunction)(const SeHostCall* call);

/* Instruction sets. The numbers of one architecture rise with preference, and a
 * loader passes over those that it doesn't know. */
#define SE_HOST_ISA_BASELINE 0  /* Any CPU of the object's architecture. */
#define SE_HOST_ISA_X86_64_V3 3 /* AVX2, FMA, BMI1, BMI2. */
#define SE_HOST_ISA_X86_64_V4 4 /* Those, and AVX-512 F, BW, CD, DQ, VL. */

/* A kernel's code for one instruction set. */
typedef struct SeHostEntry {
  SeHostFunction function;
  uint32_t isa;
  uint32_t reserved; /* 0. */
} SeHostEntry;

/* Where an argument lies in SeHostCall.arguments. Offsets rise, and parameters
 * don't overlap. */
typedef struct SeHostParameter {
  uint32_t offset;
  uint32_t size;
} SeHostParameter;

typedef struct SeHostKernel {
  uint32_t struct_size;
  uint32_t flags;
  const char* name;
  const SeHostParameter* parameters;
  const SeHostEntry* entries; /* The loader takes the best that the CPU runs. */
  uint32_t parameter_count;
  uint32_t entry_count;
} SeHostKernel;

/* The kernel is the start of an SeHostTypedKernel, and has its struct_size. */
#define SE_HOST_KERNEL_HAS_TYPES 1u

typedef struct SeHostTypedKernel {
  SeHostKernel kernel;
  /* Each parameter's type in C, such as "int" or "float*", or else "struct".
   * Any other text leaves the type unknown. */
  const char* const* parameter_types;
} SeHostTypedKernel;

/* Kernels only read the variable. The host may still write it. */
#define SE_HOST_VARIABLE_CONSTANT 1u

/* Writable memory of the module that the host can look up by name. */
typedef struct SeHostVariable {
  uint32_t struct_size;
  uint32_t flags;
  const char* name; /* As in the source ("ns::counter"), or mangled. */
  void* address;
  uint64_t size;
} SeHostVariable;

/* The module keeps no state but its variables, so with none it is stateless and
 * its loads can be shared. Without this flag a module is stateful. */
#define SE_HOST_MODULE_LISTS_STATE 1u

/* The lists are ranges of pointers, so that a linker can gather them from many
 * object files. Null pointers in them are skipped. */
typedef struct SeHostModule {
  uint32_t abi_version;
  uint32_t struct_size;
  uint64_t flags;
  const SeHostKernel* const* kernels_begin;
  const SeHostKernel* const* kernels_end;
  const SeHostVariable* const* variables_begin;
  const SeHostVariable* const* variables_end;
} SeHostModule;

__attribute__((visibility("default"))) extern const SeHostModule se_host_module;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif /* STREAM_EXECUTOR_PLATFORM_KERNELS_HOST_ABI_H_ */
