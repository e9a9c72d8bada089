// The host's part of portable_kernel.h, which alone includes it: turns the
// macros into plain loops, described by the tables of host_abi.h.
//
// Everything here has internal linkage. A static in an inline function or a
// template would otherwise be a unique symbol, which keeps a module mapped and
// is shared between its loads.

#ifndef STREAM_EXECUTOR_PLATFORM_KERNELS_HOST_TARGET_H_
#define STREAM_EXECUTOR_PLATFORM_KERNELS_HOST_TARGET_H_

#include "stream_executor/platform/kernels/host_abi.h"

// NOLINTBEGIN: macros that expand to declarations, with no standard library.
#define SE_FUNCTION static inline __attribute__((always_inline, unused))
#define SE_SHARED

// A multiply and an add are never fused, so that every instruction set gives
// the same bits. GCC vectorises guarded arithmetic only if it can't trap.
#ifdef __clang__
#pragma clang fp contract(off)
#define SE_INTERNAL_ENTRY __attribute__((flatten))
#else
#define SE_INTERNAL_ENTRY \
  __attribute__((flatten, optimize("fp-contract=off", "no-trapping-math")))
#endif

// A square root that may set errno keeps a loop scalar. `const` rules that out.
extern "C" __attribute__((const)) float sqrtf(float) noexcept;
extern "C" __attribute__((const)) double sqrt(double) noexcept;

namespace se_internal {
namespace {

template <typename T>
struct TypeName {
  static constexpr const char* kText = __is_class(T) ? "struct" : "";
};
template <typename T>
struct TypeName<T*> {
  static constexpr const char* kText = "void*";
};
template <typename T>
struct TypeName<const T*> : TypeName<T*> {};
#define SE_INTERNAL_NAME(T)                                       \
  template <>                                                     \
  struct TypeName<T> {                                            \
    [[maybe_unused]] static constexpr const char* kText = #T;     \
  };                                                              \
  template <>                                                     \
  struct TypeName<T*> {                                           \
    [[maybe_unused]] static constexpr const char* kText = #T "*"; \
  }
SE_INTERNAL_NAME(signed char);
SE_INTERNAL_NAME(unsigned char);
SE_INTERNAL_NAME(short);
SE_INTERNAL_NAME(unsigned short);
SE_INTERNAL_NAME(int);
SE_INTERNAL_NAME(unsigned int);
SE_INTERNAL_NAME(long);
SE_INTERNAL_NAME(unsigned long);
SE_INTERNAL_NAME(long long);
SE_INTERNAL_NAME(unsigned long long);
SE_INTERNAL_NAME(float);
SE_INTERNAL_NAME(double);

struct Axes {
  int x, y, z;
};

// What a kernel's body sees of the block that it runs.
struct Block {
  Axes index, size, grid_size;
  void* scratch;
  const char* error;
};

// The index in the grid of the block's first thread. It wraps, because a kernel
// that uses 64-bit indices may have more threads than an int counts.
SE_FUNCTION int Origin(const Block& block) {
  return int(unsigned(block.index.x) * unsigned(block.size.x));
}

// The first thread of the block whose index in the grid is at least `index`.
SE_FUNCTION int ThreadAt(const Block& block, se_i64 index) {
  index -= se_i64{block.index.x} * block.size.x;
  return index < 0 ? 0 : index > block.size.x ? block.size.x : int(index);
}

// GCC splits a loop at a guard, and so gets plain vector code, only when the
// guard tests one of the loop's own counters. So a section counts both the
// thread and its index in the grid, and SE_BLOCK_X * SE_BLOCK_SIZE_X gives
// their difference: adding SE_THREAD_X to that folds to the second counter. In
// all else, a factor of that product is an int.
template <bool kIsSize>
struct Factor {
  constexpr Factor(int factor, int product) : value(factor), origin(product) {}
  // Makes `c ? SE_BLOCK_X : a_short` an error, where it would narrow the int.
  template <typename T>
    requires(sizeof(T) < sizeof(int))
  Factor(T);
  constexpr operator int() const { return value; }

