// Builder, and the buffers and scalars that it declares.

#include <array>
#include <set>

#include "stream_executor/bindings/python/native/executable.h"
#include "stream_executor/bindings/python/native/python_thunk.h"
#include "stream_executor/bindings/python/native/special_arguments.h"

namespace stream_executor::inline v1::python {
namespace {

constexpr uint64_t kRest = BufferAllocation::kRest;

uint64_t SizeOrRest(nb::handle size) {
  return size.is_none() ? kRest : SizeFrom(size, "nbytes");
}

Contents ContentsOfArray(const HostArray& array) {
  return [bytes = array.bytes(), keep = Share(array.object)](auto take) {
    return take(bytes);
  };
}

void SetType(const ArrayType& type, BufferInfo& info) {
  info.dtype = type.dtype->name;
  info.shape.assign(type.shape.begin(), type.shape.end());
}

class Builder {
 public:
  enum class BodyKind : uint8_t { kLoop, kBranch, kOtherwise };

  Builder() : open_(1) {}
  Builder(const Builder&) = delete;

  BufferObject AddBuffer(std::string name, nb::handle nbytes, nb::handle shape,
                         nb::handle dtype, nb::handle initial,
                         nb::handle expect, double rtol, double atol) {
    BufferInfo info = {.rtol = rtol, .atol = atol};
    const DType* element = dtype.is_none() ? nullptr : &DType::Of(dtype);
    std::optional<Shape> lengths;
    if (!shape.is_none()) lengths = ShapeFrom(shape);
    for (const auto& [values, contents] :
         {std::pair(initial, &info.initial), {expect, &info.expected}}) {
      if (values.is_none()) continue;
      const HostArray array = HostArray::From(values, element, /*keep=*/true);
      if (lengths && *lengths != array.type.shape)
        Raise("ArgumentError", "buffer '", name, "' has the shape ",
              nb::repr(ToTuple(*lengths)).c_str(), ", but was given ",
              array.type.ToString());
      element = array.type.dtype;
      lengths = array.type.shape;
      *contents = ContentsOfArray(array);
    }
    const uint64_t size = SizeOrRest(nbytes);
    if (element != nullptr && !lengths && size != kRest)
      lengths = Shape{static_cast<int64_t>(size / element->size())};
    if ((element != nullptr) != lengths.has_value() ||
        (!lengths && size == kRest))
      Raise("ArgumentError", "buffer '", name,
            "' needs nbytes, or a shape and a dtype, or initial values");
    if (element == nullptr)
      return NewBufferObject(spec_.AddAllocation(ClaimName(std::move(name)),
                                                 size, std::move(info)));
    const ArrayType type = {element, *lengths};
    if (size != kRest && size != type.ByteSize())
      Raise("ArgumentError", "buffer '", name, "' has ", size,
            " bytes, which isn't the size of ", type.ToString());
    SetType(type, info);
    return NewBufferObject(
        spec_.AddAllocation(ClaimName(std::move(name)), type.ByteSize(),
                            std::move(info)),
        type);
  }

  BufferObject AddConstant(std::string name, nb::handle values) {
    const HostArray array = HostArray::From(values, nullptr, /*keep=*/true);
    BufferInfo info = {.initial = ContentsOfArray(array)};
    SetType(array.type, info);
    return NewBufferObject(
        spec_.AddConstant(ClaimName(std::move(name)), array.type.ByteSize(),
                          std::move(info)),
        array.type);
  }

  BufferObject AddScratch(nb::handle nbytes) {
    CheckOpen();
    return NewBufferObject(spec_.AddScratch("", SizeFrom(nbytes, "nbytes")));
  }

  BufferObject AddSymbol(ModuleObject& module, const std::string& name,
                         nb::handle initial, bool constant) {
    SymbolSpec symbol = {
        .module = AddModule(module), .symbol = name, .constant = constant};
    if (!initial.is_none()) symbol.contents = HostArray::From(initial).bytes();
    // Two modules may each have a global of one name. If the name is taken,
    // this buffer goes without one.
    return NewBufferObject(spec_.AddSymbol(
        names_.contains(name) ? "" : ClaimName(name), std::move(symbol)));
  }

