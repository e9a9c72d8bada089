#include "stream_executor/backends/opencl/opencl_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "stream_executor/backends/opencl/internal/address_space.h"
#include "stream_executor/backends/opencl/internal/generated_code.h"
#include "stream_executor/backends/opencl/internal/global_accessor.h"
#include "stream_executor/backends/opencl/internal/kernel_declaration.h"
#include "stream_executor/backends/opencl/internal/transfers.h"

namespace stream_executor::inline v1::opencl {
namespace {

// A __local parameter's memory follows the static, aligned for a vector.
constexpr uint64_t kLocalAlignment = 16;

bool IsLocalMemory(KernelArgs args, size_t index) {
  return index < args.size() && args.type(index).holds == ParameterKind::kLocal;
}

uint64_t LocalBytes(KernelArgs args, size_t index) {
  return static_cast<const LocalMemory*>(args.values()[index])->bytes;
}

bool HasNullMemory(KernelArgs args) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (args.type(i).is_memory() && args.memory(i).is_null()) return true;
  }
  return false;
}

}  // namespace

// Sets the arguments of one launch, and holds what it makes for them. The
// driver keeps its own references once the launch is queued.
class OpenClKernel::Launch {
 public:
  Launch(OpenClKernel& kernel, cl_kernel entry, cl_command_queue queue,
         KernelArgs args)
      : kernel_(kernel),
        driver_(kernel.device_->driver()),
        queue_(queue),
        args_(args),
        entry_(entry) {}

  absl::Status Enqueue(absl::Span<const Parameter> parameters,
                       const LaunchDimensions& dims);

 private:
  // Stands in for memory that can't be an argument itself.
  struct Copy {
    Place original;
    Place scratch;
    uint64_t size;
    bool written;
  };

  bool takes_offsets() const { return entry_ == kernel_.with_offsets_.get(); }
  absl::Status Set(size_t size, const void* value) {
    return driver_.Call(&OpenClApi::SetKernelArg, entry_, next_++, size, value);
  }
  absl::Status SetPointer(size_t index, bool is_constant);
  absl::Status SetBuffer(cl_mem buffer, cl_ulong offset = 0);
  absl::Status SetSubBuffer(const Place& place, uint64_t size);
  absl::Status SetGlobal(const Place& global, uint64_t size, bool written);
  absl::Status SetCopyOfSlice(const Place& slice, uint64_t size, bool written);
  absl::Status SetCopy(const Place& original, uint64_t size, bool written);

  OpenClKernel& kernel_;
  const Driver& driver_;
  const cl_command_queue queue_;
  const KernelArgs args_;
  const cl_kernel entry_;
  cl_uint next_ = 0;
  std::vector<Owned<cl_mem>> sub_buffers_;
  std::vector<Copy> copies_;
};

absl::Status OpenClKernel::Launch::Enqueue(
    absl::Span<const Parameter> parameters, const LaunchDimensions& dims) {
  size_t index = 0;
  for (const Parameter& parameter : parameters) {
    if (parameter.kind == Parameter::kLocal) {
      const uint64_t bytes = IsLocalMemory(args_, index)
                                 ? LocalBytes(args_, index++)
                                 : dims.shared_bytes;
      // OpenCL refuses a size of 0.
      SE_RETURN_IF_ERROR(Set(std::max<uint64_t>(bytes, 1), nullptr));
      continue;
    }
    const absl::Status status =
        parameter.kind == Parameter::kValue
            ? Set(args_.type(index).size, args_.values()[index])
            : SetPointer(index, parameter.kind == Parameter::kConstant);
    if (!status.ok()) [[unlikely]] {
      return absl::Status(
          status.code(), absl::StrCat("argument ", index, " of kernel '",
                                      kernel_.name(), "': ", status.message()));
    }
    ++index;
  }
  const std::array<size_t, 3> block = {dims.threads.x, dims.threads.y,
                                       dims.threads.z};
  const std::array<size_t, 3> all = {block[0] * dims.blocks.x,
                                     block[1] * dims.blocks.y,
                                     block[2] * dims.blocks.z};
  // get_work_dim() counts the axes in use.
  const cl_uint axes = all[2] > 1 ? 3 : all[1] > 1 ? 2 : 1;
  const absl::Status queued =
      driver_.Enqueue(&OpenClApi::EnqueueNDRangeKernel, queue_, entry_, axes,
                      nullptr, all.data(), block.data());
  if (!queued.ok() && dims.threads.count() > kernel_.assured_threads_) {
    return absl::InvalidArgumentError(absl::StrCat(
        "kernel '", kernel_.name(), "' was given blocks of ",
        dims.threads.count(), " threads, and the driver promises it only ",
        kernel_.assured_threads_, ": ", queued.message()));
  }
  SE_RETURN_IF_ERROR(queued);
  for (const Copy& copy : copies_) {
    if (!copy.written) continue;
    SE_RETURN_IF_ERROR(kernel_.device_->Escalate(EnqueueCopy(
        kernel_.device_, queue_, copy.scratch, copy.original, copy.size)));
  }
  return absl::OkStatus();
}

