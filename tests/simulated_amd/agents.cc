#include "stream_executor/tests/simulated_amd/agents.h"

#include <hsa/hsa_ext_amd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "stream_executor/tests/simulated_amd/counters.h"
#include "stream_executor/tests/simulated_amd/memory.h"
#include "stream_executor/tests/simulated_amd/signals.h"

namespace stream_executor::inline v1::simulated_amd {
namespace {

constexpr uint64_t kClockHertz = 1'000'000'000;

const std::vector<images::AmdgpuTarget>& Targets() {
  static const auto* const targets = [] {
    const char* list = std::getenv("SIMULATED_AMD_TARGETS");
    auto* parsed = new std::vector<images::AmdgpuTarget>;
    for (const std::string_view text :
         absl::StrSplit(list != nullptr ? list : "gfx90a:sramecc+:xnack-", ',',
                        absl::SkipEmpty())) {
      const auto target = images::ParseAmdgpuTarget(text);
      if (!target.ok()) Stop(target.status().message());
      parsed->push_back(*target);
    }
    return parsed;
  }();
  return *targets;
}

hsa_status_t AnswerText(void* result, const std::string& text) {
  std::memcpy(result, text.c_str(), text.size() + 1);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t DescribeGpu(hsa_agent_t gpu, int attribute, void* result) {
  const std::string& processor = TargetOf(gpu).processor;
  const auto number = [result](uint32_t n) { return Answer(result, n); };
  switch (attribute) {
    case HSA_AGENT_INFO_NAME:
      return AnswerText(result, processor);
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
      return AnswerText(result, "Simulated AMD device");
    case HSA_AMD_AGENT_INFO_UUID:
      return AnswerText(
          result,
          absl::StrCat("GPU-", absl::Hex(gpu.handle, absl::kZeroPad16)));
    case HSA_AGENT_INFO_PROFILE:
      return number(HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_WAVEFRONT_SIZE:
      return number(processor.starts_with("gfx9") ? 64 : 32);
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
      return number(1024);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
      return Answer(result, std::array<uint16_t, 3>{1024, 1024, 1024});
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
      return number(1 << 17);
    case HSA_AGENT_INFO_CACHE_SIZE:
      return Answer(result, std::array<uint32_t, 4>{16 << 10, 8 << 20});
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
      return Answer<uint16_t>(result, 1);
    case HSA_AGENT_INFO_EXTENSIONS:
      return Answer(result, std::array<uint8_t, 128>{});
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES:
      return Answer(result, std::array<uint8_t, 8>{});
    case HSA_AMD_AGENT_INFO_CHIP_ID:
    case HSA_AMD_AGENT_INFO_DOMAIN:
    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
      return number(0);
    case HSA_AMD_AGENT_INFO_BDFID:
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
      return number(gpu.handle);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
      return number(8);
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU:
      return number(4);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
      return number(32);
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG:
      return number(2);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE:
      return number(64);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
      return number(1000);
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH:
      return number(4096);
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY:
      return Answer(result, kClockHertz);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL:
      return Answer(result, kMemoryBytes - AllocatedBytes(gpu));
    // A twin runs its blocks one after another, so they can't meet.
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
      return Answer(result, false);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH: {
      static uint32_t registers[2];
      return Answer(result, hsa_amd_hdp_flush_t{registers, registers + 1});
    }
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

}  // namespace

const images::AmdgpuTarget& TargetOf(hsa_agent_t gpu) {
  return Targets()[gpu.handle - kCpuAgent.handle - 1];
}

void Stop(std::string_view reason) {
  std::fprintf(stderr, "simulated AMD device: %s\n",
               std::string(reason).c_str());
  std::abort();
}

extern "C" {

Counters simulated_amd_counters;

hsa_status_t hsa_init() { return HSA_STATUS_SUCCESS; }
hsa_status_t hsa_shut_down() { return HSA_STATUS_SUCCESS; }

hsa_status_t hsa_system_get_major_extension_table(uint16_t, uint16_t,
                                                  size_t size, void* table) {
  std::memset(table, 0, size);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_extension_supported(uint16_t, uint16_t, uint16_t,
                                            bool* result) {
  return Answer(result, false);
}

hsa_status_t hsa_agent_extension_supported(uint16_t, hsa_agent_t, uint16_t,
                                           uint16_t, bool* result) {
  return Answer(result, false);
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* result) {
  switch (attribute) {
    case HSA_SYSTEM_INFO_TIMESTAMP:
      return Answer(result, Timestamp());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
      return Answer(result, kClockHertz);
    default:  // HIP's other queries ask for features.
      return Answer(result, false);
  }
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*),
                                void* data) {
  hsa_status_t status = HSA_STATUS_SUCCESS;
  for (size_t i = 0; i <= Targets().size() && status == HSA_STATUS_SUCCESS; ++i)
    status = visit({kCpuAgent.handle + i}, data);
  return status;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute,
                                void* result) {
  if (attribute == HSA_AGENT_INFO_DEVICE) {
    return Answer(result,
                  IsGpu(agent) ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
  }
  return IsGpu(agent) ? DescribeGpu(agent, attribute, result)
                      : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

// An instruction set has its agent's handle.
hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent,
                                    hsa_status_t (*visit)(hsa_isa_t, void*),
                                    void* data) {
  return visit({agent.handle}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute,
                                  void* result) {
  const std::string name =
      "amdgcn-amd-amdhsa--" + TargetOf({isa.handle}).ToString();
  return attribute == HSA_ISA_INFO_NAME_LENGTH
             ? Answer<uint32_t>(result, name.size() + 1)
             : AnswerText(result, name);
}

hsa_status_t hsa_amd_coherency_set_type(hsa_agent_t, hsa_amd_coherency_type_t) {
  return HSA_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace stream_executor::inline v1::simulated_amd