  ScalarObject AddScalar(std::string name, nb::handle default_value) {
    const ScalarValue value =
        RequireTypedValue(default_value, "a scalar's default");
    return {id_, name, spec_.AddScalar(ClaimName(name), value), value};
  }

  void AddLaunch(KernelObject& kernel, nb::handle grid, nb::handle block,
                 const nb::args& objects, nb::handle shared_bytes,
                 nb::handle cluster, bool cooperative, std::string label) {
    ScalarDimensions scalars;
    const std::array blocks = {&scalars.blocks_x, &scalars.blocks_y,
                               &scalars.blocks_z};
    const std::array threads = {&scalars.threads_x, &scalars.threads_y,
                                &scalars.threads_z};
    const LaunchDimensions dims = {
        .threads = DimFrom<ThreadDim>(block, "the block",
                                      [&](size_t axis, nb::handle size) {
                                        return SizeOrScalar(size, "the block",
                                                            *threads[axis]);
                                      }),
        .blocks = DimFrom<BlockDim>(grid, "the grid",
                                    [&](size_t axis, nb::handle size) {
                                      return SizeOrScalar(size, "the grid",
                                                          *blocks[axis]);
                                    }),
        .shared_bytes = shared_bytes.equal(nb::int_(0))
                            ? 0
                            : SizeOrScalar(shared_bytes, "shared_bytes",
                                           scalars.shared_bytes),
        .cluster = DimFrom<ClusterDim>(cluster, "cluster"),
        .cooperative = cooperative};
    std::vector<KernelArgument> arguments;
    for (const Parameter& parameter : kernel.ParametersFor(objects.size())) {
      const size_t i = arguments.size();
      arguments.push_back(
          parameter.type.kind == ParameterKind::kLocal
              ? LocalMemory{SizeFrom(objects[i], "the size of local memory")}
              : ArgumentFrom(objects[i], Argument(kernel, i, parameter)));
    }
    auto thunk = std::make_unique<KernelThunk>(
        AddModule(*kernel.module), kernel.kernel->name(), dims,
        std::move(arguments), std::move(label));
    thunk->SetScalarDimensions(scalars);
    Add(std::move(thunk));
  }

  void AddCopy(nb::handle source, nb::handle destination, std::string label) {
    Add(std::make_unique<CopyThunk>(OwnBuffer(source).slice,
                                    OwnBuffer(destination).slice,
                                    std::move(label)));
  }

  void AddFill(nb::handle destination, nb::handle value, std::string label) {
    const BufferObject& buffer = OwnBuffer(destination);
    ScalarValue pattern = RequireTypedValue(value, "a fill's value");
    if (buffer.dtype != nullptr && !nb::isinstance<nb::bytes>(value))
      pattern = RequireTypedValue(
          HostArray::From(value, buffer.dtype).object[nb::tuple()],
          "a fill's value");
    Add(std::make_unique<FillThunk>(buffer.slice, std::move(pattern),
                                    std::move(label)));
  }

  void AddCall(const nb::callable& function, const nb::args& objects,
               bool capturable, std::vector<std::string> resources,
               std::string label) {
    std::vector<ThunkArgument> arguments;
    for (const nb::handle object : objects) {
      if (nb::isinstance<ScalarObject>(object)) {
        arguments.push_back({.scalar = OwnScalar(object).scalar});
      } else {
        const auto [use, buffer] = UseFrom(object);
        arguments.push_back(
            {.use = use, .dtype = buffer.dtype, .shape = buffer.shape});
      }
    }
    Add(NewPythonThunk(
        function, std::move(arguments),
        {.resources = std::move(resources), .capturable = capturable},
        std::move(label)));
  }

