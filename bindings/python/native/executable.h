// What Builder and Executable share.

#ifndef STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_EXECUTABLE_H_
#define STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_EXECUTABLE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "stream_executor/bindings/python/native/kernels.h"

namespace stream_executor::inline v1::python {

// Python's Buffer: an allocation, or a slice of one.
struct BufferObject {
  uint64_t builder;  // Its Builder's id, or 0 if an Executable gave it.
  BufferAllocation allocation;
  BufferAllocation::Slice slice;
  const DType* dtype = nullptr;
  std::optional<Shape> shape = {};  // Of a whole buffer with a dtype.
};

// What a buffer of `size` bytes holds: its declared type, or else bytes.
ArrayType TypeOf(const BufferInfo& info, uint64_t size);

struct ScalarObject {
  uint64_t builder;
  std::string name;
  Scalar scalar;
  ScalarValue default_value;
};

// The keywords of Builder.build and streamexec.load.
struct BuildOptions {
  explicit BuildOptions(const nb::kwargs& keywords);

  ExecutableOptions options;
  std::unique_ptr<ScratchAllocator> allocator;
};

class ExecutableObject {
 public:
  // `keep` holds the modules that it was built from.
  ExecutableObject(std::unique_ptr<Executable> executable, BuildOptions options,
                   std::vector<std::shared_ptr<ModuleObject>> keep);

  const Executable& executable() const { return *executable_; }
  void Run(const StreamObject& stream, const nb::kwargs& inputs);
  // Runs on `buffers`, and on its own arrays for those that are left out.
  void Submit(Queue& queue, BufferAllocations& buffers,
              const RunScalars* scalars);
  TuningReport TuningOn(Device& device);
  // The executable's own memory for a buffer.
  Array ArrayOn(Device& device, std::string_view name);

 private:
  struct OnDevice {
    std::shared_ptr<Device> device;
    std::vector<std::optional<Array>> arrays;  // By allocation.
  };

  OnDevice& On(Device& device);
  // Creates the missing arrays of the constants and symbols, and of the buffers
  // for which `is_wanted` is true.
  void Allocate(OnDevice& on,
                absl::FunctionRef<bool(const BufferAllocation&)> is_wanted);
  void Bind(uint32_t index, const Array& array, Queue& queue,
            BufferAllocations& buffers) const;
  // Binds the executable's own arrays to the buffers that a run left out.
  void BindTheRest(Queue& queue, BufferAllocations& buffers);

  // The array of a constant or symbol points into the executable's memory, so
  // it shares ownership of all this.
  struct Shared {
    std::vector<std::shared_ptr<ModuleObject>> modules;
    // They must outlive the executable.
    std::vector<std::shared_ptr<Device>> devices;
    std::unique_ptr<ScratchAllocator> allocator;
    std::unique_ptr<Executable> executable;
  };

  std::shared_ptr<Shared> shared_;
  Executable* executable_;
  std::map<const Device*, OnDevice> devices_;
  std::vector<const DType*> dtypes_;  // By allocation; null for plain bytes.
  // What each keyword of run() names: an allocation's index, or a scalar.
  absl::flat_hash_map<std::string_view, std::variant<uint32_t, Scalar>> inputs_;
};

}  // namespace stream_executor::inline v1::python

#endif  // STREAM_EXECUTOR_BINDINGS_PYTHON_NATIVE_EXECUTABLE_H_
