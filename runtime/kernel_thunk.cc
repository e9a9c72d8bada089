#include "stream_executor/runtime/kernel_thunk.h"

#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/runtime/internal/command_sink.h"
#include "stream_executor/runtime/internal/errors.h"

namespace stream_executor::inline v1 {
namespace {

using internal::ArgumentScratch;

// Far above any device's limit, and low enough to allocate before asking it.
constexpr uint32_t kMaxComputedBytes = 1 << 20;

size_t Padded(size_t size) {
  constexpr size_t kLine = ArgumentScratch::kAlignment;
  return (size + kLine - 1) / kLine * kLine;
}

absl::Status AtArgument(size_t index, const absl::Status& error) {
  return internal::Prefixed(absl::StrCat("args[", index, "]"), error);
}

absl::Status Replace(const ExecuteParams& params, const char* name,
                     Scalar scalar, uint64_t& size) {
  SE_ASSIGN_OR_RETURN(const ScalarValue* value, params.GetScalar(scalar));
  const absl::StatusOr<uint64_t> given = value->AsSize();
  if (!given.ok()) return internal::Prefixed(name, given.status());
  size = *given;
  return absl::OkStatus();
}

// Puts a launch's arguments in an ArgumentScratch, which must have room for
// them.
class ArgumentWriter {
 public:
  ArgumentWriter(const ExecuteParams& params, ArgumentScratch& scratch)
      : params_(params),
        values_(scratch.values.data()),
        types_(scratch.types.data()),
        memory_(scratch.memory.data()),
        computed_(reinterpret_cast<std::byte*>(scratch.computed.data())) {}

  KernelArgs view() const { return {values_, types_, count_}; }

  absl::Status CheckLastIsMultipleOf(uint32_t divisor) const {
    const size_t last = count_ - 1;
    const KernelArgType type = types_[last];
    uint64_t bits = 0;
    if (type.is_memory()) {
      bits = view().memory(last).address();
    } else if (type.holds == ParameterKind::kInteger) {
      std::memcpy(&bits, values_[last], type.size);
    } else {
      return absl::InvalidArgumentError(
          "only an address or an integer can be a multiple");
    }
    if (bits % divisor == 0) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "the kernel was compiled for ",
        type.is_memory() ? "an address" : "a number", " that is a multiple of ",
        divisor, ", but this one leaves ", bits % divisor));
  }

  absl::Status operator()(const BufferUse& use) {
    SE_ASSIGN_OR_RETURN(memory_[count_], params_.GetDeviceAddress(use.slice));
    return Add(&memory_[count_], internal::MemoryArgType(use.access));
  }
  absl::Status operator()(std::nullptr_t) {
    return Add(&internal::kNullMemory, internal::ArgType<std::nullptr_t>());
  }
  absl::Status operator()(const ScalarValue& value) {
    // In the order of ScalarValue::Type.
    constexpr ParameterKind kKinds[] = {
        ParameterKind::kInteger, ParameterKind::kInteger, ParameterKind::kFloat,
        ParameterKind::kUnknown};
    return Add(value.data(),
               {static_cast<uint32_t>(value.size()), KernelArgType::kValue,
                kKinds[static_cast<size_t>(value.type())]});
  }
  absl::Status operator()(const LocalMemory& local) {
    return Add(&local, internal::ArgType<LocalMemory>());
  }
  absl::Status operator()(Scalar scalar) {
    SE_ASSIGN_OR_RETURN(const ScalarValue* value, params_.GetScalar(scalar));
    return (*this)(*value);
  }
  absl::Status operator()(
      const std::shared_ptr<const ComputedArgument>& argument) {
    const absl::Span<std::byte> bytes(computed_, argument->size);
    computed_ += Padded(bytes.size());
    std::memset(bytes.data(), 0, bytes.size());
    SE_RETURN_IF_ERROR(
        internal::CallUser([&] { return argument->compute(params_, bytes); }));
    return Add(bytes.data(), {argument->size});
  }

 private:
  absl::Status Add(const void* value, KernelArgType type) {
    values_[count_] = value;
    types_[count_++] = type;
    return absl::OkStatus();
  }

  const ExecuteParams& params_;
  const void** values_;
  KernelArgType* types_;
  DeviceMemoryBase* memory_;
  std::byte* computed_;
  size_t count_ = 0;
};

}  // namespace

KernelThunk::KernelThunk(ModuleId module, std::string kernel_name,
                         const LaunchDimensions& dims,
                         std::vector<KernelArgument> arguments,
                         std::string label)
    : CommandThunk(kKernel, std::move(label)),
      module_(module),
      kernel_name_(std::move(kernel_name)),
      dims_(dims),
      arguments_(std::move(arguments)) {
  for (const KernelArgument& argument : arguments_) {
    if (const auto* computed =
            std::get_if<KernelArgument::Computed>(&argument.value_))
      computed_bytes_ += Padded((*computed)->size);
  }
}

KernelThunk::KernelThunk(const Kernel& kernel, const LaunchDimensions& dims,
                         std::vector<KernelArgument> arguments,
                         std::string label)
    : KernelThunk(ModuleId(), kernel.name(), dims, std::move(arguments),
                  std::move(label)) {
  loaded_ = kernel.parent()->GetKernel(kernel.module(), kernel.name());
}