absl::Status OpenClKernel::Launch::SetPointer(size_t index, bool is_constant) {
  void* address = nullptr;
  if (args_.type(index).size != sizeof(address)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a pointer has 8 bytes, but ", args_.type(index).size, " were given"));
  }
  std::memcpy(&address, args_.values()[index], sizeof(address));
  const Device& device = *kernel_.device_;
  if (address == nullptr) return SetBuffer(nullptr);
  if (device.info().svm && !IsMadeUp(address)) {
    return driver_.Call(&OpenClApi::SetKernelArgSVMPointer, entry_, next_++,
                        address);
  }
  SE_ASSIGN_OR_RETURN(const Place place,
                      FindDeviceMemory(device, DeviceMemoryBase(address)));
  if (place.is_pointer() || !IsWithinReach(device, place))
    return absl::InvalidArgumentError("the memory isn't of this device");

  // Memory without a size is taken to reach as far as it can.
  const uint64_t given =
      args_.type(index).is_memory() ? args_.memory(index).size() : 0;
  const uint64_t limit =
      is_constant ? device.info().max_constant_bytes : UINT64_MAX;
  if (given > limit) {
    return absl::InvalidArgumentError(
        absl::StrCat("a __constant parameter takes at most ", limit,
                     " bytes, but ", given, " were given"));
  }
  const uint64_t size =
      std::min(place.region->size - place.offset, given == 0 ? limit : given);
  if (size == 0) return SetBuffer(nullptr);  // There is no empty buffer.
  const bool written =
      !is_constant && args_.type(index).kind != KernelArgType::kReadMemory;
  if (place.is(Region::kGlobal)) return SetGlobal(place, size, written);
  // Not a sub-buffer: PoCL 7.1 sometimes aborts or hangs when one is released.
  if (kernel_.offsets_share_locals_ && !takes_offsets())
    return SetCopyOfSlice(place, given, written);
  // The limit is on the whole buffer, and with some drivers on all together.
  if (is_constant && place.region->size > limit / kernel_.constant_count_)
    return SetCopy(place, size, /*written=*/false);
  if (takes_offsets() || size == place.region->size)
    return SetBuffer(place.region->buffer.get(), place.offset);
  return SetSubBuffer(place, size);
}

absl::Status OpenClKernel::Launch::SetBuffer(cl_mem buffer, cl_ulong offset) {
  SE_RETURN_IF_ERROR(Set(sizeof(cl_mem), &buffer));
  return takes_offsets() ? Set(sizeof(offset), &offset) : absl::OkStatus();
}

// It ends with the slice: writing to a sub-buffer is undefined while its
// parent, or one that overlaps it, is in use.
absl::Status OpenClKernel::Launch::SetSubBuffer(const Place& place,
                                                uint64_t size) {
  const uint64_t alignment = kernel_.device_->info().sub_buffer_alignment;
  if (place.offset % alignment != 0) {
    return absl::UnimplementedError(absl::StrCat(
        "this kernel takes a buffer only at a multiple of ", alignment,
        " bytes, and the slice starts at ", place.offset,
        "; any offset works with SVM, or with source on a "
        "device without it"));
  }
  const cl_buffer_region range = {place.offset, size};
  SE_ASSIGN_OR_RETURN(
      Owned<cl_mem> slice,
      driver_.Create(&OpenClApi::CreateSubBuffer, place.region->buffer.get(),
                     0U, CL_BUFFER_CREATE_TYPE_REGION, &range));
  return SetBuffer(sub_buffers_.emplace_back(std::move(slice)).get());
}

