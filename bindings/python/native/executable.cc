#include "stream_executor/bindings/python/native/executable.h"

#include <cmath>

#include "stream_executor/bindings/python/native/exchange.h"
#include "stream_executor/bindings/python/native/python_thunk.h"
#include "stream_executor/runtime/plans/plan.h"

namespace stream_executor::inline v1::python {
namespace {

// Converts a Python number to the type of `declared`. A float is read as a
// double first, so that a float64 scalar loses nothing.
ScalarValue ValueForScalar(std::string_view name, nb::handle object,
                           const ScalarValue& declared) {
  const std::optional<ScalarValue> given = PyFloat_Check(object.ptr())
                                               ? PyFloat_AsDouble(object.ptr())
                                               : TypedValue(object);
  if (!given)
    Raise("ArgumentTypeError", "scalar '", name, "' takes a number, not ",
          TypeName(object));
  ScalarValue value = declared;
  const absl::Status status = value.ConvertFrom(*given);
  const bool overflows = status.ok() && given->As<double>() &&
                         value.type() == ScalarValue::Type::kFloat &&
                         std::isinf(value.As<float>().value_or(0)) &&
                         std::isfinite(*given->As<double>());
  if (status.ok() && !overflows) return value;
  Raise(overflows || PyIndex_Check(object.ptr()) != 0 ? "RangeError"
                                                      : "ArgumentTypeError",
        "scalar '", name,
        "': ", overflows ? "the number doesn't fit in f32" : status.message());
}

nb::dict BuffersOf(const ExecutableObject& object) {
  const Executable& executable = object.executable();
  nb::dict buffers;
  for (const BufferAllocation& allocation : executable.allocations()) {
    if (executable.KindOf(allocation) != BufferKind::kBound) continue;
    const BufferInfo& info = executable.InfoOf(allocation);
    const ArrayType type = TypeOf(info, allocation.size());
    buffers[nb::cast(allocation.name())] =
        info.dtype.empty()
            ? BufferObject{0, allocation, allocation}
            : BufferObject{0, allocation, allocation, type.dtype, type.shape};
  }
  return buffers;
}

nb::object ExpectedOf(const ExecutableObject& object, std::string_view name) {
  const BufferAllocation allocation =
      Check(object.executable().FindAllocation(name));
  const BufferInfo& info = object.executable().InfoOf(allocation);
  if (!info.expected) return nb::none();
  const HostArray array = HostArray::New(TypeOf(info, allocation.size()));
  absl::Span<char> room(array.data, array.bytes().size());
  Unlocked([&] {
    return info.expected([&](std::string_view piece) {
      room.remove_prefix(piece.copy(room.data(), room.size()));
      return absl::OkStatus();
    });
  });
  return array.object;
}

nb::object CountsOf(const ExecutableObject& object) {
  const ExecutableStatistics counts = object.executable().GetStatistics();
  const nb::dict fields;
  fields["runs"] = counts.runs;
  fields["in_order_runs"] = counts.in_order_runs;
  fields["command_buffers"] = counts.command_buffers;
  fields["nodes"] = counts.nodes;
  fields["edges"] = counts.edges;
  fields["instantiations"] = counts.instantiations;
  fields["node_updates"] = counts.node_updates;
  fields["scratch_bytes"] = counts.scratch_bytes;
  return Namespace(fields);
}

nb::object TuningOf(ExecutableObject& object, Device& device) {
  const TuningReport report = object.TuningOn(device);
  const nb::dict seconds;
  for (const auto& [name, median] : report.timed)
    seconds[nb::cast(name)] = absl::ToDoubleSeconds(median);
  const nb::dict fields;
  fields["done"] = report.done;
  fields["from_cache"] = report.from_cache;
  fields["chosen"] = report.chosen;
  fields["seconds"] = seconds;
  return Namespace(fields);
}

}  // namespace

ArrayType TypeOf(const BufferInfo& info, uint64_t size) {
  if (info.dtype.empty())
    return {&DType::Named("uint8"), {static_cast<int64_t>(size)}};
  return {&DType::Named(info.dtype), {info.shape.begin(), info.shape.end()}};
}

BuildOptions::BuildOptions(const nb::kwargs& keywords) {
  for (const auto [key, value] : keywords) {
    const auto name = nb::cast<std::string_view>(key);
    if (name == "overlap") {
      options.overlap = static_cast<bool>(nb::bool_(value));
    } else if (name == "tune") {
      options.tune = static_cast<bool>(nb::bool_(value));
    } else if (name == "in_order") {
      options.in_order = static_cast<bool>(nb::bool_(value));
    } else if (name == "recordings_per_stream") {
      options.recordings_per_stream =
          std::min<uint64_t>(SizeFrom(value, name), UINT32_MAX);
    } else if (name == "extra_memory") {
      if (!value.is_none()) options.extra_memory = SizeFrom(value, name);
    } else if (name == "allocator") {
      if (!value.is_none()) allocator = NewPythonAllocator(value);
    } else {
      Raise("ArgumentTypeError", "an executable has no option '", name, "'");
    }
  }
  options.scratch_allocator = allocator.get();
}

ExecutableObject::ExecutableObject(
    std::unique_ptr<Executable> executable, BuildOptions options,
    std::vector<std::shared_ptr<ModuleObject>> keep)
    : shared_(new Shared{std::move(keep),
                         {},
                         std::move(options.allocator),
                         std::move(executable)}),
      executable_(shared_->executable.get()) {
  for (const BufferAllocation& allocation : executable_->allocations()) {
    const BufferInfo& info = executable_->InfoOf(allocation);
    dtypes_.push_back(info.dtype.empty() ? nullptr : &DType::Named(info.dtype));
    if (executable_->KindOf(allocation) != BufferKind::kBound) continue;
    inputs_.emplace(allocation.name(), allocation.index());
  }
  for (uint32_t i = 0; i < executable_->scalar_names().size(); ++i)
    inputs_.emplace(executable_->scalar_names()[i], Scalar{i});
}

ExecutableObject::OnDevice& ExecutableObject::On(Device& device) {
  OnDevice& on = devices_[&device];
  if (on.device == nullptr)
    on = {shared_->devices.emplace_back(device.shared_from_this()),
          std::vector<std::optional<Array>>(dtypes_.size())};
  return on;
}

void ExecutableObject::Allocate(
    OnDevice& on, absl::FunctionRef<bool(const BufferAllocation&)> is_wanted) {
  // AllocateBuffers allocates every unbound buffer. To make it skip one, bind
  // that to a placeholder address, `this`, which it never reads.
  BufferAllocations others;
  for (const BufferAllocation& allocation : executable_->allocations()) {
    if (executable_->KindOf(allocation) == BufferKind::kBound &&
        (on.arrays[allocation.index()] || !is_wanted(allocation)))
      others.Bind(allocation, DeviceMemoryBase(this, allocation.size()));
  }
  const auto all = std::make_shared<BufferAllocations>(Unlocked([&] {
    return executable_->AllocateBuffers(on.device->executor, others);
  }));
  for (const BufferAllocation& allocation : executable_->allocations()) {
    std::optional<Array>& array = on.arrays[allocation.index()];
    const DeviceMemoryBase memory = all->GetDeviceAddress(allocation.index());
    const BufferKind kind = executable_->KindOf(allocation);
    if (array || memory.opaque() == this || kind == BufferKind::kScratch)
      continue;
    const ArrayType type =
        TypeOf(executable_->InfoOf(allocation), memory.size());
    if (type.ByteSize() != memory.size())
      Raise("ArgumentError", "buffer '", allocation.name(), "' has ",
            memory.size(), " bytes, which isn't the size of ", type.ToString());
    array = {kind == BufferKind::kBound
                 ? std::make_shared<Storage>(*on.device,
                                             Storage::Owner::kExecutor, all)
                 : std::make_shared<Storage>(*on.device,
                                             Storage::Owner::kModule, shared_),
             memory, type, /*read_only=*/kind == BufferKind::kConstant};
  }
}

Array ExecutableObject::ArrayOn(Device& device, std::string_view name) {
  const uint32_t index = Check(executable_->FindAllocation(name)).index();
  OnDevice& on = On(device);
  if (!on.arrays[index])
    Allocate(on, [&](const BufferAllocation& allocation) {
      return allocation.index() == index;
    });
  if (!on.arrays[index])
    Raise("ArgumentError", "buffer '", name,
          "' is scratch, so it has no contents");
  return *on.arrays[index];
}

void ExecutableObject::Bind(uint32_t index, const Array& array, Queue& queue,
                            BufferAllocations& buffers) const {
  const BufferAllocation& allocation = executable_->allocations()[index];
  if (dtypes_[index] != nullptr && dtypes_[index] != array.type.dtype)
    Raise("ArgumentTypeError", "buffer '", allocation.name(), "' holds ",
          dtypes_[index]->name, " but was given ", array.type.ToString());
  if (array.read_only && executable_->IsWritten(allocation))
    Raise("ArgumentError", "buffer '", allocation.name(),
          "' is written, but its array is read-only");
  if (array.memory.size() < allocation.size())
    Raise("ArgumentError", "buffer '", allocation.name(), "' needs ",
          allocation.size(), " bytes, but ", array.type.ToString(), " has ",
          array.memory.size());
  array.storage->NoteUse(queue);
  buffers.Bind(allocation, array.memory);
}

void ExecutableObject::BindTheRest(Queue& queue, BufferAllocations& buffers) {
  OnDevice& on = On(queue.device());
  const auto is_left = [&](const BufferAllocation& allocation) {
    return buffers.GetDeviceAddress(allocation.index()).is_null() &&
           executable_->KindOf(allocation) == BufferKind::kBound;
  };
  const auto has_contents = [&](const BufferAllocation& allocation) {
    const BufferInfo& info = executable_->InfoOf(allocation);
    return is_left(allocation) && (info.initial || info.zeroed);
  };
  for (const BufferAllocation& allocation : executable_->allocations()) {
    if (!is_left(allocation)) continue;
    const std::optional<Array>& own = on.arrays[allocation.index()];
    if (!own && has_contents(allocation)) Allocate(on, has_contents);
    if (own) Bind(allocation.index(), *own, queue, buffers);
  }
}

void ExecutableObject::Run(const StreamObject& object,
                           const nb::kwargs& inputs) {
  Queue& queue = *object.queue;
  BufferAllocations buffers(std::vector<DeviceMemoryBase>(dtypes_.size()));
  RunScalars scalars;
  std::vector<Array> imported;
  for (const auto [key, value] : inputs) {
    const auto name = nb::cast<std::string_view>(key);
    const auto found = inputs_.find(name);
    if (found == inputs_.end()) {
      Check(executable_->FindAllocation(name));
      Raise("ArgumentError", "buffer '", name,
            "' is the executable's own, and can't be given");
    }
    if (const Scalar* scalar = std::get_if<Scalar>(&found->second)) {
      scalars.Set(*scalar, ValueForScalar(
                               name, value,
                               executable_->scalar_defaults()[scalar->index]));
    } else {
      Bind(std::get<uint32_t>(found->second),
           nb::isinstance<Array>(value)
               ? nb::cast<const Array&>(value)
               : imported.emplace_back(Import(value, queue)),
           queue, buffers);
    }
  }
  Submit(queue, buffers, &scalars);
}

TuningReport ExecutableObject::TuningOn(Device& device) {
  On(device);
  return Unlocked([&] { return executable_->GetTuning(device.executor); });
}

void ExecutableObject::Submit(Queue& queue, BufferAllocations& buffers,
                              const RunScalars* scalars) {
  BindTheRest(queue, buffers);
  Stream& stream = queue.stream();
  absl::Status status;
  {
    const ReleasedGil released;
    status = executable_->Run(
        stream, buffers,
        {.scalars = scalars,
         .user_context = static_cast<ThunkContext*>(&queue.device())});
  }
  if (!status.ok()) RethrowFromThunk();
  Check(status);
}

void DefineExecutable(nb::module_& module) {
  nb::class_<ExecutableObject>(module, "Executable", nb::is_final(),
                               nb::is_weak_referenceable(),
                               "Steps that are recorded once and replayed, "
                               "from Builder.build or streamexec.load.")
      .def_prop_ro("buffers", BuffersOf,
                   "The buffers that a run may be given, by name.")
      .def_prop_ro(
          "scalars",
          [](const ExecutableObject& e) {
            nb::dict scalars;
            const ScalarValue* value = e.executable().scalar_defaults().data();
            for (const std::string& name : e.executable().scalar_names())
              scalars[nb::cast(name)] = ToPython(*value++);
            return scalars;
          },
          "The default of each scalar, by name.")
      .def_prop_ro("statistics", CountsOf,
                   "Counts of its runs and its recorded graphs.")
      .def(
          "run",
          [](ExecutableObject& e, const nb::args& streams,
             const nb::kwargs& inputs) {
            if (streams.size() != 1 ||
                !nb::isinstance<StreamObject>(streams[0]))
              Raise("ArgumentTypeError",
                    "run takes a Stream, and then buffers and scalars by name");
            e.Run(nb::cast<const StreamObject&>(streams[0]), inputs);
          },
          nb::sig("def run(self, stream: Stream, /, **inputs) -> None"),
          "Queues one run. Buffers and scalars are given by name, and any "
          "DLPack tensor will do for a buffer.\n\n"
          "A buffer may be left out if it has first contents, as all of a "
          "plan's have. The run then uses the\n"
          "executable's own array, which Executable.array gives.")
      .def("array", &ExecutableObject::ArrayOn, "device"_a, "name"_a,
           "The executable's own array for a buffer, a constant or a symbol. "
           "It keeps its values from run to run.")
      .def("tuning", TuningOf, "device"_a,
           "How far `tune` has got: whether it is done, the chosen way, and "
           "each timed way's seconds.")
      .def("expected", ExpectedOf, "name"_a,
           "What a buffer should hold after one run, or None.")
      .def(
          "save",
          [](const ExecutableObject& e, nb::handle folder) {
            const std::string path = PathOf(folder);
            Unlocked([&] { return SavePlan(e.executable(), path); });
          },
          "folder"_a, "Writes it as a plan, whole or not at all.")
      .def("__repr__", [](const ExecutableObject& e) {
        return absl::StrCat("<streamexec.Executable of ",
                            e.executable().thunks().size(), " steps on ",
                            e.executable().allocations().size(), " buffers>");
      });
  module.def(
      "load",
      [](nb::handle given, const nb::kwargs& keywords) {
        BuildOptions options(keywords);
        const std::string path = PathOf(given);
        absl::StatusOr<std::unique_ptr<Executable>> executable;
        {
          const ReleasedGil released;
          executable = LoadPlan(path, options.options);
        }
        if (absl::IsNotFound(executable.status()))
          Raise("MissingFileError", executable.status().message());
        return ExecutableObject(Check(std::move(executable)),
                                std::move(options), {});
      },
      "path"_a, "options"_a,
      "Reads a plan, or a folder with a plan.json. Its files are read when a "
      "device needs them.\n\n"
      "A plan runs native code, so trust it as you would a program. The "
      "keywords are as for Builder.build.");
}

}  // namespace stream_executor::inline v1::python