Thunk::Uses KernelThunk::uses() const {
  Uses uses = {.modules = {module_}};
  for (const KernelArgument& argument : arguments_) {
    const auto* value = &argument.value_;
    if (const auto* use = std::get_if<BufferUse>(value)) {
      uses.buffers.push_back(*use);
    } else if (const auto* scalar = std::get_if<Scalar>(value)) {
      uses.scalars.push_back(*scalar);
    } else if (const auto* held =
                   std::get_if<KernelArgument::Computed>(value)) {
      const ComputedArgument& computed = **held;
      uses.buffers.insert(uses.buffers.end(), computed.buffers.begin(),
                          computed.buffers.end());
      uses.scalars.insert(uses.scalars.end(), computed.scalars.begin(),
                          computed.scalars.end());
    }
  }
  for (const std::optional<Scalar>& scalar :
       {scalar_dims_.blocks_x, scalar_dims_.blocks_y, scalar_dims_.blocks_z,
        scalar_dims_.shared_bytes, scalar_dims_.threads_x,
        scalar_dims_.threads_y, scalar_dims_.threads_z}) {
    if (scalar) uses.scalars.push_back(*scalar);
  }
  return uses;
}

absl::Status KernelThunk::Initialize(const InitializeParams& params) {
  SE_RETURN_IF_ERROR(loaded_.status());
  // Outside an Executable, a loaded kernel serves as it is.
  SE_ASSIGN_OR_RETURN(
      std::shared_ptr<const Kernel> kernel,
      *loaded_ != nullptr && params.executor != nullptr
          ? absl::StatusOr<std::shared_ptr<const Kernel>>(
                params.executor->GetKernel((*loaded_)->module(), kernel_name_))
          : params.GetKernel(module_, kernel_name_));
  kernels_.FindOrAdd(params.executor) = std::move(kernel);
  return absl::OkStatus();
}

const Kernel* KernelThunk::kernel(StreamExecutor& executor) const {
  const auto* kernel = kernels_.Find(&executor);
  return kernel == nullptr ? nullptr : kernel->get();
}

void KernelThunk::Release(StreamExecutor& executor) {
  if (auto* kernel = kernels_.Find(&executor)) kernel->reset();
}

absl::Status KernelThunk::Validate() const {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    // Another divisor would need the number's sign.
    if (!std::has_single_bit(arguments_[i].divisor_)) {
      return AtArgument(i, absl::InvalidArgumentError(absl::StrCat(
                               "a divisor must be a power of two, not ",
                               arguments_[i].divisor_)));
    }
    const auto* held =
        std::get_if<KernelArgument::Computed>(&arguments_[i].value_);
    if (held == nullptr) continue;
    const ComputedArgument& computed = **held;
    if (!computed.compute) {
      return AtArgument(i, absl::InvalidArgumentError(
                               "a computed argument needs a function"));
    }
    if (computed.size == 0 || computed.size > kMaxComputedBytes) {
      return AtArgument(
          i, absl::InvalidArgumentError(absl::StrCat(
                 "a computed argument can't have ", computed.size, " bytes")));
    }
  }
  return absl::OkStatus();
}

absl::Status KernelThunk::ApplyScalars(const ExecuteParams& params,
                                       LaunchDimensions& dims) const {
  const auto& [x, y, z, shared, threads_x, threads_y, threads_z] = scalar_dims_;
  if (threads_x)
    SE_RETURN_IF_ERROR(Replace(params, "block[0]", *threads_x, dims.threads.x));
  if (threads_y)
    SE_RETURN_IF_ERROR(Replace(params, "block[1]", *threads_y, dims.threads.y));
  if (threads_z)
    SE_RETURN_IF_ERROR(Replace(params, "block[2]", *threads_z, dims.threads.z));
  if (x) SE_RETURN_IF_ERROR(Replace(params, "grid[0]", *x, dims.blocks.x));
  if (y) SE_RETURN_IF_ERROR(Replace(params, "grid[1]", *y, dims.blocks.y));
  if (z) SE_RETURN_IF_ERROR(Replace(params, "grid[2]", *z, dims.blocks.z));
  if (!shared) return absl::OkStatus();
  return Replace(params, "shared_bytes", *shared, dims.shared_bytes);
}

absl::Status KernelThunk::Emit(const ExecuteParams& params,
                               internal::CommandSink& sink) const {
  const Kernel* loaded = kernel(*params.stream->parent());
  if (loaded == nullptr) [[unlikely]] {
    return absl::FailedPreconditionError(absl::StrCat(
        "the thunk of kernel '", kernel_name_, "' wasn't initialised on ",
        params.stream->parent()->name()));
  }
  LaunchDimensions dims = dims_;
  SE_RETURN_IF_ERROR(ApplyScalars(params, dims));

  ArgumentScratch& scratch = sink.scratch();
  const size_t count = arguments_.size();
  if (scratch.values.size() < count) {
    scratch.values.resize(count);
    scratch.types.resize(count);
    scratch.memory.resize(count);
  }
  const size_t lines = computed_bytes_ / ArgumentScratch::kAlignment;
  if (scratch.computed.size() < lines) scratch.computed.resize(lines);

  ArgumentWriter writer(params, scratch);
  for (size_t i = 0; i < count; ++i) {
    absl::Status status = std::visit(writer, arguments_[i].value_);
    if (arguments_[i].divisor_ != 1 && status.ok())
      status = writer.CheckLastIsMultipleOf(arguments_[i].divisor_);
    if (!status.ok()) [[unlikely]]
      return AtArgument(i, status);
  }
  return sink.Launch(dims, *loaded, writer.view());
}

}  // namespace stream_executor::inline v1
