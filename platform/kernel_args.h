// Kernel arguments. Most callers just list them in Stream::Launch. Where they
// are known only at run time:
//
//   KernelArgsArray<4> args;
//   args.add_argument(2.0f);
//   args.add_device_memory_argument(x);
//   stream->Launch(dims, *kernel, args);
//
// An argument is device memory, nullptr, or any trivially copyable value. A
// value of the wrong kind, such as an int for a float, gets a warning.

#ifndef STREAM_EXECUTOR_PLATFORM_KERNEL_ARGS_H_
#define STREAM_EXECUTOR_PLATFORM_KERNEL_ARGS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "absl/container/inlined_vector.h"
#include "stream_executor/platform/device_memory.h"
#include "stream_executor/platform/kernel_metadata.h"

namespace stream_executor::inline v1 {

enum class MemoryAccess : uint8_t { kRead, kWrite };  // kWrite may read, too.

// The argument for a __local parameter of an OpenCL kernel. Give one for each,
// in its place. If a launch gives none, each has the launch's shared bytes.
struct LocalMemory {
  uint64_t bytes = 0;
};

struct KernelArgType {
  enum Kind : uint16_t { kValue, kReadMemory, kWriteMemory };

  bool is_memory() const { return kind != kValue; }
  // The bytes that hold the argument on the host.
  size_t stored_size() const {
    return is_memory() ? sizeof(DeviceMemoryBase) : size;
  }

  // Whether the two are passed in the same way.
  friend bool operator==(const KernelArgType& a, const KernelArgType& b) {
    return a.size == b.size && a.kind == b.kind;
  }

  uint32_t size = 0;  // The bytes that the kernel receives.
  Kind kind = kValue;
  ParameterKind holds = ParameterKind::kUnknown;
  uint8_t reserved = 0;
};

// A view of a launch's arguments. It borrows them.
class KernelArgs {
 public:
  constexpr KernelArgs() = default;
  // A memory argument's value is a DeviceMemoryBase.
  constexpr KernelArgs(const void* const* values, const KernelArgType* types,
                       size_t size)
      : values_(values), types_(types), size_(size) {}

  size_t size() const { return size_; }
  const KernelArgType& type(size_t i) const { return types_[i]; }
  // values()[i] points to the type(i).size bytes that the kernel receives.
  const void* const* values() const { return values_; }
  // Requires type(i).is_memory().
  const DeviceMemoryBase& memory(size_t i) const {
    return *static_cast<const DeviceMemoryBase*>(values_[i]);
  }

 private:
  const void* const* values_ = nullptr;
  const KernelArgType* types_ = nullptr;
  size_t size_ = 0;
};

namespace internal {

template <typename T>
inline constexpr bool kIsReadOnlyMemory = false;
template <typename T>
inline constexpr bool kIsReadOnlyMemory<DeviceMemory<const T>> = true;
inline constexpr DeviceMemoryBase kNullMemory;

constexpr KernelArgType MemoryArgType(MemoryAccess access) {
  return {sizeof(void*),
          access == MemoryAccess::kRead ? KernelArgType::kReadMemory
                                        : KernelArgType::kWriteMemory,
          ParameterKind::kPointer};
}

template <typename T>
constexpr ParameterKind KindOfValue() {
  if (std::is_same_v<T, LocalMemory>) return ParameterKind::kLocal;
  if (std::is_pointer_v<T>) return ParameterKind::kPointer;
  if (std::is_integral_v<T> || std::is_enum_v<T>)
    return ParameterKind::kInteger;
  if (std::is_floating_point_v<T>) return ParameterKind::kFloat;
  // An array may well hold the raw bytes of something else.
  const bool is_array = requires { typename T::iterator; };
  return (std::is_class_v<T> && !is_array) ? ParameterKind::kStruct
                                           : ParameterKind::kUnknown;
}

template <typename T>
constexpr KernelArgType ArgType() {
  if constexpr (kIsReadOnlyMemory<T> || std::is_null_pointer_v<T>) {
    return MemoryArgType(MemoryAccess::kRead);
  } else if constexpr (std::is_base_of_v<DeviceMemoryBase, T>) {
    return MemoryArgType(MemoryAccess::kWrite);
  } else {
    static_assert(
        std::is_trivially_copyable_v<T>,
        "a kernel argument must be device memory or trivially copyable");
    static_assert(!std::is_convertible_v<T, const DeviceMemoryBase*>,
                  "pass device memory itself, and not its host address");
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    return {sizeof(T), KernelArgType::kValue, KindOfValue<T>()};
  }
}

template <typename T>
const void* ArgValue(const T& value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return &kNullMemory;
  } else {
    return static_cast<const void*>(&value);
  }
}

// Views arguments that are known at compile time, without copying them.
template <typename... Args>
class ArgPack {
 public:
  explicit ArgPack(const Args&... args) : values_{ArgValue(args)...} {}
  KernelArgs view() const {
    return {values_.data(), kTypes.data(), sizeof...(Args)};
  }

