#include "stream_executor/bindings/python/native/python_thunk.h"

#include "absl/cleanup/cleanup.h"

namespace stream_executor::inline v1::python {
namespace {

thread_local std::exception_ptr raised_by_thunk;

template <typename Call>
absl::Status CallPython(Call call) {
  if (Py_IsInitialized() == 0)
    return absl::FailedPreconditionError("the Python interpreter is exiting");
  const PyGILState_STATE state = OrSleepAtExit(PyGILState_Ensure);
  const absl::Cleanup release = [state] { PyGILState_Release(state); };
  try {
    OrSleepAtExit(call);
    return absl::OkStatus();
  } catch (const nb::python_error&) {
    raised_by_thunk = std::current_exception();
    return absl::UnknownError("it raised an exception");
  }
}

// The function may give up the GIL and take it again. If the exit ends the
// thread there, no destructor of a Python object may run.
nb::object CallFunction(PyObject* function, const nb::tuple& arguments) {
  PyObject* const result = OrSleepAtExit(
      [&] { return PyObject_CallObject(function, arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

class PythonAllocator final : public ScratchAllocator {
 public:
  explicit PythonAllocator(nb::handle function) : function_(Share(function)) {}

  absl::StatusOr<std::shared_ptr<const DeviceMemoryBase>> Allocate(
      Stream& /*stream*/, uint64_t bytes) override {
    std::shared_ptr<const DeviceMemoryBase> memory;
    const absl::Status status = CallPython([&] {
      const nb::object array =
          CallFunction(function_.get(), nb::make_tuple(bytes));
      if (!nb::isinstance<Array>(array))
        Raise("ArgumentTypeError", "an allocator must give an Array, not ",
              TypeName(array));
      memory = {Share(array), &nb::cast<const Array&>(array).memory};
    });
    if (!status.ok()) return status;
    return memory;
  }

 private:
  const std::shared_ptr<PyObject> function_;
};

class PythonThunk final : public Thunk {
 public:
  PythonThunk(nb::handle function, std::vector<ThunkArgument> arguments,
              Uses uses, std::string label)
      : Thunk(Kind::kCustom, std::move(label)),
        function_(Share(function)),
        arguments_(std::move(arguments)),
        uses_(std::move(uses)) {
    for (const ThunkArgument& argument : arguments_)
      argument.scalar ? uses_.scalars.push_back(*argument.scalar)
                      : uses_.buffers.push_back(argument.use);
  }

  Uses uses() const override { return uses_; }

  absl::Status ExecuteOnStream(const ExecuteParams& params) override {
    return CallPython([&] { Call(params); });
  }

 private:
  void Call(const ExecuteParams& params) const {
    Device& device = *static_cast<ThunkContext*>(params.user_context);
    const std::shared_ptr<Queue> queue = Queue::Borrow(device, *params.stream);
    nb::list values;
    const absl::Cleanup close = [&] { queue->Close(); };
    values.append(StreamObject(queue));
    for (const auto& [scalar, use, dtype, shape] : arguments_) {
      if (scalar) {
        values.append(ToPython(*Check(params.GetScalar(*scalar))));
        continue;
      }
      const DeviceMemoryBase memory = Check(params.GetDeviceAddress(use.slice));
      const DType& type = dtype != nullptr && memory.size() % dtype->size() == 0
                              ? *dtype
                              : DType::Named("uint8");
      Array array = {
          std::make_shared<Storage>(device, Storage::Owner::kOther, nullptr),
          memory,
          {&type, shape.value_or(Shape{
                      static_cast<int64_t>(memory.size() / type.size())})}};
      array.storage->NoteUse(*queue);
      values.append(std::move(array));
    }
    CallFunction(function_.get(), nb::tuple(values));
  }

  const std::shared_ptr<PyObject> function_;
  const std::vector<ThunkArgument> arguments_;
  Uses uses_;
};

}  // namespace

std::unique_ptr<Thunk> NewPythonThunk(nb::handle function,
                                      std::vector<ThunkArgument> arguments,
                                      Thunk::Uses uses, std::string label) {
  return std::make_unique<PythonThunk>(function, std::move(arguments),
                                       std::move(uses), std::move(label));
}

std::unique_ptr<ScratchAllocator> NewPythonAllocator(nb::handle function) {
  return std::make_unique<PythonAllocator>(function);
}

void RethrowFromThunk() {
  if (raised_by_thunk)
    std::rethrow_exception(std::exchange(raised_by_thunk, nullptr));
}

}  // namespace stream_executor::inline v1::python
