#include "stream_executor/layers/trace/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <map>
#include <system_error>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/base/thread.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

using absl::StrCat;

constexpr std::string_view kOpening =
    R"({"displayTimeUnit":"ns","traceEvents":[)";
constexpr std::string_view kClosing = "\n]}\n";
constexpr size_t kBufferBytes = 64 << 10;

// For groups and tracks alike, since viewers expect no id twice.
int NewTrackId() {
  static std::atomic<int> last = 0;
  return ++last;
}

std::string Micros(Nanos time) {
  return StrCat(time / 1000, ".", absl::Dec(time % 1000, absl::kZeroPad3));
}

std::string Where(Track track) {
  return StrCat(R"("pid":)", track.group, R"(,"tid":)", track.id);
}

std::string CantWrite(const std::string& path, std::string_view cause) {
  return StrCat("can't write the trace '", path, "': ", cause);
}

std::string LastError() { return std::generic_category().message(errno); }

bool WriteAt(int descriptor, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor, bytes.data(), bytes.size(),
                                 static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes.remove_prefix(count);
    offset += count;
  }
  return true;
}

}  // namespace

Nanos TraceNow() {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point start = Clock::now();
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

// A file's entry stays, so that a later executor adds to it.
struct TraceFile::Registry {
  static Registry& Global() {
    static auto* registry = new Registry;
    return *registry;
  }

  absl::Mutex mutex;
  std::map<std::pair<dev_t, ino_t>, std::unique_ptr<TraceFile>> files
      ABSL_GUARDED_BY(mutex);
};

absl::StatusOr<std::shared_ptr<TraceFile>> TraceFile::Open(
    const std::string& path) {
  if (path.find('\0') != std::string::npos)
    return absl::InvalidArgumentError("the trace's path can't hold a NUL");
  auto file = TryToOpen(path);
  if (!absl::IsUnavailable(file.status())) return file;
  const std::string own = StrCat(path, ".", getpid());
  LOG(WARNING) << file.status().message() << "; writing '" << own << "'";
  return TryToOpen(own);
}

absl::StatusOr<std::shared_ptr<TraceFile>> TraceFile::TryToOpen(
    const std::string& path) {
  Registry& registry = Registry::Global();
  absl::MutexLock lock(&registry.mutex);
  // Opening a pipe would otherwise wait for its reader.
  int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  // In the place of a closed standard stream, it would get that stream's text.
  if (const int low = descriptor; low >= 0 && low <= STDERR_FILENO) {
    descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
  }
  if (descriptor < 0)
    return absl::InvalidArgumentError(CantWrite(path, LastError()));
  struct stat facts = {};
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    close(descriptor);
    return absl::InvalidArgumentError(
        CantWrite(path, "it isn't a regular file"));
  }
  std::unique_ptr<TraceFile>& file =
      registry.files[{facts.st_dev, facts.st_ino}];
  if (file == nullptr) file.reset(new TraceFile);
  SE_RETURN_IF_ERROR(file->AddUser(path, descriptor, facts.st_size));
  return std::shared_ptr<TraceFile>(
      file.get(), [](TraceFile* unused) { unused->RemoveUser(); });
}

absl::Status TraceFile::AddUser(const std::string& path, int descriptor,
                                uint64_t size) {
  absl::MutexLock lock(&mutex_);
  if (users_ > 0) {
    close(descriptor);
    ++users_;
    return absl::OkStatus();
  }
  path_ = path;
  descriptor_ = descriptor;
  status_ = absl::OkStatus();
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    status_ = absl::UnavailableError(
        CantWrite(path, "another process is writing it"));
  } else if (written_ == 0 || size != written_ + kClosing.size()) {
    written_ = 0;
    has_events_ = false;
    buffer_ = kOpening;
    if (ftruncate(descriptor, 0) != 0)
      status_ = absl::InvalidArgumentError(CantWrite(path, LastError()));
    Write();
  }
  if (status_.ok()) {
    users_ = 1;
  } else {
    close(descriptor);
  }
  return status_;
}

