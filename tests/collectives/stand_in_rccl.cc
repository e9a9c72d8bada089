// A stand-in for RCCL on the simulated AMD device, whose memory the host can
// read. Up to two ranks exchange messages through a mapped file. As RCCL's
// kernels do, a collective holds up its stream until the other rank takes part
// or the communicator is aborted.

#include <fcntl.h>
#include <hip/hip_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <thread>

#include "stream_executor/collectives/internal/nccl_abi.h"
#include "stream_executor/tests/collectives/elements.h"

namespace stream_executor::inline v1::nccl {

struct Mailbox {
  std::atomic<size_t> size;  // Zero when empty.
  std::array<char, 4 << 20> bytes;
};

struct Shared {
  std::atomic<int> joined;
  Mailbox mailboxes[2][2];  // From, to.
};

// Never freed, so that a use after the end is noticed.
struct OpaqueComm {
  bool Await(const std::function<bool()>& ready) const {
    while (!ended && !ready())
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    return !ended;
  }

  void Put(int to, std::string_view bytes) const {
    Mailbox& box = shared->mailboxes[rank][to];
    if (Await([&] { return box.size == 0; }))
      box.size = bytes.copy(box.bytes.data(), box.bytes.size());
  }

  std::string Take(int from, size_t size) const {
    Mailbox& box = shared->mailboxes[from][rank];
    if (!Await([&] { return box.size != 0; })) return std::string(size, '?');
    if (box.size != size) std::abort();
    std::string bytes(box.bytes.data(), size);
    box.size = 0;
    return bytes;
  }

  std::vector<std::string> Gather(const void* source, size_t bytes) const {
    for (int to = 0; to < size; ++to)
      Put(to, {static_cast<const char*>(source), bytes});
    std::vector<std::string> all(size);
    for (int from = 0; from < size; ++from) all[from] = Take(from, bytes);
    return all;
  }

  std::string Reduce(const void* source, size_t count, DataType number,
                     RedOp op) const {
    const auto type = static_cast<ElementType>(number);
    std::vector<testing::Numbers> all;
    for (const std::string& bytes :
         Gather(source, count * testing::Encode(type, {0}).size()))
      all.push_back(testing::Decode(type, bytes));
    if (ended) return "";
    return testing::Encode(type,
                           testing::Reduce(static_cast<Reduction>(op), all));
  }

  Result Queue(void* stream, std::function<void()> work) const {
    if (ended || shared->joined < size) std::abort();
    // Collectives of one communicator run in order, whatever their streams.
    const auto handle = static_cast<hipStream_t>(stream);
    const auto run = [](void* function) {
      (*static_cast<std::function<void()>*>(function))();
      delete static_cast<std::function<void()>*>(function);
    };
    if (hipStreamWaitEvent(handle, last, 0) != hipSuccess ||
        hipLaunchHostFunc(handle, run, new std::function(std::move(work))) !=
            hipSuccess ||
        hipEventRecord(last, handle) != hipSuccess)
      return kSystemError;
    return blocking ? kSuccess : kInProgress;
  }

  Result End() {
    if (ended.exchange(true)) std::abort();
    return kSuccess;
  }

  Shared* shared;
  int rank;
  int size;
  bool blocking;
  int device = 0;
  hipEvent_t last = nullptr;
  std::atomic<bool> ended = false;
};

namespace {

void Write(std::string_view bytes, void* destination) {
  bytes.copy(static_cast<char*>(destination), bytes.size());
}

Result Give(int value, int* result) {
  *result = value;
  return kSuccess;
}

thread_local Result last_in_group = kSuccess;

}  // namespace

extern "C" {

const char* ncclGetErrorString(Result) { return "an error of the stand-in"; }
const char* ncclGetLastError(Comm) { return ""; }

Result ncclGetUniqueId(NcclId* id) {
  // The other rank opens it by this process's descriptor.
  const int file = memfd_create("stand-in RCCL", MFD_CLOEXEC);
  if (ftruncate(file, sizeof(Shared)) != 0) return kSystemError;
  Write("/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file),
        id->bytes.data());
  return kSuccess;
}

Result ncclCommInitRankConfig(Comm* comm, int size, NcclId id, int rank,
                              Config* config) {
  const int file = open(id.bytes.data(), O_RDWR);
  void* mapping = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                       MAP_SHARED, file, 0);
  close(file);
  if (mapping == MAP_FAILED || size > 2) return kInvalidArgument;
  auto* shared = static_cast<Shared*>(mapping);
  *comm = new OpaqueComm{shared, rank, size, config->blocking != 0};
  if (hipGetDevice(&(*comm)->device) != hipSuccess ||
      hipEventCreate(&(*comm)->last) != hipSuccess)
    return kSystemError;
  ++shared->joined;
  if (config->blocking == 0) return kInProgress;
  (*comm)->Await([&] { return shared->joined == size; });
  return kSuccess;
}

Result ncclCommGetAsyncError(Comm comm, Result* state) {
  if (comm->ended) std::abort();
  *state = comm->shared->joined < comm->size ? kInProgress : kSuccess;
  return kSuccess;
}

Result ncclCommFinalize(Comm) { return kSuccess; }
Result ncclCommDestroy(Comm comm) { return comm->End(); }
Result ncclCommAbort(Comm comm) { return comm->End(); }
Result ncclCommCount(Comm comm, int* size) { return Give(comm->size, size); }
Result ncclCommUserRank(Comm comm, int* rank) { return Give(comm->rank, rank); }
Result ncclCommCuDevice(Comm comm, int* n) { return Give(comm->device, n); }

// A send needs no receiver, so a group's calls can be queued one by one.
Result ncclGroupStart() { return kSuccess; }
Result ncclGroupEnd() { return last_in_group; }

Result ncclAllReduce(const void* in, void* out, size_t count, DataType type,
                     RedOp op, Comm comm, void* stream) {
  return comm->Queue(stream,
                     [=] { Write(comm->Reduce(in, count, type, op), out); });
}

Result ncclReduceScatter(const void* in, void* out, size_t count, DataType type,
                         RedOp op, Comm comm, void* stream) {
  return comm->Queue(stream, [=] {
    const std::string all = comm->Reduce(in, count * comm->size, type, op);
    const size_t part = all.size() / comm->size;
    Write(all.substr(comm->rank * part, part), out);
  });
}

// These four are only called with bytes.

Result ncclAllGather(const void* in, void* out, size_t count, DataType,
                     Comm comm, void* stream) {
  return comm->Queue(stream, [=] {
    std::string all;
    for (const std::string& part : comm->Gather(in, count)) all += part;
    Write(all, out);
  });
}

Result ncclBroadcast(const void* in, void* out, size_t count, DataType,
                     int root, Comm comm, void* stream) {
  return comm->Queue(stream,
                     [=] { Write(comm->Gather(in, count)[root], out); });
}

Result ncclSend(const void* in, size_t count, DataType, int to, Comm comm,
                void* stream) {
  return last_in_group = comm->Queue(stream, [=] {
    comm->Put(to, {static_cast<const char*>(in), count});
  });
}

Result ncclRecv(void* out, size_t count, DataType, int from, Comm comm,
                void* stream) {
  return last_in_group =
             comm->Queue(stream, [=] { Write(comm->Take(from, count), out); });
}

}  // extern "C"
}  // namespace stream_executor::inline v1::nccl
