// Hardware queues: rings of AQL packets, each run in order by one thread.

#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/tests/simulated_amd/agents.h"
#include "stream_executor/tests/simulated_amd/executables.h"
#include "stream_executor/tests/simulated_amd/signals.h"

namespace stream_executor::inline v1::simulated_amd {
namespace {

// Every kind of packet has this size, header and completion signal.
using Packet = hsa_kernel_dispatch_packet_t;
using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

struct alignas(sizeof(Packet)) Slot {
  Packet packet;
};

int TypeOf(Packet& packet) {
  return std::atomic_ref(packet.header) &
         ((1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1);
}

std::atomic_ref<uint64_t> Index(const volatile uint64_t& index) {
  return std::atomic_ref(const_cast<uint64_t&>(index));
}

class Queue {
 public:
  Queue(uint32_t size, hsa_queue_type32_t type, ErrorCallback on_error,
        void* data)
      : ring_(size), on_error_(on_error), data_(data) {
    static std::atomic<uint64_t> next_id;
    for (Slot& slot : ring_) slot.packet.header = HSA_PACKET_TYPE_INVALID;
    hsa_queue_t& queue = abi_.hsa_queue;
    queue.type = type;
    queue.features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH;
    queue.base_address = ring_.data();
    queue.size = size;
    queue.id = next_id++;
    hsa_signal_create(-1, 0, nullptr, &queue.doorbell_signal);
    thread_ = std::thread([this] { RunPackets(); });
  }

  ~Queue() {
    stopping_ = true;
    hsa_signal_add_relaxed(abi_.hsa_queue.doorbell_signal, 0);
    thread_.join();
    hsa_signal_destroy(abi_.hsa_queue.doorbell_signal);
  }

 private:
  void RunPackets() {
    for (uint64_t index = 0;; ++index) {
      Packet& next = ring_[index % ring_.size()].packet;
      Await({abi_.hsa_queue.doorbell_signal}, [&] {
        return stopping_ || TypeOf(next) != HSA_PACKET_TYPE_INVALID;
      });
      if (stopping_) return;
      Packet packet = next;
      const uint64_t start = Timestamp();
      Run(packet);
      std::atomic_ref(next.header) = HSA_PACKET_TYPE_INVALID;
      Index(abi_.read_dispatch_id) = index + 1;
      Complete(packet.completion_signal, start);
    }
  }

  void Run(Packet& packet) {
    const int type = TypeOf(packet);
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      if (const absl::Status status = Dispatch(packet); !status.ok()) {
        std::fprintf(stderr, "simulated AMD device: %s\n",
                     status.ToString().c_str());
        on_error_(HSA_STATUS_ERROR_EXCEPTION, &abi_.hsa_queue, data_);
      }
      return;
    }
    if (type == HSA_PACKET_TYPE_BARRIER_AND) {
      const auto barrier = std::bit_cast<hsa_barrier_and_packet_t>(packet);
      for (const hsa_signal_t signal : barrier.dep_signal) {
        if (signal.handle != 0)
          Await({signal}, [signal] { return Load(signal) == 0; });
      }
      return;
    }
    const auto barrier = std::bit_cast<hsa_amd_barrier_value_packet_t>(packet);
    if (type != HSA_PACKET_TYPE_VENDOR_SPECIFIC ||
        barrier.header.AmdFormat != HSA_AMD_PACKET_TYPE_BARRIER_VALUE) {
      Stop(absl::StrCat("packets of type ", type, " aren't simulated"));
    }
    if (barrier.signal.handle == 0) return;
    Await({barrier.signal}, [&] {
      return Satisfies(Load(barrier.signal) & barrier.mask,
                       static_cast<hsa_signal_condition_t>(barrier.cond),
                       barrier.value);
    });
  }

  amd_queue_t abi_ = {};  // First: a handle is its address.
  std::vector<Slot> ring_;
  ErrorCallback on_error_;
  void* data_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

const amd_queue_t& Abi(const hsa_queue_t* queue) {
  return *reinterpret_cast<const amd_queue_t*>(queue);
}

}  // namespace

extern "C" {

hsa_status_t hsa_queue_create(hsa_agent_t, uint32_t size,
                              hsa_queue_type32_t type, ErrorCallback on_error,
                              void* data, uint32_t, uint32_t,
                              hsa_queue_t** queue) {
  return Answer(queue, new Queue(size, type, on_error, data));
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* queue) {
  delete reinterpret_cast<Queue*>(queue);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_queue_set_priority(hsa_queue_t*,
                                        hsa_amd_queue_priority_t) {
  return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t* queue,
                                             uint64_t count) {
  return Index(Abi(queue).write_dispatch_id).fetch_add(count);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* queue) {
  return Index(Abi(queue).write_dispatch_id);
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* queue) {
  return Index(Abi(queue).read_dispatch_id);
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t* queue) {
  return Index(Abi(queue).read_dispatch_id);
}

// HIP asks only for the error that it was given.
hsa_status_t hsa_status_string(hsa_status_t, const char** text) {
  *text = "an exception on the simulated device";
  return HSA_STATUS_SUCCESS;
}

}  // extern "C"
}  // namespace stream_executor::inline v1::simulated_amd
