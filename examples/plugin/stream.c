/* Streams and events. A stream is a thread with a list of tasks. One lock
 * guards them all, which is simple and not fast. */

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "example.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER; /* A task ended. */

/* One recording of an event, shared by the event and the tasks that name it. */
typedef struct Mark {
  int references;
  int reached;
  int64_t nanoseconds;
} Mark;

typedef struct Task {
  struct Task* next;
  enum { LAUNCH, COPY, FILL, CALL, RECORD, WAIT } kind;
  SeKernel* kernel;        /* LAUNCH */
  SeHostCall call;         /* LAUNCH */
  const void* source;      /* COPY */
  void* destination;       /* COPY, FILL; the argument of a CALL */
  uint64_t size;           /* COPY, FILL */
  uint32_t pattern;        /* FILL */
  uint32_t pattern_size;   /* FILL */
  void (*function)(void*); /* CALL */
  Mark* mark;              /* RECORD, WAIT */
  uint64_t arguments[];    /* LAUNCH */
} Task;

struct SeStream {
  SeDevice* device;
  pthread_t thread;
  pthread_cond_t wake;
  Task* first;
  Task* last;
  uint64_t queued;
  uint64_t finished;
  int closing;
};

struct SeEvent {
  SeDevice* device;
  Mark* latest;
};

/* The next four need the lock. */

static Mark* retain(Mark* mark) {
  if (mark) ++mark->references;
  return mark;
}

static void release(Mark* mark) {
  if (mark && --mark->references == 0) free(mark);
}

static void await_mark(const Mark* mark) {
  while (mark && !mark->reached) pthread_cond_wait(&progress, &lock);
}

static SeError* unlock_and_report(const SeDevice* device) {
  SeError* error = device->fault[0] ? library->new_error(SE_DEVICE_FAULT, "%s",
                                                         device->fault)
                                    : NULL;
  pthread_mutex_unlock(&lock);
  return error;
}

/* Returns a kernel's message if it traps. */
static const char* run_work(Task* task) {
  _Alignas(64) char shared[MAX_SHARED_BYTES];
  if (task->kind == LAUNCH) {
    SeHostCall call = task->call;
    call.scratch = shared;
    return task->kernel->function(&call);
  }
  if (task->kind == COPY) memmove(task->destination, task->source, task->size);
  if (task->kind == CALL) task->function(task->destination);
  for (uint64_t i = 0; task->kind == FILL && i < task->size;
       i += task->pattern_size)
    memcpy((char*)task->destination + i, &task->pattern, task->pattern_size);
  return NULL;
}

/* After a fault only the events go on, so that every waiter wakes. */
static void run_task(SeDevice* device, Task* task) {
  if (task->kind == WAIT) {
    await_mark(task->mark);
  } else if (task->kind == RECORD) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    task->mark->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    task->mark->reached = 1;
  } else if (!device->fault[0]) {
    pthread_mutex_unlock(&lock);
    const char* trap = run_work(task);
    pthread_mutex_lock(&lock);
    if (trap && !device->fault[0]) {
      snprintf(device->fault, sizeof device->fault, "kernel '%s' failed: %s",
               task->kernel->code->name, trap);
    }
  }
}

