// Launcher, which runs an executable with the least possible work for each
// buffer: it reads only the address.

#include <bit>

#include "stream_executor/bindings/python/native/exchange.h"
#include "stream_executor/bindings/python/native/executable.h"

namespace stream_executor::inline v1::python {
namespace {

class Launcher {
 public:
  Launcher(nb::pointer_and_handle<ExecutableObject> executable,
           const std::vector<std::optional<std::string>>& names,
           const std::optional<std::vector<uint64_t>>& alignments)
      : owner_(nb::borrow(executable.h)),
        executable_(*executable.p),
        count_(names.size()) {
    if (alignments && alignments->size() != count_)
      Raise("ArgumentError", "there are ", count_, " names, but ",
            alignments->size(), " alignments");
    const Executable& declared = executable_.executable();
    for (size_t i = 0; i < count_; ++i) {
      const std::optional<std::string>& name = names[i];
      if (!name) continue;
      const uint64_t alignment = alignments ? (*alignments)[i] : 1;
      if (!std::has_single_bit(alignment))
        Raise("ArgumentError", "an alignment must be a power of two, not ",
              alignment);
      slots_.push_back({i, Check(declared.FindAllocation(*name)), alignment});
    }
  }

  void Run(const StreamObject& stream, nb::handle sequence) {
    const nb::tuple values(sequence);
    if (values.size() != count_)
      Raise("ArgumentError", "the launcher takes ", count_, " values, not ",
            values.size());
    const StreamExecutor& executor = stream.queue->device().executor;
    BufferAllocations buffers(std::vector<DeviceMemoryBase>(
        executable_.executable().allocations().size()));
    for (const auto& [position, allocation, alignment] : slots_) {
      const uintptr_t address =
          AddressOf(PyTuple_GetItem(values.ptr(), position), *stream.queue);
      if ((address & (alignment - 1)) != 0)
        Raise("ArgumentError", "buffer '", allocation.name(),
              "' isn't aligned to ", alignment, " bytes");
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      void* pointer = reinterpret_cast<void*>(address);
      buffers.Bind(allocation, executor.WrapMemory(pointer, allocation.size()));
    }
    executable_.Submit(*stream.queue, buffers, nullptr);
  }

 private:
  struct Slot {
    size_t position;
    BufferAllocation allocation;
    uint64_t alignment;
  };

  uintptr_t AddressOf(nb::handle value, Queue& queue) {
    if (PyLong_CheckExact(value.ptr())) return SizeFrom(value, "an address");
    const DLPackExchangeAPI* api = ExchangeApiOf(value.type());
    if (api == nullptr && nb::isinstance<Array>(value)) {
      const auto& array = nb::cast<const Array&>(value);
      array.storage->NoteUse(queue);
      return array.memory.address();
    }
    if (api == nullptr)
      Raise("ArgumentTypeError",
            "a launcher takes addresses, Arrays, and tensors with DLPack's C "
            "table, but got ",
            TypeName(value));
    DLTensor view = {};
    if (api->dltensor_from_py_object_no_sync(value.ptr(), &view) != 0)
      throw nb::python_error();
    return reinterpret_cast<uintptr_t>(view.data) + view.byte_offset;
  }

  const DLPackExchangeAPI* ExchangeApiOf(nb::handle type) {
    for (const auto& [known, api] : types_) {
      if (known.is(type)) return api;
    }
    return types_.emplace_back(nb::borrow(type), FindExchangeApi(type)).second;
  }

  nb::object owner_;
  ExecutableObject& executable_;
  size_t count_;
  std::vector<Slot> slots_;
  std::vector<std::pair<nb::object, const DLPackExchangeAPI*>> types_;
};

}  // namespace

void DefineLauncher(nb::module_& module) {
  nb::class_<Launcher>(
      module, "Launcher", nb::is_final(),
      "Runs an executable on buffers that are given by position, for a "
      "framework that has checked them itself.\n\n"
      "It takes only each value's address. The caller vouches for its device "
      "and size, orders the work on it,\n"
      "and keeps it valid until the run has finished. Scalars have their "
      "defaults.")
      .def(nb::init<nb::pointer_and_handle<ExecutableObject>,
                    const std::vector<std::optional<std::string>>&,
                    const std::optional<std::vector<uint64_t>>&>(),
           "executable"_a, "names"_a, "alignments"_a = nb::none(),
           "`names` has the buffer for each position, or None for a value to "
           "pass over.\n\n"
           "A run is refused if an address isn't a multiple of its position's "
           "alignment.")
      .def("__call__", &Launcher::Run, "stream"_a, "values"_a,
           "Queues one run. A value is an address, an Array, or a tensor with "
           "DLPack's C table, such as PyTorch's.");
}

}  // namespace stream_executor::inline v1::python
