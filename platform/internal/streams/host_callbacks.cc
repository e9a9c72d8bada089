// A driver gets a callback's number and never its address, since after a fault
// nobody can tell whether it will still be called.

#include "stream_executor/platform/internal/streams/host_callbacks.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/base/exceptions.h"
#include "stream_executor/platform/base/process_state.h"

namespace stream_executor::inline v1::internal {
namespace {

struct Table {
  struct Entry {
    HostCallbacks* owner;
    HostCallbacks::Callback callback;  // Empty while it runs.
  };

  absl::Mutex mutex;
  absl::flat_hash_map<uintptr_t, Entry> entries ABSL_GUARDED_BY(mutex);
  uintptr_t last_id ABSL_GUARDED_BY(mutex) = 0;
};

Table& GlobalTable() {
  static auto* table = new Table;
  return *table;
}

}  // namespace

absl::Status HostCallbacks::Queue(StreamInterface& stream, Callback& callback) {
  Table& table = GlobalTable();
  uintptr_t id = 0;
  {
    absl::MutexLock lock(&table.mutex);
    id = ++table.last_id;
    table.entries.emplace(id, Table::Entry{this, std::move(callback)});
    ProcessState::SetHasPendingCallback(!table.entries.empty());
    ++pending_;
  }
  absl::Status status = stream.CallHost(&Run, reinterpret_cast<void*>(id));
  if (status.ok()) return status;
  absl::MutexLock lock(&table.mutex);
  if (auto entry = table.entries.extract(id)) {
    callback = std::move(entry.mapped().callback);
    ProcessState::SetHasPendingCallback(!table.entries.empty());
    --pending_;
  }
  return status;
}

void HostCallbacks::Run(void* id) {
  const auto key = reinterpret_cast<uintptr_t>(id);
  Table& table = GlobalTable();
  Callback callback;
  {
    absl::MutexLock lock(&table.mutex);
    const auto found = table.entries.find(key);
    if (found == table.entries.end()) return;
    callback = std::exchange(found->second.callback, nullptr);
  }
  const ProcessState::CallbackScope scope;
  absl::Status status = CallUser(
      "a host callback", [&] { return std::exchange(callback, nullptr)(); });

  absl::MutexLock lock(&table.mutex);
  const auto entry = table.entries.extract(key);
  if (!entry) return;
  ProcessState::SetHasPendingCallback(!table.entries.empty());
  HostCallbacks& owner = *entry.mapped().owner;
  --owner.pending_;
  if (status.ok() || !owner.error_.ok()) return;
  owner.error_ = std::move(status);
  owner.has_error_.store(true, std::memory_order_release);
}

void HostCallbacks::Report(absl::Status error) {
  absl::MutexLock lock(&GlobalTable().mutex);
  error_.Update(std::move(error));
  has_error_.store(true, std::memory_order_release);
}

absl::Status HostCallbacks::TakeStoredError() {
  absl::MutexLock lock(&GlobalTable().mutex);
  has_error_ = false;
  return std::exchange(error_, absl::OkStatus());
}

void HostCallbacks::DropPending() {
  std::vector<Callback> dropped;  // Their destructors may call us.
  Table& table = GlobalTable();
  absl::MutexLock lock(&table.mutex);
  if (std::exchange(pending_, 0) == 0) return;
  absl::erase_if(table.entries, [&](auto& entry) {
    if (entry.second.owner != this) return false;
    dropped.push_back(std::move(entry.second.callback));
    return true;
  });
  ProcessState::SetHasPendingCallback(!table.entries.empty());
}

}  // namespace stream_executor::inline v1::internal