absl::Status OpenClKernel::Launch::SetGlobal(const Place& global, uint64_t size,
                                             bool written) {
  const bool aliased =
      global.region->global->program() == kernel_.program_
          ? written
          : std::any_of(copies_.begin(), copies_.end(), [&](const Copy& other) {
              return other.original.region == global.region &&
                     (written || other.written);
            });
  if (aliased) {
    return absl::UnimplementedError(
        "this device gives a kernel a copy of a global, so one that is written "
        "can't be passed twice, or to a kernel of its own module");
  }
  return SetCopy(global, size, written);
}

absl::Status OpenClKernel::Launch::SetCopyOfSlice(const Place& slice,
                                                  uint64_t size, bool written) {
  const auto conflicts = [&](const Copy& other) {
    return other.original.region == slice.region &&
           (written || other.written) &&
           other.original.offset < slice.offset + size &&
           slice.offset < other.original.offset + other.size;
  };
  if (size == 0 || size > slice.region->size - slice.offset ||
      std::ranges::any_of(copies_, conflicts)) {
    return absl::UnimplementedError(
        "without SVM, this device gives copies to a kernel with __local "
        "variables, so its slices must have sizes and must not overlap");
  }
  return SetCopy(slice, size, written);
}

absl::Status OpenClKernel::Launch::SetCopy(const Place& original, uint64_t size,
                                           bool written) {
  SE_ASSIGN_OR_RETURN(const Place scratch, NewScratch(kernel_.device_, size));
  SE_RETURN_IF_ERROR(
      EnqueueCopy(kernel_.device_, queue_, original, scratch, size));
  copies_.push_back({original, scratch, size, written});
  return SetBuffer(scratch.region->buffer.get());
}

absl::StatusOr<std::unique_ptr<internal::KernelInterface>> OpenClKernel::Create(
    std::shared_ptr<Device> device, cl_program program,
    const KernelLayout& layout) {
  const Driver driver = device->driver();
  auto kernel =
      absl::WrapUnique(new OpenClKernel(std::move(device), program, layout));
  const auto entry = [&](std::string_view suffix) {
    return driver.Create(&OpenClApi::CreateKernel, program,
                         absl::StrCat(layout.name, suffix).c_str());
  };
  SE_ASSIGN_OR_RETURN(kernel->direct_,
                      entry(layout.takes_offsets ? kDirectEntry : ""));
  if (layout.takes_offsets) {
    SE_ASSIGN_OR_RETURN(kernel->with_offsets_, entry(kOffsetEntry));
  }
  SE_RETURN_IF_ERROR(kernel->ReadMetadata());
  return kernel;
}

absl::Status OpenClKernel::ReadMetadata() {
  const Driver& driver = device_->driver();
  const cl_device_id id = device_->info().id;
  constexpr auto kInfo = &OpenClApi::GetKernelWorkGroupInfo;
  SE_ASSIGN_OR_RETURN(
      metadata_.static_shared_bytes,
      driver.Get<cl_ulong>(kInfo, direct_.get(), id, CL_KERNEL_LOCAL_MEM_SIZE));
  if (with_offsets_ && metadata_.static_shared_bytes != 0) {
    SE_ASSIGN_OR_RETURN(const cl_ulong room,
                        driver.Get<cl_ulong>(kInfo, with_offsets_.get(), id,
                                             CL_KERNEL_LOCAL_MEM_SIZE));
    offsets_share_locals_ = room == 0;
  }
  SE_ASSIGN_OR_RETURN(assured_threads_,
                      driver.Get<size_t>(kInfo, launched_entry(), id,
                                         CL_KERNEL_WORK_GROUP_SIZE));
  // NVIDIA says 256 of every kernel, and runs as many as have registers.
  metadata_.max_threads_per_block =
      device_->info().is_nvidia
          ? device_->info().description.max_threads_per_block
          : assured_threads_;
  SE_ASSIGN_OR_RETURN(metadata_.required_threads,
                      RequiredThreads(device_->info(), direct_.get()));

  if (!layout_.parameters) {
    SE_ASSIGN_OR_RETURN(parameter_count_,
                        driver.Get<cl_uint>(&OpenClApi::GetKernelInfo,
                                            direct_.get(), CL_KERNEL_NUM_ARGS));
    return absl::OkStatus();
  }
  parameter_count_ = layout_.parameters->size();
  std::vector<uint32_t> sizes;
  for (uint32_t i = 0; i < parameter_count_; ++i) {
    const Parameter& parameter = (*layout_.parameters)[i];
    if (parameter.kind == Parameter::kLocal) {
      metadata_.local_parameters.push_back(i);
    } else {
      sizes.push_back(parameter.size);
      metadata_.parameter_types.push_back(parameter.type);
    }
    if (parameter.kind == Parameter::kConstant) ++constant_count_;
  }
  local_count_ = parameter_count_ - sizes.size();
  if (local_count_ != 0) {
    uint64_t& bytes = metadata_.static_shared_bytes;
    bytes = (bytes + kLocalAlignment - 1) / kLocalAlignment * kLocalAlignment;
  }
  if (std::find(sizes.begin(), sizes.end(), 0) == sizes.end())
    metadata_.parameter_sizes = std::move(sizes);
  return absl::OkStatus();
}