  int value;
  int origin;
};

template <bool kLeft, bool kRight>
  requires(kLeft != kRight)
SE_FUNCTION int operator*(Factor<kLeft> factor, Factor<kRight>) {
  return factor.origin;
}

// What hides the function se_origin within a section.
struct CountedOrigin {
  constexpr int operator()(const Block&) const { return origin; }
  int origin;
};

constexpr uint32_t AlignUp(uint32_t offset, uint32_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

// Reads the next argument. They are laid out like the members of a struct.
template <typename T>
SE_FUNCTION T NextArgument(const SeHostCall* call, uint32_t& offset) {
  static_assert(__is_trivially_copyable(T),
                "a kernel's parameters are copied as bytes");
  struct Bytes {
    char bytes[sizeof(T)];
  } bytes;
  offset = AlignUp(offset, alignof(T)) + sizeof(T);
  __builtin_memcpy(
      &bytes, static_cast<const char*>(call->arguments) + offset - sizeof(T),
      sizeof(T));
  return __builtin_bit_cast(T, bytes);
}

template <auto kBody>
struct Kernel;

template <typename... Parameters, void (*kBody)(Block&, Parameters...)>
struct Kernel<kBody> {
  SE_FUNCTION void RunBlocks(Block& block, uint64_t left,
                             Parameters... arguments) {
    while (left > 0) {
      const uint64_t room = block.grid_size.x - block.index.x;
      const int count = int(left < room ? left : room);
      left -= count;
      for (const int end = block.index.x + count; block.index.x < end;
           ++block.index.x) {
        kBody(block, arguments...);
        if (block.error != nullptr) return;
      }
      block.index.x = 0;
      if (++block.index.y < block.grid_size.y) continue;
      block.index.y = 0;
      ++block.index.z;
    }
  }

  // Runs a call's blocks. It is a constructor because only braces evaluate
  // their arguments in order.
  struct Run {
    __attribute__((always_inline)) Run(const SeHostCall* call,
                                       Parameters... arguments) {
      Block block = {
          {0, 0, 0},
          {int(call->block[0]), int(call->block[1]), int(call->block[2])},
          {int(call->grid[0]), int(call->grid[1]), int(call->grid[2])},
          call->scratch,
          nullptr};
      if (block.size.x < 1 || block.size.y < 1 || block.size.z < 1) {
        __builtin_unreachable();
      }
      if (call->first_block < call->grid[0]) {
        block.index.x = int(call->first_block);
      } else {
        const uint64_t row = call->first_block / call->grid[0];
        block.index = {int(call->first_block % call->grid[0]),
                       int(row % call->grid[1]), int(row / call->grid[1])};
      }
      const uint64_t count = call->end_block - call->first_block;
      // Most blocks are one row of threads. In a copy of the body that knows
      // it, a section is a single loop, with less to set up for each block.
      if (block.size.y == 1 && block.size.z == 1) {
        block.size.y = block.size.z = 1;
        RunBlocks(block, count, arguments...);
      } else {
        RunBlocks(block, count, arguments...);
      }
      error = block.error;
    }
    const char* error;
  };

  SE_FUNCTION const char* Call(const SeHostCall* call) {
    [[maybe_unused]] uint32_t offset = 0;
    return Run{call, NextArgument<Parameters>(call, offset)...}.error;
  }

  SE_INTERNAL_ENTRY static const char* Baseline(const SeHostCall* call) {
    return Call(call);
  }
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(SE_BASELINE_ONLY)
  SE_INTERNAL_ENTRY
  __attribute__((target("avx2,fma,bmi,bmi2"))) static const char* Avx2(
      const SeHostCall* call) {
    return Call(call);
  }
  SE_INTERNAL_ENTRY
  __attribute__((
      target("avx2,fma,bmi,bmi2,avx512f,avx512bw,avx512cd,"
             "avx512dq,avx512vl"))) static const char*
  Avx512(const SeHostCall* call) {
    return Call(call);
  }
  static constexpr SeHostEntry kEntries[] = {
      {Baseline, SE_HOST_ISA_BASELINE, 0},
      {Avx2, SE_HOST_ISA_X86_64_V3, 0},
      {Avx512, SE_HOST_ISA_X86_64_V4, 0}};
#else
  static constexpr SeHostEntry kEntries[] = {
      {Baseline, SE_HOST_ISA_BASELINE, 0}};
#endif

  struct Signature {
    SeHostParameter parameters[sizeof...(Parameters) + 1];
  };
  static constexpr Signature kSignature = [] {
    [[maybe_unused]] uint32_t end = 0;
    return Signature{{SeHostParameter{(end = AlignUp(end, alignof(Parameters)) +
                                             uint32_t{sizeof(Parameters)}) -
                                          uint32_t{sizeof(Parameters)},
                                      sizeof(Parameters)}...}};
  }();

  static constexpr const char* kTypes[] = {TypeName<Parameters>::kText..., ""};

  static constexpr SeHostTypedKernel Describe(const char* name) {
    return {{sizeof(SeHostTypedKernel), SE_HOST_KERNEL_HAS_TYPES, name,
             kSignature.parameters, kEntries, sizeof...(Parameters),
             sizeof(kEntries) / sizeof(SeHostEntry)},
            kTypes};
  }
};

// A variable's name with its namespaces. A macro can't see those, but the
// compiler spells them out for a type declared beside the variable:
// "... [with Tag = ns::counter_se_tag]".
template <typename Tag>
constexpr auto QualifiedName() {
  constexpr const char* kText = __PRETTY_FUNCTION__;
  constexpr unsigned kSize = sizeof(__PRETTY_FUNCTION__);
  struct {
    char text[kSize];
  } name = {};
  unsigned from = 0;
  while (kText[from] != '=') ++from;
  from += sizeof("= ") - 1;
  for (unsigned i = from; i < kSize - sizeof("_se_tag]"); ++i) {
    name.text[i - from] = kText[i];
  }
  return name;
}

// As calls to libm, these would keep a loop scalar.
#define SE_INTERNAL_DEFINE_HOST_MATH(T, f)                 \
  SE_FUNCTION T host_sqrt##f(T x) { return ::sqrt##f(x); } \
  SE_FUNCTION T host_fmin##f(T x, T y) {                   \
    return ((x < y) | (y != y)) ? x : y;                   \
  }                                                        \
  SE_FUNCTION T host_fmax##f(T x, T y) { return ((x > y) | (y != y)) ? x : y; }
SE_INTERNAL_DEFINE_HOST_MATH(float, f)
SE_INTERNAL_DEFINE_HOST_MATH(double, )

}  // namespace
}  // namespace se_internal