void TraceFile::RemoveUser() {
  absl::MutexLock lock(&mutex_);
  Write();
  if (--users_ == 0) close(descriptor_);
}

void TraceFile::FlushAll() {
  Registry& registry = Registry::Global();
  absl::MutexLock lock(&registry.mutex);
  for (const auto& [id, file] : registry.files) file->Flush().IgnoreError();
}

void TraceFile::FinishAll() {
  Registry& registry = Registry::Global();
  absl::MutexLock lock(&registry.mutex);
  for (const auto& [id, file] : registry.files) {
    absl::MutexLock file_lock(&file->mutex_);
    file->Write();
    file->status_.Update(absl::CancelledError("the process is ending"));
  }
}

absl::Status TraceFile::Flush() {
  absl::MutexLock lock(&mutex_);
  Write();
  return status_;
}

void TraceFile::Write() {
  if (!status_.ok()) buffer_.clear();
  if (buffer_.empty()) return;
  const SignalsBlocked
      blocked;  // One that ends the process cuts a write short.
  if (WriteAt(descriptor_, written_, buffer_.append(kClosing))) {
    written_ += buffer_.size() - kClosing.size();
  } else {
    status_ = absl::ResourceExhaustedError(CantWrite(path_, LastError()));
    // What was there before still fits.
    const auto size = static_cast<off_t>(written_ + kClosing.size());
    const bool is_whole = WriteAt(descriptor_, written_, kClosing) &&
                          ftruncate(descriptor_, size) == 0;
    LOG(ERROR) << status_.message() << (is_whole ? "; it ends early" : "");
  }
  buffer_.clear();
}

void TraceFile::Add(std::string_view event) {
  absl::MutexLock lock(&mutex_);
  absl::StrAppend(&buffer_, std::exchange(has_events_, true) ? ",\n{" : "\n{",
                  event, "}");
  if (buffer_.size() >= kBufferBytes) Write();
}

int TraceFile::NewGroup(std::string_view name) {
  const int group = NewTrackId();
  Add(StrCat(R"("ph":"M","name":"process_name","pid":)", group,
             R"(,"args":{"name":)", Quoted(name).json(), "}"));
  return group;
}

Track TraceFile::NewTrack(int group, std::string_view name) {
  const Track track = {group, NewTrackId()};
  Add(StrCat(R"("ph":"M","name":"thread_name",)", Where(track),
             R"(,"args":{"name":)", Quoted(name).json(), "}"));
  return track;
}

void TraceFile::AddSlice(Track track, const Quoted& name,
                         std::string_view category, Nanos start, Nanos end,
                         std::string_view args) {
  Add(StrCat(R"("ph":"X","name":)", name.json(), R"(,"cat":")", category,
             R"(",)", Where(track), R"(,"ts":)", Micros(start), R"(,"dur":)",
             Micros(end - start), R"(,"args":{)", args, "}"));
}

void TraceFile::AddArrow(Track from, Nanos start, Track to, Nanos end) {
  static std::atomic<uint64_t> last = 0;
  const std::string arrow =
      StrCat(R"("name":"wait","cat":"wait","id":)", ++last, ",");
  Add(StrCat(R"("ph":"s",)", arrow, Where(from), R"(,"ts":)", Micros(start)));
  Add(StrCat(R"("ph":"f","bp":"e",)", arrow, Where(to), R"(,"ts":)",
             Micros(end)));
}

void TraceFile::AddCounter(int group, const Quoted& name, uint64_t bytes) {
  Add(StrCat(R"("ph":"C","name":)", name.json(), R"(,"pid":)", group,
             R"(,"ts":)", Micros(TraceNow()), R"(,"args":{"bytes":)", bytes,
             "}"));
}

}  // namespace stream_executor::inline v1::internal::layers
