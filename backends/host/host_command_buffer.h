// A command buffer as a task graph. Its submissions run one after another, so
// the one graph serves them all, and updates reach it in stream order.

#ifndef STREAM_EXECUTOR_BACKENDS_HOST_HOST_COMMAND_BUFFER_H_
#define STREAM_EXECUTOR_BACKENDS_HOST_HOST_COMMAND_BUFFER_H_

#include <deque>
#include <vector>

#include "stream_executor/backends/host/internal/task_graph.h"
#include "stream_executor/backends/host/internal/work_queue.h"
#include "stream_executor/platform/backend/commands.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::host {

class HostCommandBuffer final : public internal::CommandBufferInterface {
 public:
  explicit HostCommandBuffer(const internal::CommandList& commands);

  absl::Status Update(uint32_t index) override;
  absl::Status Submit(internal::StreamInterface& stream) override;

 private:
  // Commands [begin, end), which run after `before` and then signal `after`.
  struct Body {
    uint32_t begin = 0;
    uint32_t end = 0;
    Task* before = nullptr;
    Task* after = nullptr;
  };

  Task& NewJoin() { return joins_.emplace_back(); }
  // Each adds the bodies nested directly within it to `pending`.
  void LinkBody(const Body& body, std::vector<Task*>& exits,
                std::vector<Body>& pending);
  // Returns the tasks by which the command is entered and left.
  std::pair<Task*, Task*> LinkCommand(uint32_t index,
                                      std::vector<Body>& pending);

  const internal::CommandList& commands_;
  std::vector<Task> tasks_;          // One for each command.
  std::deque<Task> joins_;           // The first is the start.
  std::vector<TaskUpdate> updates_;  // For the next submission.
  std::vector<uint32_t> update_of_;  // A command's place there, if it has one.
  Milestone last_submission_;
};

}  // namespace stream_executor::inline v1::host

#endif  // STREAM_EXECUTOR_BACKENDS_HOST_HOST_COMMAND_BUFFER_H_