#define SE_INTERNAL_MATH(name) __builtin_##name
#define SE_INTERNAL_VECTOR_MATH(name) ::se_internal::host_##name

// The linker gathers each list from a section, and marks its two ends. The null
// entries make both sections exist.
#define SE_INTERNAL_LISTED(list) __attribute__((section(#list), used, retain))
SE_INTERNAL_LISTED(se_kernels) static const SeHostKernel* se_no_kernel;
SE_INTERNAL_LISTED(se_variables) static const SeHostVariable* se_no_variable;

extern "C" {
__attribute__((visibility(
    "hidden"))) extern const SeHostKernel *const __start_se_kernels[],
    *const __stop_se_kernels[];
__attribute__((visibility(
    "hidden"))) extern const SeHostVariable *const __start_se_variables[],
    *const __stop_se_variables[];

// Weak, so that several kernel files can make one module.
__attribute__((weak)) extern const SeHostModule se_host_module = {
    SE_HOST_ABI_VERSION, sizeof(SeHostModule), SE_HOST_MODULE_LISTS_STATE,
    __start_se_kernels,  __stop_se_kernels,    __start_se_variables,
    __stop_se_variables};
}

#define SE_INTERNAL_BODY(name, ...)                                  \
  SE_FUNCTION void se_body_##name(                                   \
      [[maybe_unused]] ::se_internal::Block& se_block __VA_OPT__(, ) \
          __VA_ARGS__)