  void Open(BodyKind kind, nb::handle flag) {
    CheckOpen();
    if (kind != BodyKind::kOtherwise) {
      AddPendingBranch();
    } else if (!open_.back().pending_branch) {
      Raise("StateError",
            "otherwise() must directly follow the end of a branch");
    }
    open_.push_back({kind, kind == BodyKind::kOtherwise
                               ? BufferAllocation::Slice()
                               : OwnBuffer(flag).slice});
  }

  void Close() {
    if (open_.size() < 2) Raise("StateError", "no loop or branch is open");
    AddPendingBranch();
    Body body = std::move(open_.back());
    open_.pop_back();
    if (body.kind == BodyKind::kLoop) {
      Add(std::make_unique<WhileThunk>(body.flag, std::move(body.thunks)));
    } else if (body.kind == BodyKind::kBranch) {
      open_.back().pending_branch = std::make_unique<Body>(std::move(body));
    } else {
      AddPendingBranch(std::move(body.thunks));
    }
  }

  ExecutableObject Build(BuildOptions options) {
    CheckOpen();
    if (open_.size() > 1)
      Raise("StateError", "a loop or a branch is still open");
    AddPendingBranch();
    spec_.thunks = std::move(open_.back().thunks);
    open_.clear();
    auto executable =
        Check(Executable::Create(std::move(spec_), options.options));
    return {std::move(executable), std::move(options), std::move(modules_)};
  }

  std::string ToString() const {
    return open_.empty() ? "<streamexec.Builder, built>"
                         : absl::StrCat("<streamexec.Builder of ",
                                        open_[0].thunks.size(), " steps>");
  }

 private:
  struct Body {
    BodyKind kind = BodyKind::kLoop;
    BufferAllocation::Slice flag = {};
    ThunkSequence thunks = {};
    // A branch that has just ended. It becomes a thunk only at the next step,
    // since an otherwise() may follow.
    std::unique_ptr<Body> pending_branch = nullptr;
  };

  void CheckOpen() const {
    if (open_.empty()) Raise("StateError", "a Builder builds only once");
  }

  std::string ClaimName(std::string name) {
    CheckOpen();
    if (name.empty() || !names_.insert(name).second)
      Raise("ArgumentError", "the name '", name,
            "' is empty, or taken by a buffer or a scalar");
    return name;
  }

  BufferObject NewBufferObject(
      const BufferAllocation& allocation,
      const std::optional<ArrayType>& type = {}) const {
    if (!type) return {id_, allocation, allocation};
    return {id_, allocation, allocation, type->dtype, type->shape};
  }

  ModuleId AddModule(ModuleObject& module) {
    CheckOpen();
    const ModuleId id = spec_.AddLoadedModule("", module.device->executor,
                                              module.handle.get(), module.spec);
    if (id.index == modules_.size())
      modules_.push_back(module.shared_from_this());
    return id;
  }

  // These two raise an error for a buffer or scalar of another Builder.
  const BufferObject& OwnBuffer(nb::handle object) const {
    if (!nb::isinstance<BufferObject>(object))
      Raise("ArgumentTypeError", "expected a Buffer of the Builder, but got ",
            TypeName(object));
    const auto& buffer = nb::cast<const BufferObject&>(object);
    if (buffer.builder != id_)
      Raise("ArgumentError", "buffer '", buffer.allocation.name(),
            "' isn't of this Builder");
    return buffer;
  }

  const ScalarObject& OwnScalar(nb::handle object) const {
    const auto& scalar = nb::cast<const ScalarObject&>(object);
    if (scalar.builder != id_)
      Raise("ArgumentError", "scalar '", scalar.name,
            "' isn't of this Builder");
    return scalar;
  }

  std::pair<BufferUse, const BufferObject&> UseFrom(nb::handle object) const {
    if (!nb::isinstance<Use>(object))
      Raise("ArgumentTypeError",
            "expected read(), write() or overwrite() of a Buffer, but got ",
            TypeName(object));
    const auto& use = nb::cast<const Use&>(object);
    const BufferObject& buffer = OwnBuffer(use.memory);
    return {{buffer.slice, use.access, use.overwrites}, buffer};
  }

