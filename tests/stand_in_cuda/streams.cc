#include "stream_executor/tests/stand_in_cuda/streams.h"

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

struct Capture {
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  Stream* origin = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread = std::this_thread::get_id();
  bool broken = false;
  bool ended = false;
};

// What a stream's thread works through. It outlives the stream.
struct Queue {
  Context* context = nullptr;
  std::deque<std::pair<Work, std::shared_ptr<Marker>>> pending;
  std::shared_ptr<const Marker> last = std::make_shared<Marker>(true);
  std::condition_variable_any changed;
  bool closed = false;
};

struct Activity {
  std::condition_variable_any progress;
  std::set<Queue*> queues;
  std::set<std::shared_ptr<Capture>> captures;
};

Activity& TheActivity() {
  static auto* const activity = new Activity;
  return *activity;
}

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// After a fault nothing runs, not even host functions.
void Serve(Queue& queue) {
  while (true) {
    Await(queue.changed,
          [&] { return queue.closed || !queue.pending.empty(); });
    if (queue.pending.empty()) break;
    auto [work, marker] = std::move(queue.pending.front());
    queue.pending.pop_front();
    CUresult& fault = queue.context->fault;
    const CUresult result =
        work && fault == CUDA_SUCCESS ? work() : CUDA_SUCCESS;
    if (fault == CUDA_SUCCESS) fault = result;
    work = nullptr;
    *marker = {true, std::chrono::steady_clock::now()};
    TheActivity().progress.notify_all();
  }
  TheActivity().queues.erase(&queue);
}

}  // namespace

struct Stream : Object {
  static constexpr char kKind[] = "stream";

  Stream() {
    queue->context = CurrentContext();
    TheActivity().queues.insert(queue.get());
    std::thread([served = queue] { Locked([&] { Serve(*served); }); }).detach();
  }
  ~Stream() override {
    queue->closed = true;
    queue->changed.notify_one();
  }

  void Push(Work work) const {
    auto marker = std::make_shared<Marker>();
    queue->last = marker;
    queue->pending.emplace_back(std::move(work), std::move(marker));
    queue->changed.notify_one();
  }
  bool capturing() const { return capture != nullptr && !capture->ended; }

  const std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> last_nodes;
  bool has_programmatic_edge = false;  // From one of those.
  bool signalled = false;              // The last step outside a capture did.
};

namespace {

struct Event : Object {
  static constexpr char kKind[] = "event";

