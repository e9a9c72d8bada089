// What the ranks of a communicator do together. A small value.
//
//   Collective sum = Collective::AllReduce(ElementType::kFloat32);
//   communicator->Run(*stream, sum, part, total);
//
// Each has a source and a destination, which may overlap only as stated. Every
// rank runs the same collectives in the same order, with the same sizes.

#ifndef STREAM_EXECUTOR_COLLECTIVES_COLLECTIVE_H_
#define STREAM_EXECUTOR_COLLECTIVES_COLLECTIVE_H_

#include <cstdint>

namespace stream_executor::inline v1 {

enum class ElementType : uint8_t {
  kInt8,
  kUint8,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,  // Not with MPI.
  kFloat32,
  kFloat64,
  kBfloat16,  // Not with MPI.
};

enum class Reduction : uint8_t { kSum, kProduct, kMax, kMin };

struct Collective {
  enum class Kind : uint8_t {
    kAllReduce,
    kAllGather,
    kReduceScatter,
    kBroadcast,
    kSendReceive,
  };

  // As `to` or `from`: that half of a SendReceive is left out, and its memory
  // is ignored.
  static constexpr int kNobody = -1;

  // Each rank gets the reduction of all sources, element by element. The
  // destination may be the source.
  static Collective AllReduce(ElementType type,
                              Reduction reduction = Reduction::kSum) {
    return {.kind = Kind::kAllReduce, .type = type, .reduction = reduction};
  }
  // Each rank gets all sources, in the order of the ranks. The source may be
  // this rank's part of the destination.
  static Collective AllGather() { return {.kind = Kind::kAllGather}; }
  // Each rank gets its equal part of the reduction. The destination may be this
  // rank's part of the source.
  static Collective ReduceScatter(ElementType type,
                                  Reduction reduction = Reduction::kSum) {
    return {.kind = Kind::kReduceScatter, .type = type, .reduction = reduction};
  }
  // Each rank gets the source of `root`. The destination may be the source,
  // which the other ranks ignore.
  static Collective Broadcast(int root) {
    return {.kind = Kind::kBroadcast, .from = root};
  }

  // Only the ranks at the two ends take part in these. A send may wait for its
  // receive, so ranks that exchange data use SendReceive.
  static Collective Send(int to) { return SendReceive(to, kNobody); }
  static Collective Receive(int from) { return SendReceive(kNobody, from); }
  static Collective SendReceive(int to, int from) {
    return {.kind = Kind::kSendReceive, .to = to, .from = from};
  }

  Kind kind = Kind::kAllReduce;
  ElementType type = ElementType::kUint8;
  Reduction reduction = Reduction::kSum;
  int to = kNobody;
  int from = kNobody;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_COLLECTIVES_COLLECTIVE_H_