  static ScalarValue RequireTypedValue(nb::handle object,
                                       std::string_view what) {
    const std::optional<ScalarValue> value = TypedValue(object);
    if (!value)
      Raise("ArgumentTypeError", what, " must be a number or bytes, not ",
            TypeName(object));
    return *value;
  }

  // A plain size is returned. A Scalar is stored in `scalar`, and the result is
  // 1, which each run replaces.
  uint64_t SizeOrScalar(nb::handle size, std::string_view what,
                        std::optional<Scalar>& scalar) const {
    if (!nb::isinstance<ScalarObject>(size)) return SizeFrom(size, what);
    scalar = OwnScalar(size).scalar;
    return 1;
  }

  KernelArgument ArgumentFrom(nb::handle object,
                              const Argument& argument) const {
    if (object.is_none()) {
      argument.CheckMemory(nullptr);
      return nullptr;
    }
    if (nb::isinstance<MultipleObject>(object)) {
      const auto& [divisor, inner] = nb::cast<const MultipleObject&>(object);
      return ArgumentFrom(inner, argument).MultipleOf(divisor);
    }
    if (nb::isinstance<TensorMapObject>(object)) {
      const auto& [memory, layout] = nb::cast<const TensorMapObject&>(object);
      argument.CheckTensorMap();
      return TensorMapArgument{UseFrom(memory).first, layout};
    }
    if (nb::isinstance<ScalarObject>(object)) {
      argument.CheckValue(OwnScalar(object).default_value);
      return OwnScalar(object).scalar;
    }
    if (!nb::isinstance<Use>(object) && !nb::isinstance<BufferObject>(object) &&
        !nb::isinstance<Array>(object))
      return argument.ValueOf(object);
    const auto [use, buffer] = UseFrom(object);
    argument.CheckMemory(buffer.dtype);
    return use;
  }

  void AddPendingBranch(ThunkSequence otherwise = {}) {
    if (const std::unique_ptr<Body> branch =
            std::move(open_.back().pending_branch))
      open_.back().thunks.Add(ConditionalThunk(
          branch->flag, std::move(branch->thunks), std::move(otherwise)));
  }

  void Add(std::unique_ptr<Thunk> thunk) {
    CheckOpen();
    AddPendingBranch();
    open_.back().thunks.Add(std::move(thunk));
  }

