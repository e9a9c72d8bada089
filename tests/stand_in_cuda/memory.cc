#include "stream_executor/tests/stand_in_cuda/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "stream_executor/tests/stand_in_cuda/streams.h"

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

// New memory isn't zero, but a large allocation mustn't cost its size.
constexpr uint64_t kScribbledBytes = 64 << 10;

std::map<CUdeviceptr, Range>& Ranges() {
  static auto* const ranges = new std::map<CUdeviceptr, Range>;
  return *ranges;
}

char* Pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }
CUdeviceptr Address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

struct Allocation : Object {
  ~Allocation() override {
    RemoveRange(Address(start));
    munmap(start, size);
  }

  void* start = nullptr;
  uint64_t size = 0;
};

CUresult Allocate(uint64_t size, Context* device, void*& start) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (size > kMemoryBytes - (device != nullptr ? device->allocated_bytes : 0))
    return CUDA_ERROR_OUT_OF_MEMORY;
  void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  std::memset(mapped, 0xa5, std::min(size, kScribbledBytes));
  auto allocation = std::make_shared<Allocation>();
  start = allocation->start = mapped;
  allocation->size = size;
  AddRange(Address(start), {size, device, allocation.get()});
  if (device != nullptr) device->allocated_bytes += size;
  Give(allocation, device != nullptr ? "memory" : "pinned memory");
  return CUDA_SUCCESS;
}

// It waits for the device, as a real one does.
CUresult Free(CUdeviceptr address, Context* device) {
  const auto found = Ranges().find(address);
  if (found == Ranges().end() || found->second.allocation == nullptr)
    Violation("memory was freed twice, or isn't an allocation");
  const Range range = found->second;
  if (range.context != device)
    Violation("memory was freed in the wrong context, or by the wrong call");
  const std::shared_ptr<Object> mapping = range.allocation->shared_from_this();
  Destroy(*mapping);
  RemoveRange(address);
  if (device != nullptr) device->allocated_bytes -= range.size;
  AwaitQueuedWork(*CurrentContext());
  return CUDA_SUCCESS;
}

void CheckIsKnown(CUdeviceptr address, uint64_t size) {
  if (FindRange(address, size) == nullptr)
    Violation("a copy or fill reaches outside the driver's memory");
}

