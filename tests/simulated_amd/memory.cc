#include "stream_executor/tests/simulated_amd/memory.h"

#include <hsa/hsa_ext_amd.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "stream_executor/tests/simulated_amd/agents.h"
#include "stream_executor/tests/simulated_amd/counters.h"
#include "stream_executor/tests/simulated_amd/signals.h"

namespace stream_executor::inline v1::simulated_amd {
namespace {

constexpr size_t kPageBytes = 4096;

// A pool's handle is its agent's, times kKinds, plus its kind.
enum Kind : uint8_t { kCoarse, kFine, kArguments, kShared, kKinds };

hsa_agent_t OwnerOf(hsa_amd_memory_pool_t pool) {
  return {pool.handle / kKinds};
}

struct Allocation {
  size_t size;  // Whole pages, without the guard.
  hsa_agent_t owner;
};

struct Heap {
  std::mutex mutex;
  std::map<const char*, Allocation> allocations;
  std::map<uint64_t, uint64_t> bytes_by_agent;
};

Heap& TheHeap() {
  static auto* const heap = new Heap;
  return *heap;
}

}  // namespace

uint64_t AllocatedBytes(hsa_agent_t agent) {
  const std::lock_guard lock(TheHeap().mutex);
  return TheHeap().bytes_by_agent[agent.handle];
}

extern "C" {

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void*),
    void* data) {
  for (const Kind kind : {kCoarse, kFine, IsGpu(agent) ? kShared : kArguments})
    visit({agent.handle * kKinds + kind}, data);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                          hsa_amd_memory_pool_info_t attribute,
                                          void* result) {
  const uint64_t kind = pool.handle % kKinds;
  switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
      return Answer(result, kind == kShared ? HSA_AMD_SEGMENT_GROUP
                                            : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: {
      uint32_t flags = kind == kCoarse
                           ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
                           : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
      if (kind == kArguments)
        flags |= HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
      return Answer(result, flags);
    }
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
      return Answer<size_t>(
          result, kind == kShared ? kSharedMemoryBytes : kMemoryBytes);
    default:  // HIP's other queries ask for granules.
      return Answer(result, kPageBytes);
  }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(
    hsa_agent_t agent, hsa_amd_memory_pool_t pool,
    hsa_amd_agent_memory_pool_info_t attribute, void* result) {
  const hsa_agent_t owner = OwnerOf(pool);
  switch (attribute) {
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS:
      if (agent.handle == owner.handle)
        return Answer(result, HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
      return Answer(result,
                    IsGpu(agent)
                        ? HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT
                        : HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
    case HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS:
      return Answer<uint32_t>(result, 1);
    default:
      return Answer(result, hsa_amd_memory_pool_link_info_t{});
  }
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool,
                                          size_t size, uint32_t,
                                          void** address) {
  const hsa_agent_t owner = OwnerOf(pool);
  const std::lock_guard lock(TheHeap().mutex);
  uint64_t& used = TheHeap().bytes_by_agent[owner.handle];
  if (size > kMemoryBytes - used) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  size = (size + kPageBytes - 1) / kPageBytes * kPageBytes;
  void* mapping = mmap(nullptr, size + kPageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  char* start = static_cast<char*>(mapping);
  mprotect(start + size, kPageBytes, PROT_NONE);
  TheHeap().allocations[start] = {size, owner};
  used += size;
  if (IsGpu(owner)) simulated_amd_counters.device_bytes += size;
  *address = start;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_free(void* address) {
  if (address == nullptr) return HSA_STATUS_SUCCESS;
  const std::lock_guard lock(TheHeap().mutex);
  const auto node = TheHeap().allocations.extract(static_cast<char*>(address));
  if (node.empty()) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  const auto [size, owner] = node.mapped();
  munmap(address, size + kPageBytes);
  TheHeap().bytes_by_agent[owner.handle] -= size;
  if (IsGpu(owner)) simulated_amd_counters.device_bytes -= size;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_pointer_info(const void* address,
                                  hsa_amd_pointer_info_t* info,
                                  void* (*)(size_t), uint32_t* agent_count,
                                  hsa_agent_t**) {
  const char* byte = static_cast<const char*>(address);
  info->type = HSA_EXT_POINTER_TYPE_UNKNOWN;
  if (agent_count != nullptr) *agent_count = 0;
  const std::lock_guard lock(TheHeap().mutex);
  const auto after = TheHeap().allocations.upper_bound(byte);
  if (after == TheHeap().allocations.begin()) return HSA_STATUS_SUCCESS;
  const auto& [start, allocation] = *std::prev(after);
  if (byte < start + allocation.size) {
    info->type = HSA_EXT_POINTER_TYPE_HSA;
    info->agentBaseAddress = info->hostBaseAddress = const_cast<char*>(start);
    info->sizeInBytes = allocation.size;
    info->agentOwner = allocation.owner;
  }
  return HSA_STATUS_SUCCESS;
}

// All memory is the process's own, so there is nothing to map or pin.
hsa_status_t hsa_amd_agents_allow_access(uint32_t, const hsa_agent_t*,
                                         const uint32_t*, const void*) {
  return HSA_STATUS_SUCCESS;
}
hsa_status_t hsa_amd_memory_lock_to_pool(void* host, size_t, hsa_agent_t*, int,
                                         hsa_amd_memory_pool_t, uint32_t,
                                         void** device) {
  return Answer(device, host);
}
hsa_status_t hsa_amd_memory_unlock(void*) { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_memory_copy(void* to, const void* from, size_t size) {
  std::memmove(to, from, size);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t, hsa_agent_t,
                                               uint32_t* free_engines) {
  return Answer<uint32_t>(free_engines,
                          HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1);
}

hsa_status_t hsa_amd_memory_async_copy(void* to, hsa_agent_t, const void* from,
                                       hsa_agent_t, size_t size, uint32_t count,
                                       const hsa_signal_t* dependencies,
                                       hsa_signal_t completion) {
  static Reactor& engine = Reactor::Start();
  const std::vector<hsa_signal_t> after(dependencies, dependencies + count);
  engine.Add({
      .signals = after,
      .ready = [after] { return std::ranges::none_of(after, Load); },
      .run =
          [=] {
            const uint64_t start = Timestamp();
            std::memmove(to, from, size);
            Complete(completion, start);
            return false;
          },
  });
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(
    void* to, hsa_agent_t to_agent, const void* from, hsa_agent_t from_agent,
    size_t size, uint32_t count, const hsa_signal_t* dependencies,
    hsa_signal_t completion, hsa_amd_sdma_engine_id_t, bool) {
  return hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, count,
                                   dependencies, completion);
}

}  // extern "C"
}  // namespace stream_executor::inline v1::simulated_amd