 private:
  static constexpr std::array<KernelArgType, sizeof...(Args)> kTypes = {
      ArgType<Args>()...};
  std::array<const void*, sizeof...(Args)> values_;
};

// True of a list of arguments, and false of one KernelArgs or KernelArgsArray.
template <typename... Args>
concept LooseArgs = (!std::is_convertible_v<const Args&, KernelArgs> && ...);

}  // namespace internal

// Owns copies of arguments. It holds N scalars or buffers without allocating,
// and grows as needed.
template <size_t N>
class KernelArgsArray {
 public:
  KernelArgsArray() = default;
  explicit KernelArgsArray(KernelArgs args) { assign(args); }
  KernelArgsArray(const KernelArgsArray& other) { assign(other); }
  KernelArgsArray& operator=(const KernelArgsArray& other) {
    if (this != &other) assign(other);
    return *this;
  }

  template <typename T>
  void add_argument(const T& value) {
    Add(internal::ArgType<T>(), internal::ArgValue(value));
  }
  void add_device_memory_argument(const DeviceMemoryBase& memory,
                                  MemoryAccess access = MemoryAccess::kWrite) {
    Add(internal::MemoryArgType(access), &memory);
  }
  void add_bytes_argument(const void* bytes, uint32_t size) {
    Add({size, KernelArgType::kValue}, bytes);
  }

  // Replaces the contents with a copy of `args`, which must lie elsewhere.
  void assign(KernelArgs args) {
    if (Overwrite(args)) return;
    clear();
    for (size_t i = 0; i < args.size(); ++i)
      Add(args.type(i), args.values()[i]);
  }
  // Keeps the capacity.
  void clear() {
    values_.resize(0);
    types_.resize(0);
    words_.resize(0);
  }

  size_t number_of_arguments() const { return types_.size(); }
  operator KernelArgs() const {  // NOLINT(google-explicit-constructor)
    return {values_.data(), types_.data(), types_.size()};
  }

 private:
  struct alignas(8) Word {
    std::byte bytes[8];
  };
  static constexpr size_t kInline = N > 0 ? N : 1;
  static size_t WordsFor(KernelArgType type) {
    return (type.stored_size() + sizeof(Word) - 1) / sizeof(Word);
  }

  // Fails, perhaps part of the way, unless the types are those that it holds.
  bool Overwrite(KernelArgs args) {
    if (args.size() != types_.size()) return false;
    for (size_t i = 0; i < args.size(); ++i) {
      const KernelArgType type = args.type(i);
      if (type != types_[i]) return false;
      types_[i].holds = type.holds;
      void* value = const_cast<void*>(values_[i]);
      if (type.is_memory()) {
        std::memcpy(value, args.values()[i], sizeof(DeviceMemoryBase));
      } else if (type.size != 0) {
        std::memcpy(value, args.values()[i], type.size);
      }
    }
    return true;
  }

  void Add(KernelArgType type, const void* value) {
    const Word* before = words_.data();
    const size_t offset = words_.size();
    words_.resize(offset + WordsFor(type));
    if (const Word* next = words_.data(); next != before) {
      for (size_t i = 0; i < types_.size(); next += WordsFor(types_[i++]))
        values_[i] = next;
    }
    if (type.size != 0)
      std::memcpy(words_.data() + offset, value, type.stored_size());
    types_.push_back(type);
    values_.push_back(words_.data() + offset);
  }

  absl::InlinedVector<const void*, kInline> values_;
  absl::InlinedVector<KernelArgType, kInline> types_;
  absl::InlinedVector<Word, kInline * sizeof(DeviceMemoryBase) / sizeof(Word)>
      words_;
};

// Copies `args`, for a call that takes KernelArgs.
template <typename... Args>
KernelArgsArray<sizeof...(Args)> PackKernelArgs(const Args&... args) {
  return KernelArgsArray<sizeof...(Args)>(
      internal::ArgPack<Args...>(args...).view());
}

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_KERNEL_ARGS_H_