#define SE_KERNEL(...) SE_INTERNAL_KERNEL(__VA_ARGS__)
#define SE_INTERNAL_KERNEL(name, ...)                                     \
  SE_INTERNAL_BODY(name, __VA_ARGS__);                                    \
  static constexpr SeHostTypedKernel se_kernel_##name =                   \
      ::se_internal::Kernel<se_body_##name>::Describe(#name);             \
  SE_INTERNAL_LISTED(se_kernels)                                          \
  static const SeHostKernel* se_listed_##name = &se_kernel_##name.kernel; \
  SE_INTERNAL_BODY(name, __VA_ARGS__)

#define SE_INTERNAL_STATE(flags, type, name, extent, ...)        \
  static type name extent = __VA_ARGS__;                         \
  struct name##_se_tag;                                          \
  static constexpr auto se_name_##name =                         \
      ::se_internal::QualifiedName<name##_se_tag>();             \
  static constexpr SeHostVariable se_variable_##name = {         \
      sizeof(SeHostVariable), flags, se_name_##name.text, &name, \
      sizeof(name)};                                             \
  SE_INTERNAL_LISTED(se_variables)                               \
  static const SeHostVariable* se_listed_##name = &se_variable_##name
#define SE_INTERNAL_VARIABLE(...) SE_INTERNAL_STATE(0, __VA_ARGS__)
#define SE_INTERNAL_CONSTANT(...) \
  SE_INTERNAL_STATE(SE_HOST_VARIABLE_CONSTANT, __VA_ARGS__)

#define SE_DYNAMIC_SHARED(type, name) \
  type* const name = static_cast<type*>(se_block.scratch)

#define SE_INTERNAL_TEXT(x) #x
#define SE_INTERNAL_TRAP(line)                                            \
  do {                                                                    \
    se_block.error = "SE_TRAP() at " __FILE__ ":" SE_INTERNAL_TEXT(line); \
    return;                                                               \
  } while (false)
#define SE_TRAP() SE_INTERNAL_TRAP(__LINE__)

SE_FUNCTION int se_origin(const ::se_internal::Block& block) {
  return ::se_internal::Origin(block);
}

#define SE_INTERNAL_THREAD(axis, number) (+se_thread_##axis)
#define SE_INTERNAL_BLOCK(axis, number) (+se_block.index.axis)
#define SE_INTERNAL_BLOCK_SIZE(axis, number) (+se_block.size.axis)
#define SE_INTERNAL_GRID_SIZE(axis, number) (+se_block.grid_size.axis)
#undef SE_BLOCK_X
#undef SE_BLOCK_SIZE_X
#define SE_BLOCK_X \
  (::se_internal::Factor<false>(se_block.index.x, se_origin(se_block)))
#define SE_BLOCK_SIZE_X \
  (::se_internal::Factor<true>(se_block.size.x, se_origin(se_block)))

#define SE_INTERNAL_SECTION(first, end)                                        \
  for (int se_thread_z = 0; se_thread_z < se_block.size.z; ++se_thread_z)      \
    for (int se_thread_y = 0; se_thread_y < se_block.size.y; ++se_thread_y)    \
      for (int se_thread_x = first, se_end = end,                              \
               se_index = ::se_internal::Origin(se_block) + se_thread_x;       \
           se_thread_x < se_end; ++se_thread_x, ++se_index)                    \
        switch ([[maybe_unused]] const ::se_internal::CountedOrigin se_origin{ \
            se_index - se_thread_x};                                           \
                0)                                                             \
        default:
#define SE_THREADS SE_INTERNAL_SECTION(0, se_block.size.x)
#define SE_THREADS_BETWEEN(first, end)                          \
  SE_INTERNAL_SECTION(::se_internal::ThreadAt(se_block, first), \
                      ::se_internal::ThreadAt(se_block, end))
// NOLINTEND

#endif  // STREAM_EXECUTOR_PLATFORM_KERNELS_HOST_TARGET_H_
