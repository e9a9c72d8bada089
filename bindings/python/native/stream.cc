// Streams, events and timers.

#include <cstring>
#include <forward_list>

#include "absl/container/inlined_vector.h"
#include "stream_executor/bindings/python/native/exchange.h"
#include "stream_executor/bindings/python/native/kernels.h"
#include "stream_executor/bindings/python/native/special_arguments.h"

namespace stream_executor::inline v1::python {
namespace {

// Looking a class up takes a good part of a launch's time, so it is done once.
template <typename T>
T* AsExactly(nb::handle object) {
  static const nb::handle kType = nb::type<T>();
  return object.type().is(kType) && nb::inst_ready(object)
             ? nb::inst_ptr<T>(object)
             : nullptr;
}

// A launch's arguments, and the tensors that were imported for it.
class LaunchArguments {
 public:
  LaunchArguments(Queue& queue, KernelObject& kernel,
                  absl::Span<PyObject* const> objects)
      : queue_(queue),
        values_(objects.size()),
        types_(objects.size()),
        cells_(objects.size()) {
    const absl::Span<const Parameter> parameters =
        kernel.ParametersFor(objects.size());
    for (size_t i = 0; i < objects.size(); ++i) {
      const nb::handle object = objects[i];
      const Argument argument(kernel, i, parameters[i]);
      values_[i] = &cells_[i];
      if (const Array* array = AsExactly<Array>(object)) {
        SetMemory(
            i, argument, *array,
            array->read_only ? MemoryAccess::kRead : MemoryAccess::kWrite);
      } else if (parameters[i].type.kind == ParameterKind::kLocal) {
        SetValue(i, SizeFrom(object, "the size of local memory"));
        types_[i].holds = ParameterKind::kLocal;
      } else if (PyLong_CheckExact(object.ptr()) ||
                 PyFloat_CheckExact(object.ptr()) ||
                 !SetOtherMemory(i, argument, object)) {
        SetValue(i, argument.ValueOf(object));
      }
    }
  }

  KernelArgs view() const {
    return {values_.data(), types_.data(), types_.size()};
  }

 private:
  static constexpr size_t kUsual = 16;

  void SetMemory(size_t i, const Argument& argument, const Array& array,
                 MemoryAccess access) {
    argument.CheckMemory(array.type.dtype);
    array.storage->NoteUse(queue_);
    cells_[i] = array.memory;
    types_[i] = internal::MemoryArgType(access);
  }

  bool SetOtherMemory(size_t i, const Argument& argument, nb::handle object) {
    if (object.is_none()) {
      argument.CheckMemory(nullptr);
      types_[i] = internal::MemoryArgType(MemoryAccess::kRead);
      return true;
    }
    if (const auto* map = AsExactly<TensorMapObject>(object)) {
      argument.CheckTensorMap();
      const Array& array = ImportUse(i, map->memory).first;
      array.storage->NoteUse(queue_);
      values_[i] = &maps_.emplace_front(Check(EncodeTensorMap(
          queue_.device().executor, array.memory, map->layout)));
      types_[i] = {sizeof(TensorMap)};
      return true;
    }
    if (AsExactly<Use>(object) == nullptr && !IsTensor(object)) return false;
    const auto [array, access] = ImportUse(i, object);
    SetMemory(i, argument, array, access);
    return true;
  }

  std::pair<const Array&, MemoryAccess> ImportUse(size_t i, nb::handle object) {
    const Use* use = AsExactly<Use>(object);
    imported_.reserve(types_.size());  // So that no array moves.
    const Array& array = imported_.emplace_back(
        Import(use == nullptr ? object : nb::handle(use->memory), queue_));
    if (use != nullptr && use->access == MemoryAccess::kWrite &&
        array.read_only)
      Raise("ArgumentError", "argument ", i,
            " is written, but its array is read-only");
    return {array, use != nullptr    ? use->access
                   : array.read_only ? MemoryAccess::kRead
                                     : MemoryAccess::kWrite};
  }

  void SetValue(size_t i, const ScalarValue& value) {
    types_[i] = {static_cast<uint32_t>(value.size())};
    if (value.size() - 1 < sizeof(uint64_t)) {
      std::memcpy(static_cast<void*>(&cells_[i]), value.data(),
                  sizeof(uint64_t));
    } else {
      values_[i] = structs_.emplace_front(value).data();
    }
  }