static void* run_stream(void* argument) {
  SeStream* stream = argument;
  pthread_mutex_lock(&lock);
  while (stream->first || !stream->closing) {
    Task* task = stream->first;
    if (!task) {
      pthread_cond_wait(&stream->wake, &lock);
      continue;
    }
    stream->first = task->next;
    run_task(stream->device, task);
    release(task->mark);
    free(task);
    ++stream->finished;
    pthread_cond_broadcast(&progress);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

SeError* create_stream(SeDevice* device, int32_t priority, SeStream** stream) {
  (void)priority;
  SeStream* created = calloc(1, sizeof(SeStream));
  if (!created) return out_of_memory();
  created->device = device;
  pthread_cond_init(&created->wake, NULL);
  if (pthread_create(&created->thread, NULL, run_stream, created) != 0) {
    free(created);
    return library->new_error(SE_RESOURCE_EXHAUSTED, "can't start a thread");
  }
  *stream = created;
  return NULL;
}

void destroy_stream(SeStream* stream) {
  pthread_mutex_lock(&lock);
  stream->closing = 1;
  pthread_cond_signal(&stream->wake);
  pthread_mutex_unlock(&lock);
  pthread_join(stream->thread, NULL);
  pthread_cond_destroy(&stream->wake);
  free(stream);
}

SeError* synchronize(SeStream* stream) {
  pthread_mutex_lock(&lock);
  const uint64_t queued = stream->queued;
  while (stream->finished < queued) pthread_cond_wait(&progress, &lock);
  return unlock_and_report(stream->device);
}

/* Queues `task`, which is NULL if there was no memory for it. A RECORD or WAIT
 * comes with its event. */
static SeError* enqueue(SeStream* stream, Task* task, SeEvent* event) {
  if (!task) return out_of_memory();
  pthread_mutex_lock(&lock);
  if (task->kind == WAIT) task->mark = retain(event->latest);
  if (task->kind == RECORD) {
    release(event->latest);
    event->latest = retain(task->mark);
  }
  *(stream->first ? &stream->last->next : &stream->first) = task;
  stream->last = task;
  ++stream->queued;
  pthread_cond_signal(&stream->wake);
  pthread_mutex_unlock(&lock);
  return NULL;
}

static Task* new_task(const Task* fields, size_t argument_bytes) {
  Task* task = malloc(sizeof(Task) + argument_bytes);
  if (task) memcpy(task, fields, sizeof(Task));
  return task;
}

SeError* launch(SeStream* stream, const SeLaunch* request) {
  const SeHostParameter* parameters = request->kernel->code->parameters;
  const uint64_t count = request->argument_count;
  Task* task = new_task(
      &(Task){.kind = LAUNCH, .kernel = request->kernel},
      count ? parameters[count - 1].offset + parameters[count - 1].size : 0);
  if (!task) return out_of_memory();

  task->call = (SeHostCall){.struct_size = sizeof(SeHostCall),
                            .scratch_size = (uint32_t)request->shared_bytes,
                            .end_block = 1,
                            .arguments = task->arguments};
  for (int axis = 0; axis < 3; ++axis) {
    task->call.grid[axis] = (uint32_t)request->blocks[axis];
    task->call.block[axis] = (uint32_t)request->threads[axis];
    task->call.end_block *= request->blocks[axis];
  }
  for (uint64_t i = 0; i < count; ++i) {
    char* place = (char*)task->arguments + parameters[i].offset;
    memcpy(place, request->values[i], parameters[i].size);
    if (request->types[i].kind != SE_ARGUMENT_VALUE) {
      SeAddress address;
      memcpy(&address, place, sizeof address);
      const void* pointer = host_address(address);
      memcpy(place, &pointer, sizeof pointer);
    }
  }
  return enqueue(stream, task, NULL);
}

static SeError* copy(SeStream* stream, const void* source, void* destination,
                     uint64_t size) {
  const Task task = {
      .kind = COPY, .source = source, .destination = destination, .size = size};
  return enqueue(stream, new_task(&task, 0), NULL);
}

SeError* copy_to_device(SeStream* stream, const void* source,
                        SeAddress destination, uint64_t size) {
  return copy(stream, source, host_address(destination), size);
}

SeError* copy_to_host(SeStream* stream, SeAddress source, void* destination,
                      uint64_t size) {
  return copy(stream, host_address(source), destination, size);
}

SeError* copy_on_device(SeStream* stream, SeAddress source,
                        SeAddress destination, uint64_t size) {
  return copy(stream, host_address(source), host_address(destination), size);
}

SeError* fill(SeStream* stream, SeAddress destination, uint64_t size,
              uint32_t pattern, uint32_t pattern_size) {
  const Task task = {.kind = FILL,
                     .destination = host_address(destination),
                     .size = size,
                     .pattern = pattern,
                     .pattern_size = pattern_size};
  return enqueue(stream, new_task(&task, 0), NULL);
}

SeError* call_host(SeStream* stream, void (*function)(void*), void* argument) {
  const Task task = {
      .kind = CALL, .function = function, .destination = argument};
  return enqueue(stream, new_task(&task, 0), NULL);
}

SeError* record_event(SeStream* stream, SeEvent* event) {
  Mark* mark = malloc(sizeof(Mark));
  if (!mark) return out_of_memory();
  *mark = (Mark){.references = 1};
  Task* task = new_task(&(Task){.kind = RECORD, .mark = mark}, 0);
  if (!task) free(mark);
  return enqueue(stream, task, event);
}

SeError* wait_for_event(SeStream* stream, SeEvent* event) {
  return enqueue(stream, new_task(&(Task){.kind = WAIT}, 0), event);
}

SeError* create_event(SeDevice* device, int32_t timing, SeEvent** event) {
  (void)timing;
  *event = malloc(sizeof(SeEvent));
  if (!*event) return out_of_memory();
  **event = (SeEvent){.device = device};
  return NULL;
}

void destroy_event(SeEvent* event) {
  pthread_mutex_lock(&lock);
  release(event->latest);
  pthread_mutex_unlock(&lock);
  free(event);
}

SeError* poll_event(SeEvent* event, int32_t* complete) {
  pthread_mutex_lock(&lock);
  *complete = !event->latest || event->latest->reached;
  if (*complete) return unlock_and_report(event->device);
  pthread_mutex_unlock(&lock);
  return NULL;
}

SeError* synchronize_event(SeEvent* event) {
  pthread_mutex_lock(&lock);
  Mark* mark = retain(event->latest);
  await_mark(mark);
  release(mark);
  return unlock_and_report(event->device);
}

SeError* elapsed_time(SeEvent* start, SeEvent* stop, int64_t* nanoseconds) {
  pthread_mutex_lock(&lock);
  *nanoseconds = stop->latest->nanoseconds - start->latest->nanoseconds;
  return unlock_and_report(stop->device);
}
