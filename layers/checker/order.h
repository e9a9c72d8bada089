// Happens-before, as vector clocks. It follows only the program's own calls, so
// how far a device has really got plays no part. Thread-compatible.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_ORDER_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace stream_executor::inline v1::internal::layers {

// Numbers a stream's operations from 1. It outlives the stream.
struct Timeline {
  std::string name;      // "stream 3"
  uint64_t awaited = 0;  // The last that the host has waited for.
};

// One operation of a timeline, and so all before it.
struct Moment {
  bool awaited() const { return timeline && number <= timeline->awaited; }

  std::shared_ptr<Timeline> timeline;
  uint64_t number = 0;
};

// A set of operations. Every clock covers those that the host has waited for,
// so it needn't list them, and stays small however many streams there were.
class Clock {
 public:
  bool Covers(const Moment& moment) const {
    return moment.awaited() ||
           std::ranges::any_of(moments_, [&](const Moment& own) {
             return own.timeline == moment.timeline &&
                    own.number >= moment.number;
           });
  }

  void Add(const Moment& moment) {
    const auto own =
        std::ranges::find(moments_, moment.timeline, &Moment::timeline);
    if (own == moments_.end()) {
      moments_.push_back(moment);
    } else {
      own->number = std::max(own->number, moment.number);
    }
  }

  void Add(const Clock& other) {
    for (const Moment& moment : other.moments_) Add(moment);
    std::erase_if(moments_, [](const Moment& own) { return own.awaited(); });
  }

  // The host has waited for all of it.
  void MarkAwaited() const {
    for (const auto& [timeline, number] : moments_)
      timeline->awaited = std::max(timeline->awaited, number);
  }

 private:
  std::vector<Moment> moments_;  // One for each timeline, at most.
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_ORDER_H_
