// A private folder in $TMPDIR, and the programs that run for it. It is removed
// even if this process is killed. Thread-compatible.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_FOLDER_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_FOLDER_H_

#include <sys/types.h>

#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace stream_executor::inline v1::host {

class WorkFolder {
 public:
  WorkFolder() = default;
  WorkFolder(const WorkFolder&) = delete;
  ~WorkFolder();

  absl::Status Create();
  const std::string& path() const { return path_; }
  static absl::Status CantWrite(std::error_code error);

  // Returns the wait status. A process that ignores SIGCHLD, or reaps all its
  // children, never learns it, and gets 0.
  absl::StatusOr<int> RunToEnd(std::vector<std::string> command,
                               const std::string& log) const;

 private:
  std::string path_;
  // The watcher is a shell that removes the folder once all who hold the
  // lifeline, a pipe to it, have ended.
  pid_t watcher_ = 0;
  int lifeline_ = -1;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_INTERNAL_WORK_FOLDER_H_