DRIVER_FUNCTION(MemAlloc, 3020, kInContext | kUnsafe, CUdeviceptr* address,
                size_t size) {
  void* start = nullptr;
  CHECK_RESULT(Allocate(size, CurrentContext(), start));
  *address = Address(start);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(MemFree, 3020, kInContext | kUnsafe | kDestroys,
                CUdeviceptr address) {
  return Free(address, CurrentContext());
}

DRIVER_FUNCTION(MemHostAlloc, 2020, kInContext | kUnsafe, void** start,
                size_t size, unsigned /*flags*/) {
  return Allocate(size, nullptr, *start);
}

DRIVER_FUNCTION(MemFreeHost, 2000, kInContext | kUnsafe | kDestroys,
                void* start) {
  return Free(Address(start), nullptr);
}

DRIVER_FUNCTION(MemAllocManaged, 6000, kInContext | kUnsafe,
                CUdeviceptr* address, size_t size, unsigned /*flags*/) {
  if (size > kMemoryBytes - CurrentContext()->allocated_bytes)
    Violation("more managed memory was asked for than is free");
  return MemAlloc(address, size);
}

DRIVER_FUNCTION(MemHostRegister, 6050, kInContext | kUnsafe, void* start,
                size_t size, unsigned /*flags*/) {
  if (FindRange(Address(start)) != nullptr)
    return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  AddRange(Address(start), {size});
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(MemHostUnregister, 4000, kInContext | kUnsafe | kDestroys,
                void* start) {
  if (!Ranges().contains(Address(start)))
    Violation("memory was unregistered that wasn't registered");
  RemoveRange(Address(start));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(MemHostGetDevicePointer, 3020, kInContext, CUdeviceptr* address,
                void* start, unsigned /*flags*/) {
  CheckIsKnown(Address(start), 1);
  *address = Address(start);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(MemGetInfo, 3020, kInContext, size_t* free, size_t* total) {
  *total = kMemoryBytes;
  *free = kMemoryBytes - CurrentContext()->allocated_bytes;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(PointerGetAttributes, 7000, kAnyContext, unsigned count,
                CUpointer_attribute* attributes, void** values,
                CUdeviceptr address) {
  const Range* range = FindRange(address);
  Context* owner = range != nullptr ? range->context : nullptr;
  const unsigned type =
      owner != nullptr ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  for (unsigned i = 0; i < count; ++i) {
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      *static_cast<unsigned*>(values[i]) = range != nullptr ? type : 0;
    } else if (attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT) {
      *static_cast<CUcontext*>(values[i]) = reinterpret_cast<CUcontext>(owner);
    } else {
      return CUDA_ERROR_NOT_SUPPORTED;
    }
  }
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(MemcpyAsync, 4000, kInContext, CUdeviceptr destination,
                CUdeviceptr source, size_t size, CUstream stream) {
  CheckIsKnown(source, size);
  CheckIsKnown(destination, size);
  CUDA_MEMCPY3D copy = {};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = source;
  copy.dstDevice = destination;
  copy.WidthInBytes = size;
  copy.Height = copy.Depth = 1;
  return Submit(stream, {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                         .work = CopyWork(source, destination, size),
                         .copy = copy});
}

// Pageable memory is read at the call, out of stream order.
DRIVER_FUNCTION(MemcpyHtoDAsync, 3020, kInContext, CUdeviceptr destination,
                const void* source, size_t size, CUstream stream) {
  if (FindRange(Address(source)) != nullptr)
    return MemcpyAsync(destination, Address(source), size, stream);
  if (IsCapturing(stream)) Violation("pageable memory was captured");
  CheckIsKnown(destination, size);
  const auto staged =
      std::make_shared<std::string>(static_cast<const char*>(source), size);
  const Work copy = CopyWork(Address(staged->data()), destination, size);
  return Submit(stream, {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                         .work = [staged, copy] { return copy(); }});
}

// With pageable memory, it returns when the copy is done.
DRIVER_FUNCTION(MemcpyDtoHAsync, 3020, kInContext, void* destination,
                CUdeviceptr source, size_t size, CUstream stream) {
  if (FindRange(Address(destination)) != nullptr)
    return MemcpyAsync(Address(destination), source, size, stream);
  if (IsCapturing(stream)) Violation("pageable memory was captured");
  CheckIsKnown(source, size);
  CHECK_RESULT(
      Submit(stream, {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                      .work = CopyWork(source, Address(destination), size)}));
  return AwaitStream(stream);
}

CUresult Fill(CUdeviceptr address, unsigned value, unsigned element_size,
              size_t count, CUstream stream) {
  const CUDA_MEMSET_NODE_PARAMS fill = {address,      0,     value,
                                        element_size, count, 1};
  return Submit(stream, {.type = CU_GRAPH_NODE_TYPE_MEMSET,
                         .work = FillWork(fill),
                         .fill = fill});
}

DRIVER_FUNCTION(MemsetD8Async, 3020, kInContext, CUdeviceptr address,
                uint8_t value, size_t count, CUstream stream) {
  return Fill(address, value, 1, count, stream);
}

DRIVER_FUNCTION(MemsetD16Async, 3020, kInContext, CUdeviceptr address,
                uint16_t value, size_t count, CUstream stream) {
  return Fill(address, value, 2, count, stream);
}

DRIVER_FUNCTION(MemsetD32Async, 3020, kInContext, CUdeviceptr address,
                uint32_t value, size_t count, CUstream stream) {
  return Fill(address, value, 4, count, stream);
}

struct EncodedTensorMap {
  uint64_t address;
  uint64_t flags;
  uint64_t shape[5];
  uint64_t stride_bytes[4];
  uint32_t box[5];
};

DRIVER_FUNCTION(TensorMapEncodeTiled, 12000, kInContext, CUtensorMap* map,
                CUtensorMapDataType /*type*/, cuuint32_t rank, void* address,
                const cuuint64_t* shape, const cuuint64_t* strides,
                const cuuint32_t* box, const cuuint32_t* /*element_strides*/,
                CUtensorMapInterleave, CUtensorMapSwizzle,
                CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  if (CurrentContext()->target.major < 9) return CUDA_ERROR_NOT_SUPPORTED;
  if (Address(map) % 64 != 0 || Address(address) % 16 != 0 || rank < 1 ||
      rank > 5)
    return CUDA_ERROR_INVALID_VALUE;
  EncodedTensorMap encoded = {};
  encoded.address = Address(address);
  // Bit 85 is for large tensors, but drivers are known to set it for small
  // ones.
  if (CurrentContext()->target.major >= 10) encoded.flags = 1 << 21;
  std::copy_n(shape, rank, encoded.shape);
  std::copy_n(strides, rank - 1, encoded.stride_bytes);
  std::copy_n(box, rank, encoded.box);
  std::memcpy(map, &encoded, sizeof(encoded));
  return CUDA_SUCCESS;
}

}  // namespace

void AddRange(CUdeviceptr address, const Range& range) {
  Ranges()[address] = range;
}

void RemoveRange(CUdeviceptr address) { Ranges().erase(address); }

const Range* FindRange(CUdeviceptr address, uint64_t size) {
  auto next = Ranges().upper_bound(address);
  if (next == Ranges().begin()) return nullptr;
  const auto& [start, range] = *--next;
  return size <= range.size && address - start <= range.size - size ? &range
                                                                    : nullptr;
}

void CheckNotFreed(CUdeviceptr address, uint64_t size) {
  if (FindRange(address, size) == nullptr)
    Violation("memory was freed before its work had finished");
}

Work CopyWork(CUdeviceptr source, CUdeviceptr destination, uint64_t size) {
  const bool known_source = FindRange(source) != nullptr;
  const bool known_destination = FindRange(destination) != nullptr;
  return [=] {
    if (known_source) CheckNotFreed(source, size);
    if (known_destination) CheckNotFreed(destination, size);
    Unlocked(
        [&] { std::memmove(Pointer(destination), Pointer(source), size); });
    return CUDA_SUCCESS;
  };
}

Work FillWork(const CUDA_MEMSET_NODE_PARAMS& fill) {
  const uint64_t size = fill.width * fill.elementSize;
  CheckIsKnown(fill.dst, size);
  if (fill.dst % fill.elementSize != 0 || fill.height != 1 ||
      uint64_t{fill.value} >> (8 * fill.elementSize) != 0)
    Violation("a fill is misaligned, or its value is wider than its elements");
  return [=] {
    CheckNotFreed(fill.dst, size);
    Unlocked([&] {
      char* start = Pointer(fill.dst);
      std::memcpy(start, &fill.value, fill.elementSize);
      for (uint64_t done = fill.elementSize; done < size; done *= 2)
        std::memcpy(start + done, start, std::min(done, size - done));
    });
    return CUDA_SUCCESS;
  };
}

}  // namespace stream_executor::inline v1::stand_in_cuda