  static inline uint64_t last_id_ = 0;
  const uint64_t id_ = ++last_id_;
  // By ModuleId. They keep their devices open, so they are declared before
  // spec_, which must be destroyed first.
  std::vector<std::shared_ptr<ModuleObject>> modules_;
  ExecutableSpec spec_;
  std::set<std::string> names_;
  std::vector<Body> open_;  // The outermost first. Empty once it is built.
};

// The context manager that loop(), branch() and otherwise() return.
struct OpenBody {
  nb::object builder;
  Builder::BodyKind kind;
  nb::object flag;
};

BufferObject SliceOf(const BufferObject& buffer, nb::handle start,
                     nb::handle nbytes) {
  const uint64_t offset = SizeFrom(start, "offset");
  const uint64_t room = buffer.slice.size();
  uint64_t size = SizeOrRest(nbytes);
  if (buffer.slice.window())
    Raise("ArgumentError", "a moving slice can't be sliced");
  if (offset > room || (size != kRest && size > room - offset))
    Raise("OutOfRangeError", "the slice at offset ", offset, " lies outside ",
          room, " bytes");
  if (size == kRest && room != kRest) size = room - offset;
  return {buffer.builder,
          buffer.allocation,
          {buffer.allocation, buffer.slice.offset() + offset, size},
          buffer.dtype};
}

BufferObject MovingSliceOf(const BufferObject& buffer,
                           const ScalarObject& position, nb::handle nbytes,
                           nb::handle stride) {
  if (buffer.slice.window())
    Raise("ArgumentError", "a moving slice can't be sliced");
  if (position.builder != buffer.builder)
    Raise("ArgumentError", "scalar '", position.name,
          "' is of another Builder");
  return {buffer.builder, buffer.allocation,
          buffer.slice.At(position.scalar, SizeOrRest(nbytes),
                          SizeFrom(stride, "stride")),
          buffer.dtype};
}

std::optional<uint64_t> BytesOf(const BufferObject& buffer) {
  const uint64_t size =
      buffer.slice.window() ? buffer.slice.window()->size : buffer.slice.size();
  return size == kRest ? std::nullopt : std::optional(size);
}

void DefineDeclarations(nb::module_& module) {
  nb::class_<ScalarObject>(module, "Scalar", nb::is_final(),
                           "A number that each run may change: an argument, a "
                           "size, or a slice's position.")
      .def_ro("name", &ScalarObject::name, "As Executable.run takes it.")
      .def_prop_ro(
          "default",
          [](const ScalarObject& s) { return ToPython(s.default_value); },
          "Its value in a run that isn't given one.")
      .def("__repr__", [](const ScalarObject& s) {
        return absl::StrCat("<streamexec.Scalar '", s.name, "', by default ",
                            s.default_value.ToString(), ">");
      });
  nb::class_<BufferObject>(
      module, "Buffer", nb::is_final(),
      "Memory that an executable's steps use, or a slice of it.")
      .def_prop_ro(
          "name", [](const BufferObject& b) { return b.allocation.name(); },
          "As Executable.run takes it.")
      .def_prop_ro("nbytes", BytesOf,
                   "Its size, or None if only a device or a run can tell.")
      .def_prop_ro(
          "dtype",
          [](const BufferObject& b) {
            return b.dtype == nullptr ? nb::none() : b.dtype->ToPython();
          },
          "None for plain bytes.")
      .def_prop_ro(
          "shape",
          [](const BufferObject& b) {
            return b.shape ? nb::object(ToTuple(*b.shape)) : nb::none();
          },
          "None for plain bytes, and for a slice.")
      .def("slice", SliceOf, "offset"_a, "nbytes"_a = nb::none(),
           "Part of it, counted in bytes. Steps whose slices don't overlap may "
           "run at once.")
      .def("at", MovingSliceOf, "position"_a, "nbytes"_a = nb::none(),
           "stride"_a = 1,
           "The bytes that start at `position * stride` in each run.")
      .def("__repr__", [](const BufferObject& b) {
        return absl::StrCat(
            "<streamexec.Buffer '", b.allocation.name(), "'",
            b.shape      ? ", " + ArrayType{b.dtype, *b.shape}.ToString()
            : BytesOf(b) ? absl::StrCat(", ", *BytesOf(b), " bytes")
                         : "",
            b.slice.offset() == 0 ? "" : absl::StrCat(" at ", b.slice.offset()),
            ">");
      });
}

}  // namespace

void DefineBuilder(nb::module_& module) {
  using Kind = Builder::BodyKind;
  DefineDeclarations(module);
  nb::class_<OpenBody>(module, "_Body")
      .def("__enter__",
           [](const OpenBody& b) {
             nb::cast<Builder&>(b.builder).Open(b.kind, b.flag);
           })
      .def("__exit__", [](const OpenBody& b, const nb::args&) {
        nb::cast<Builder&>(b.builder).Close();
      });
  nb::class_<Builder>(
      module, "Builder", nb::is_final(),
      "Declares buffers and steps, and builds an Executable of them.\n\n"
      "The result is that of running the steps in order. Those that don't "
      "conflict may run at once.")
      .def(nb::init<>())
      .def("buffer", &Builder::AddBuffer, "name"_a, "nbytes"_a = nb::none(),
           nb::kw_only(), "shape"_a = nb::none(), "dtype"_a = nb::none(),
           "initial"_a = nb::none(), "expect"_a = nb::none(), "rtol"_a = 1e-5,
           "atol"_a = 1e-6,
           "Memory that a run is given by name. With `initial` values, a run "
           "may leave it out.\n\n"
           "A saved plan has those values, and `expect` as the result that "
           "`streamexec run` checks.")
      .def("constant", &Builder::AddConstant, "name"_a, "values"_a,
           "Values that the executable holds, and no step writes.")
      .def("scratch", &Builder::AddScratch, "nbytes"_a,
           "Memory that the executable holds, whose contents nobody needs "
           "before or after a run.")
      .def("symbol", &Builder::AddSymbol, "module"_a, "name"_a, nb::kw_only(),
           "initial"_a = nb::none(), "constant"_a = false,
           "A global of a module. `initial` is written once, and `constant` "
           "promises that nothing else writes it.")
      .def("scalar", &Builder::AddScalar, "name"_a, "default"_a,
           "A number that a run may be given by name. A NumPy default gives "
           "its type; an int is int32, and a float float32.")
      .def("launch", &Builder::AddLaunch, "kernel"_a, "grid"_a, "block"_a,
           "arguments"_a, "shared_bytes"_a = 0, "cluster"_a = 1,
           "cooperative"_a = false, "label"_a = "",
           "Adds a launch, as Stream.launch. Memory is read(), write() or "
           "overwrite() of a Buffer, and a Scalar may stand for any number.")
      .def("copy", &Builder::AddCopy, "source"_a, "destination"_a,
           nb::kw_only(), "label"_a = "", "Adds a copy of all of `source`.")
      .def("fill", &Builder::AddFill, "destination"_a, "value"_a, nb::kw_only(),
           "label"_a = "",
           "Adds a fill. A number takes the buffer's dtype or, for plain "
           "bytes, its type as for a scalar's default.")
      .def("call", &Builder::AddCall, "function"_a, "arguments"_a,
           "capturable"_a = false, "resources"_a = nb::tuple(), "label"_a = "",
           "Adds a call of function(stream, *arguments), which queues work on "
           "that stream, such as a library's.\n\n"
           "It gets an Array for each use of a buffer and a number for each "
           "Scalar, all valid during the call. If it is\n"
           "`capturable` and the device can capture, it is called again only "
           "when those change.\n"
           "Calls that name the same resource keep their order.")
      .def(
          "loop",
          [](nb::pointer_and_handle<Builder> b, nb::object flag) {
            return OpenBody{nb::borrow(b.h), Kind::kLoop, std::move(flag)};
          },
          "flag"_a,
          "For `with`: the steps inside repeat while the first int32 of `flag` "
          "isn't zero.")
      .def(
          "branch",
          [](nb::pointer_and_handle<Builder> b, nb::object flag) {
            return OpenBody{nb::borrow(b.h), Kind::kBranch, std::move(flag)};
          },
          "flag"_a,
          "For `with`: the steps inside run if the first int32 of `flag` isn't "
          "zero.")
      .def(
          "otherwise",
          [](nb::pointer_and_handle<Builder> b) {
            return OpenBody{nb::borrow(b.h), Kind::kOtherwise, nb::none()};
          },
          "For `with`, directly after a branch: the steps inside run if that "
          "branch's don't.")
      .def(
          "build",
          [](Builder& b, const nb::kwargs& options) {
            return b.Build(BuildOptions(options));
          },
          nb::sig("def build(self, *, overlap: bool = False, tune: bool = "
                  "False, in_order: bool = False, recordings_per_stream: int = "
                  "1, extra_memory: int | None = None, allocator: "
                  "Callable[[int], Array] | None = None) -> Executable"),
          "Checks the steps, and gives the Executable.\n\n"
          "`overlap` lets a CUDA kernel start while the one before it drains. "
          "`tune` times the ways to run during the\n"
          "first runs, and keeps the fastest. `in_order` launches one by one, "
          "to debug. `recordings_per_stream` suits\n"
          "runs that take turns with a few sets of buffers. `extra_memory` "
          "bounds the bytes that are spent to let more\n"
          "steps run at once. `allocator` supplies the scratch, in the first "
          "run on each stream.")
      .def("__repr__", &Builder::ToString);
}

}  // namespace stream_executor::inline v1::python