std::vector<Parameter> OpenClKernel::GuessParameters(
    const LaunchDimensions& dims, KernelArgs args) const {
  std::vector<Parameter> parameters;
  for (size_t i = 0; i < args.size(); ++i) {
    parameters.push_back({IsLocalMemory(args, i)     ? Parameter::kLocal
                          : args.type(i).is_memory() ? Parameter::kPointer
                                                     : Parameter::kValue});
  }
  if (dims.shared_bytes != 0 && args.size() + 1 == parameter_count_)
    parameters.push_back({Parameter::kLocal});
  return parameters;
}

// The core has counted the shared bytes only once, and no LocalMemory.
absl::Status OpenClKernel::CheckLocalMemory(const LaunchDimensions& dims,
                                            KernelArgs args) const {
  const uint64_t limit = device_->info().description.max_shared_bytes_per_block;
  std::vector<uint64_t> sizes;
  for (size_t i = 0; i < args.size(); ++i) {
    if (IsLocalMemory(args, i)) sizes.push_back(LocalBytes(args, i));
  }
  if (sizes.empty()) sizes.assign(local_count_, dims.shared_bytes);
  uint64_t total = metadata_.static_shared_bytes;
  for (const uint64_t size : sizes) total += std::min(size, limit + 1);
  if (total <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("kernel '", name(), "' has ", sizes.size(),
                   " __local parameters of ", absl::StrJoin(sizes, " and "),
                   " bytes and ", metadata_.static_shared_bytes,
                   " static bytes, and the limit is ", limit));
}

absl::Status OpenClKernel::Enqueue(cl_command_queue queue,
                                   const LaunchDimensions& dims,
                                   KernelArgs args) {
  std::vector<Parameter> guessed;
  if (!layout_.parameters) guessed = GuessParameters(dims, args);
  const bool sized_apart =
      local_count_ != 0 && IsLocalMemory(args, metadata_.local_parameters[0]);
  const size_t count = layout_.parameters
                           ? args.size() + (sized_apart ? 0 : local_count_)
                           : guessed.size();
  if (count != parameter_count_) [[unlikely]] {
    return absl::InvalidArgumentError(absl::StrCat(
        "kernel '", name(), "' takes ", parameter_count_ - local_count_,
        " arguments but ", args.size(), " were given"));
  }
  if (sized_apart || local_count_ > 1 || !layout_.parameters) [[unlikely]]
    SE_RETURN_IF_ERROR(CheckLocalMemory(dims, args));
  // Once an argument has been an SVM pointer, NVIDIA can't make it null.
  Owned<cl_kernel> fresh;
  if (device_->info().is_nvidia && device_->info().svm && HasNullMemory(args)) {
    SE_ASSIGN_OR_RETURN(
        fresh, device_->driver().Create(&OpenClApi::CreateKernel, program_,
                                        layout_.name.c_str()));
  }
  cl_kernel entry = fresh ? fresh.get() : launched_entry();
  if (offsets_share_locals_ && dims.blocks.count() > 1) entry = direct_.get();
  Launch launch(*this, entry, queue, args);
  const absl::MutexLock lock(&arguments_mutex_);
  return launch.Enqueue(layout_.parameters ? *layout_.parameters : guessed,
                        dims);
}

}  // namespace stream_executor::inline v1::opencl