  bool timing = false;
  std::shared_ptr<const Marker> marker;
  // Instead of a marker, if it was last recorded in a capture.
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> nodes;
  bool programmatic = false;
};

std::shared_ptr<Stream> GetStream(CUstream handle) {
  if (handle != nullptr && handle != CU_STREAM_LEGACY)
    return Get<Stream>(handle);
  std::shared_ptr<Stream>& legacy = CurrentContext()->legacy_stream;
  if (legacy == nullptr) legacy = std::make_shared<Stream>();
  return legacy;
}

CUresult Break(Capture& capture, CUresult result) {
  capture.broken = true;
  return result;
}

CUresult CheckNotCaptured(const Stream& stream) {
  if (!stream.capturing()) return CUDA_SUCCESS;
  return Break(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult CheckNotCaptured(const Event& event) {
  if (event.capture == nullptr) return CUDA_SUCCESS;
  return Break(*event.capture, CUDA_ERROR_CAPTURED_EVENT);
}

// Whether every node leads to one that the capturing stream follows.
bool IsJoined(const Graph& graph, const std::vector<CUgraphNode>& last) {
  std::set<uintptr_t> followed;
  for (const CUgraphNode node : last)
    followed.insert(reinterpret_cast<uintptr_t>(node));
  for (const auto& node : graph.nodes)
    followed.insert(node->after.begin(), node->after.end());
  return followed.size() == graph.nodes.size();
}

DRIVER_FUNCTION(CtxGetStreamPriorityRange, 5050, kInContext, int* lowest,
                int* highest) {
  *lowest = 0;
  *highest = -5;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamCreateWithPriority, 5050, kInContext, CUstream* stream,
                unsigned flags, int /*priority*/) {
  if (flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_NOT_SUPPORTED;
  Give(stream, std::make_shared<Stream>());
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamDestroy, 4000, kInContext | kDestroys, CUstream handle) {
  const auto stream = Get<Stream>(handle);
  if (stream->capturing()) {
    if (stream->context->fault == CUDA_SUCCESS)
      Violation("a stream was destroyed in a capture");
    TheActivity().captures.erase(stream->capture);
  }
  Destroy(*stream);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamGetCtx, 9020, kInContext, CUstream stream,
                CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(GetAny<Stream>(stream)->context);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamSynchronize, 2000, kInContext | kUnsafe,
                CUstream stream) {
  CHECK_RESULT(CheckNotCaptured(*GetStream(stream)));
  return AwaitStream(stream);
}

DRIVER_FUNCTION(LaunchHostFunc, 10000, kInContext, CUstream stream,
                CUhostFn function, void* argument) {
  return Submit(stream, {.type = CU_GRAPH_NODE_TYPE_HOST, .work = [=] {
                           Unlocked([&] { CallBack(function, argument); });
                           return CUDA_SUCCESS;
                         }});
}

DRIVER_FUNCTION(EventCreate, 2000, kInContext, CUevent* handle,
                unsigned flags) {
  auto event = std::make_shared<Event>();
  event->timing = (flags & CU_EVENT_DISABLE_TIMING) == 0;
  Give(handle, std::move(event));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(EventDestroy, 4000, kInContext | kDestroys, CUevent event) {
  Destroy(*Get<Event>(event));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(EventRecord, 2000, kInContext, CUevent event_handle,
                CUstream stream_handle) {
  const auto event = Get<Event>(event_handle);
  const auto stream = GetStream(stream_handle);
  if (stream->capturing()) {
    event->capture = stream->capture;
    event->nodes = stream->last_nodes;
    event->programmatic = false;
    return CUDA_SUCCESS;
  }
  stream->Push({});
  event->capture = nullptr;
  event->marker = stream->queue->last;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(EventQuery, 2000, kInContext | kUnsafe, CUevent handle) {
  const auto event = Get<Event>(handle);
  CHECK_RESULT(CheckNotCaptured(*event));
  return event->marker == nullptr || event->marker->reached
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_READY;
}

DRIVER_FUNCTION(EventSynchronize, 2000, kInContext | kUnsafe, CUevent handle) {
  const auto event = Get<Event>(handle);
  CHECK_RESULT(CheckNotCaptured(*event));
  if (const auto marker = event->marker) AwaitMarker(*marker);
  return event->context->fault;
}

DRIVER_FUNCTION(EventElapsedTime, 2000, kInContext, float* milliseconds,
                CUevent start_handle, CUevent stop_handle) {
  const auto start = Get<Event>(start_handle);
  const auto stop = Get<Event>(stop_handle);
  for (const Event* event : {start.get(), stop.get()}) {
    CHECK_RESULT(CheckNotCaptured(*event));
    if (!event->timing || event->marker == nullptr)
      return CUDA_ERROR_INVALID_HANDLE;
    if (!event->marker->reached) return CUDA_ERROR_NOT_READY;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(stop->marker->time -
                                                           start->marker->time)
                      .count();
  return CUDA_SUCCESS;
}

// A wait for a captured event draws the stream into the capture.
CUresult JoinCapture(Stream& stream, const Event& event) {
  if (event.capture->ended) return CUDA_ERROR_INVALID_VALUE;
  if (!stream.capturing()) {
    stream.capture = event.capture;
    stream.last_nodes.clear();
  }
  if (stream.capture != event.capture)
    return Break(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  stream.has_programmatic_edge |= event.programmatic;
  for (const CUgraphNode node : event.nodes) {
    if (std::ranges::count(stream.last_nodes, node) == 0)
      stream.last_nodes.push_back(node);
  }
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamWaitEvent, 3020, kInContext, CUstream stream_handle,
                CUevent event_handle, unsigned /*flags*/) {
  const auto stream = GetStream(stream_handle);
  const auto event = GetAny<Event>(event_handle);
  if (event->capture != nullptr) return JoinCapture(*stream, *event);
  if (event->marker == nullptr) return CUDA_SUCCESS;
  if (stream->capturing())
    return Break(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  stream->Push([marker = event->marker] {
    AwaitMarker(*marker);
    return CUDA_SUCCESS;
  });
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(ThreadExchangeStreamCaptureMode, 10010, kBookkeeping,
                CUstreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamBeginCapture, 10010, kInContext, CUstream handle,
                CUstreamCaptureMode mode) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY)
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const auto stream = Get<Stream>(handle);
  if (stream->capturing()) return CUDA_ERROR_ILLEGAL_STATE;
  stream->capture = std::make_shared<Capture>();
  stream->capture->origin = stream.get();
  stream->capture->mode = mode;
  stream->last_nodes.clear();
  Lend(*stream->capture->graph);
  TheActivity().captures.insert(stream->capture);
  return CUDA_SUCCESS;
}

// Whatever the result, the capture is over.
CUresult FinishCapture(Stream& stream, std::shared_ptr<Graph>& graph) {
  if (!stream.capturing()) return CUDA_ERROR_ILLEGAL_STATE;
  Capture& capture = *stream.capture;
  if (capture.origin != &stream) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  TheActivity().captures.erase(stream.capture);
  capture.ended = true;
  graph = std::move(capture.graph);
  if (capture.broken) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return IsJoined(*graph, stream.last_nodes)
             ? CUDA_SUCCESS
             : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

DRIVER_FUNCTION(StreamEndCapture, 10000, kInContext | kDestroys,
                CUstream stream, CUgraph* handle) {
  *handle = nullptr;
  std::shared_ptr<Graph> graph;
  CHECK_RESULT(FinishCapture(*GetStream(stream), graph));
  if (!IsFailing()) Give(handle, std::move(graph));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(StreamIsCapturing, 10000, kInContext, CUstream handle,
                CUstreamCaptureStatus* status) {
  const auto stream = GetStream(handle);
  *status = !stream->capturing()      ? CU_STREAM_CAPTURE_STATUS_NONE
            : stream->capture->broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                      : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  return CUDA_SUCCESS;
}

CUresult GetCaptureEdges(CUstream handle, CUstreamCaptureStatus* status,
                         cuuint64_t* id, CUgraph* graph,
                         const CUgraphNode** nodes,
                         const CUgraphEdgeData** edges, size_t* count) {
  StreamIsCapturing(handle, status);
  if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
  const auto stream = GetStream(handle);
  if (edges == nullptr && stream->has_programmatic_edge)
    return CUDA_ERROR_LOSSY_QUERY;
  *id = stream->capture->graph->handle;
  *graph = reinterpret_cast<CUgraph>(*id);
  *nodes = stream->last_nodes.data();
  *count = stream->last_nodes.size();
  return CUDA_SUCCESS;
}

[[maybe_unused]] const bool kGetCaptureEdges =
    Entry<PFN_cuStreamGetCaptureInfo_v12030, GetCaptureEdges>::Add(
        "cuStreamGetCaptureInfo", 12030, kInContext);

DRIVER_FUNCTION(StreamGetCaptureInfo, 11030, kInContext, CUstream handle,
                CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                const CUgraphNode** nodes, size_t* count) {
  return GetCaptureEdges(handle, status, id, graph, nodes, nullptr, count);
}

DRIVER_FUNCTION(StreamUpdateCaptureDependencies, 11030, kInContext,
                CUstream handle, CUgraphNode* nodes, size_t count,
                unsigned flags) {
  const auto stream = GetStream(handle);
  if (!stream->capturing()) return CUDA_ERROR_ILLEGAL_STATE;
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
    stream->last_nodes.clear();
    stream->has_programmatic_edge = false;
  }
  stream->last_nodes.insert(stream->last_nodes.end(), nodes, nodes + count);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult Submit(CUstream handle, Step step) {
  const auto stream = GetStream(handle);
  if (!stream->capturing()) {
    stream->signalled = step.waits_by_itself;
    stream->Push(std::move(step.work));
    return CUDA_SUCCESS;
  }
  if (stream->capture->broken) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  const Node& node =
      stream->capture->graph->Add(std::move(step), stream->last_nodes);
  stream->last_nodes = {reinterpret_cast<CUgraphNode>(node.handle)};
  stream->has_programmatic_edge = false;
  return CUDA_SUCCESS;
}

bool EndsWithEarlySignal(CUstream handle) {
  const auto stream = GetStream(handle);
  if (!stream->capturing()) return stream->signalled;
  return std::ranges::any_of(stream->last_nodes, [](CUgraphNode node) {
    return Get<Node>(node)->step.waits_by_itself;
  });
}

CUresult RecordProgrammatic(CUevent event, CUstream stream) {
  CHECK_RESULT(EventRecord(event, stream));
  Get<Event>(event)->programmatic = true;
  return CUDA_SUCCESS;
}

bool IsCapturing(CUstream stream) { return GetStream(stream)->capturing(); }

std::shared_ptr<const Marker> LastMarker(CUstream stream) {
  return GetStream(stream)->queue->last;
}

void AwaitMarker(const Marker& marker) {
  Await(TheActivity().progress, [&] { return marker.reached; });
}

CUresult AwaitStream(CUstream stream) {
  AwaitMarker(*LastMarker(stream));
  return CurrentContext()->fault;
}

void AwaitQueuedWork(const Context& context) {
  std::vector<std::shared_ptr<const Marker>> markers;
  for (const Queue* queue : TheActivity().queues) {
    if (queue->context == &context) markers.push_back(queue->last);
  }
  for (const auto& marker : markers) AwaitMarker(*marker);
}

CUresult CheckUnsafeCall() {
  CUresult result = CUDA_SUCCESS;
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return result;
  for (const auto& capture : TheActivity().captures) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids)
      result = Break(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
  return result;
}

}  // namespace stream_executor::inline v1::stand_in_cuda