  Queue& queue_;
  absl::InlinedVector<const void*, kUsual> values_;
  absl::InlinedVector<KernelArgType, kUsual> types_;
  // Each holds an argument's memory, or the bytes of its number.
  absl::InlinedVector<DeviceMemoryBase, kUsual> cells_;
  std::forward_list<ScalarValue> structs_;
  std::forward_list<TensorMap> maps_;
  std::vector<Array> imported_;
};

void ReadKeywords(nb::handle names, PyObject* const* values,
                  LaunchDimensions& dims) {
  for (const nb::handle name : names) {
    const nb::handle value = *values++;
    const auto key = nb::cast<std::string_view>(name);
    if (key == "shared_bytes") {
      dims.shared_bytes = SizeFrom(value, key);
    } else if (key == "cluster") {
      dims.cluster = DimFrom<ClusterDim>(value, key);
    } else if (key == "cooperative") {
      dims.cooperative = static_cast<bool>(nb::bool_(value));
    } else {
      Raise("ArgumentTypeError",
            "launch takes the keywords shared_bytes, cluster and cooperative, "
            "not '",
            key, "'");
    }
  }
}

// A plain method, since nanobind would put the arguments in a tuple first.
PyObject* Launch(PyObject* self, PyObject* const* given, Py_ssize_t count,
                 PyObject* keywords) try {
  const StreamObject* object = AsExactly<StreamObject>(self);
  KernelObject* kernel =
      count < 3 ? nullptr : AsExactly<KernelObject>(given[0]);
  if (object == nullptr || kernel == nullptr)
    Raise("ArgumentTypeError",
          "launch takes a Kernel, a grid, a block, and then the kernel's "
          "arguments");
  LaunchDimensions dims = {.threads = DimFrom<ThreadDim>(given[2], "the block"),
                           .blocks = DimFrom<BlockDim>(given[1], "the grid")};
  if (keywords != nullptr) ReadKeywords(keywords, given + count, dims);
  const LaunchArguments arguments(*object->queue, *kernel,
                                  {given + 3, static_cast<size_t>(count - 3)});
  Stream& stream = object->queue->stream();
  Unlocked(
      [&] { return stream.Launch(dims, *kernel->kernel, arguments.view()); });
  Py_RETURN_NONE;
} catch (nb::python_error& error) {
  error.restore();
  return nullptr;
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
  return nullptr;
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
PyMethodDef stream_methods[] = {
    {"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(Launch)),
     METH_FASTCALL | METH_KEYWORDS,
     "launch($self, kernel, grid, block, /, *arguments, shared_bytes=0, "
     "cluster=1, cooperative=False)\n--\n\n"
     "Queues a kernel. `grid` counts blocks, and `block` threads; each is an "
     "int, or up to three.\n\n"
     "An argument is an Array or any DLPack tensor, None for a null pointer, a "
     "number, or a struct's bytes.\n"
     "Numbers convert to their parameters' types. Where the image doesn't tell "
     "those, an int is passed as\n"
     "an integer and a float as a float, of the parameter's size."},
    {}};

Array ImportDestination(nb::handle tensor, Queue& queue) {
  Array array = Import(tensor, queue);
  if (array.read_only) Raise("ArgumentError", "the destination is read-only");
  array.storage->NoteUse(queue);
  return array;
}

void CheckSameType(const ArrayType& source, const ArrayType& destination) {
  if (source.dtype == destination.dtype &&
      source.ByteSize() == destination.ByteSize())
    return;
  Raise(
      source.dtype == destination.dtype ? "ArgumentError" : "ArgumentTypeError",
      "can't copy ", source.ToString(), " to ", destination.ToString());
}

void Copy(const StreamObject& object, nb::handle source,
          nb::handle destination) {
  Queue& queue = *object.queue;
  if (HostArray::Is(source) || !IsTensor(source)) {
    const Array to = ImportDestination(destination, queue);
    const HostArray from = HostArray::From(
        source, HostArray::Is(source) ? nullptr : to.type.dtype);
    CheckSameType(from.type, to.type);
    return Upload(queue, from, to.memory);
  }
  const Array from = Import(source, queue);
  from.storage->NoteUse(queue);
  if (HostArray::Is(destination)) {
    const HostArray to = HostArray::From(destination);
    if (!to.object.is(destination) ||
        !nb::cast<bool>(destination.attr("flags").attr("writeable")))
      Raise("ArgumentError",
            "a NumPy destination must be writable, row-major and in native "
            "byte order");
    CheckSameType(from.type, to.type);
    return Download(queue, from.memory, to.data);
  }
  const Array to = ImportDestination(destination, queue);
  CheckSameType(from.type, to.type);
  Stream& stream = queue.stream();
  Unlocked([&] { return stream.MemcpyD2D(from.memory, to.memory); });
}

void Fill(const StreamObject& object, nb::handle tensor, nb::handle value) {
  const Array array = ImportDestination(tensor, *object.queue);
  const HostArray element = HostArray::From(value, array.type.dtype);
  if (!element.type.shape.empty())
    Raise("ArgumentError", "a fill takes one value, not ",
          element.type.ToString());
  // The thunk knows patterns of any length.
  FillThunk fill(BufferAllocation(0, array.memory.size()),
                 ScalarValue::FromBytes(element.data, element.bytes().size()));
  const BufferAllocations buffers({array.memory});
  Stream& stream = object.queue->stream();
  Unlocked([&] {
    return fill.ExecuteOnStream({.stream = &stream, .buffers = &buffers});
  });
}

uintptr_t HandleOf(const StreamObject& object) {
  return reinterpret_cast<uintptr_t>(
      Check(object.queue->stream().native_handle()));
}

}  // namespace

void DefineStream(nb::module_& module) {
  nb::class_<EventObject>(module, "Event", nb::is_final(),
                          "A point in a stream, from Stream.record.")
      .def_prop_ro(
          "done", [](const EventObject& e) { return Check(e.event->Poll()); },
          "Whether the work before it has finished.")
      .def(
          "synchronize",
          [](const EventObject& e, std::optional<double> timeout) {
            Await(*e.event, timeout);
          },
          "timeout"_a = nb::none(),
          "Waits for the work before it, for at most `timeout` seconds.")
      .def("__repr__", [](const EventObject& e) {
        return absl::StrCat(
            "<streamexec.Event on ", e.device->executor.name(),
            e.event->Poll().value_or(true) ? ", done>" : ", pending>");
      });
  static const PyType_Slot kSlots[] = {{Py_tp_methods, stream_methods}, {}};
  nb::class_<StreamObject>(
      module, "Stream", nb::is_final(), nb::type_slots(kSlots),
      "A queue of work that runs in order. Its work goes on if it is dropped.")
      .def_prop_ro(
          "device",
          [](const StreamObject& s) {
            return s.queue->device().shared_from_this();
          },
          "The device that runs its work.")
      .def_prop_ro("handle", HandleOf,
                   "The vendor's handle, as for torch.cuda.ExternalStream.")
      .def(
          "empty",
          [](const StreamObject& s, nb::handle shape, nb::handle dtype) {
            return Array::Allocate(*s.queue,
                                   {&DType::Of(dtype), ShapeFrom(shape)});
          },
          "shape"_a, "dtype"_a,
          "A new array, not cleared, for the work that this stream gets next."
          "\n\n"
          "If only this stream uses it, its memory serves again as soon as it "
          "is dropped. Another stream\n"
          "must wait for this one before it uses the array.")
      .def("copy", Copy, "source"_a, "destination"_a,
           "Copies an array to one of the same dtype and size.\n\n"
           "A NumPy source has been read when this returns. For a NumPy "
           "destination, it waits.")
      .def("fill", Fill, "array"_a, "value"_a, "Sets each element to `value`.")
      .def(
          "record",
          [](const StreamObject& s, nb::object event) {
            if (event.is_none()) event = nb::cast(NewEvent(s.queue->device()));
            if (!nb::isinstance<EventObject>(event))
              Raise("ArgumentTypeError", "expected an Event, but got ",
                    TypeName(event));
            Check(s.queue->stream().RecordEvent(
                *nb::cast<EventObject&>(event).event));
            return event;
          },
          "event"_a = nb::none(),
          "Marks the work so far with `event`, or with a new one, and gives "
          "that.")
      .def(
          "wait",
          [](const StreamObject& s, nb::handle other) {
            if (const auto* event = AsExactly<EventObject>(other))
              return Check(s.queue->stream().WaitFor(*event->event));
            if (const auto* stream = AsExactly<StreamObject>(other))
              return Check(s.queue->stream().WaitFor(stream->queue->stream()));
            Raise("ArgumentTypeError",
                  "expected an Event or a Stream, but got ", TypeName(other));
          },
          "other"_a,
          "Has later work follow an event, or another stream's work so far. "
          "The host doesn't wait.")
      .def(
          "synchronize",
          [](const StreamObject& s, std::optional<double> timeout) {
            s.queue->Synchronize(timeout);
          },
          "timeout"_a = nb::none(),
          "Waits for the work so far, for at most `timeout` seconds.")
      .def("__cuda_stream__",
           [](const StreamObject& s) { return nb::make_tuple(0, HandleOf(s)); })
      .def("__repr__", [](const StreamObject& s) {
        return absl::StrCat("<streamexec.Stream ",
                            s.queue->is_open() ? s.queue->stream().id() : 0,
                            " on ", s.queue->device().executor.name(), ">");
      });
  nb::class_<TimerObject>(
      module, "Timer", nb::is_final(),
      "Measures the device's time between two points of a stream.")
      .def(
          "start",
          [](const TimerObject& t, const StreamObject& s) {
            Check(s.queue->stream().StartTimer(*t.timer));
          },
          "stream"_a, "Queues the start.")
      .def(
          "stop",
          [](const TimerObject& t, const StreamObject& s) {
            Check(s.queue->stream().StopTimer(*t.timer));
            Check(s.queue->stream().RecordEvent(*t.stop.event));
          },
          "stream"_a, "Queues the stop.")
      .def(
          "elapsed",
          [](const TimerObject& t) {
            Await(*t.stop.event);
            return absl::ToDoubleSeconds(
                Unlocked([&] { return t.timer->Elapsed(); }));
          },
          "Waits for the stop, and gives the seconds since the start.")
      .def("__repr__", [](const TimerObject& t) {
        return absl::StrCat("<streamexec.Timer on ",
                            t.stop.device->executor.name(), ">");
      });
}

}  // namespace stream_executor::inline v1::python
