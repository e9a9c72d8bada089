"""Builds an executable from a Program, and runs it on a call's tensors."""

import functools
import time
import weakref
from typing import Any

import torch

import streamexec as se
from streamexec.torch._library import CaptureError, LibraryThunk, Remote, assign_lanes
from streamexec.torch._outputs import Outputs
from streamexec.torch._program import (
    ALIGNMENT,
    DeclinedError,
    Launch,
    Memory,
    NotRecordableError,
    Program,
)
from streamexec.torch._statistics import COUNTS
from streamexec.torch._streams import SharedStream

# A library call is captured with its addresses. The executable keeps a recording for each set of
# them, up to this many. A tensor that keeps moving is copied to or from scratch instead, and a
# small one sooner, since its copy costs little.
_RECORDINGS = 64
_SMALL_BYTES = 1 << 20
_SMALL_ADDRESSES = 8

# Beyond the tightest packing of the temporaries, so that more kernels can run at once.
_EXTRA_BYTES = 32 << 20

# Tuning is finished at once if a run is short, and what it changes is small enough to be put back.
# Otherwise it takes place during the caller's own next calls.
_SHORT_SECONDS = 0.01
_RESTORABLE_BYTES = 64 << 20
_TUNING_BURSTS = 25
_BURST = 8  # Runs between two waits, so that a run's time is the GPU's and not the host's.


class Runner:
    """Runs one program on one stream. The executable is built in the first call."""

    def __init__(
        self, program: Program, outputs: Outputs, shared: SharedStream, tunes: bool
    ) -> None:
        self._program, self._outputs, self._shared = program, outputs, shared
        self._on_gpu = program.device.type == "cuda"
        self._tunes = tunes and self._on_gpu
        self._launcher: se.Launcher | None = None
        self._thunks: list[LibraryThunk] = []
        self._staged: set[Memory] = set()
        self._remote = Remote(program)

    def __call__(self, arguments: list[Any]) -> list[Any]:
        """If it raises NotRecordableError or DeclinedError, nothing has run."""
        values = self._outputs.values(arguments)
        with self._shared.lock:
            self._remote.start_run(values)
            captures = COUNTS.captures
            self._run(values)
            if captures != COUNTS.captures:
                self._stage_what_moves()
            COUNTS.runs += 1
            arguments.clear()
            return self._outputs.of(values, self._remote.tensors)

    def release(self) -> None:
        self._launcher = None
        self._thunks = []

    def _run(self, values: list[Any]) -> None:
        shared = self._shared
        try:
            (self._launcher or self._start(values))(shared.stream, values)
            if not self._on_gpu:
                shared.stream.synchronize()
        except CaptureError as error:
            for step in self._program.steps:
                if not isinstance(step, Launch) and step.operator is error.call.operator:
                    step.is_capturable = False
            self.release()
            self._run(values)
        except (se.ArgumentError, se.StateError, se.UnsupportedError) as error:
            raise DeclinedError(str(error)) from error  # A run is refused before it queues work.
        except BaseException:
            if not self._on_gpu:  # No kernel may outlive the tensors, nor a fault the call.
                try:
                    shared.stream.synchronize()
                except se.DeviceError:
                    shared.open()
            raise

    def _start(self, values: list[Any]) -> se.Launcher:
        try:
            executable, names = self._build()
        except se.Error as error:
            raise NotRecordableError(f"its executable can't be built: {error}") from error
        COUNTS.executables += 1
        alignments = [
            ALIGNMENT if is_aligned and self._on_gpu else 1
            for is_aligned in self._program.is_aligned
        ]
        alignments += [1] * (len(names) - len(alignments))
        self._launcher = launcher = se.Launcher(executable, names, alignments)
        if self._tunes:
            self._tune(executable, launcher, values)
        return launcher

    def _build(self) -> tuple[se.Executable, list[str | None]]:
        program, shared, builder = self._program, self._shared, se.Builder()
        used = {memory for memory in program.used() if not memory.is_remote}
        given = {
            memory: builder.buffer(f"tensor {position}", memory.nbytes)
            for position, memory in enumerate(self._outputs.memories)
            if memory is not None and memory in used
        }
        buffers = {memory: buffer for memory, buffer in given.items() if memory not in self._staged}
        staged = [memory for memory in given if memory in self._staged]
        program.add_scratch(builder, buffers)
        for memory in staged:
            if memory.position is not None:
                builder.copy(given[memory], buffers[memory])
        lanes = assign_lanes(program)
        self._thunks = []
        for step in program.steps:
            if isinstance(step, Launch):
                step.add(builder, shared.kernel(step.code), buffers)
                continue
            self._thunks.append(LibraryThunk(step, lanes.get(step), shared, self._remote))
            builder.call(
                self._thunks[-1],
                *(use.declared(buffers) for use in self._thunks[-1].uses),
                capturable=step.is_capturable,
                resources=[f"lane {lanes[step]}" if step.is_capturable else "the host"],
                label=str(step.operator),
            )
        for memory in staged:
            if memory.position is None:
                builder.copy(buffers[memory], given[memory])
        executable = builder.build(
            overlap=self._on_gpu,
            tune=self._tunes,
            in_order=not self._on_gpu,  # Each of Inductor's C++ kernels uses all cores itself.
            recordings_per_stream=_RECORDINGS if lanes else 1,
            extra_memory=_EXTRA_BYTES,
            allocator=functools.partial(shared.scratch, weakref.WeakMethod(self.release)),
        )
        return executable, [given[m].name if m in given else None for m in self._outputs.memories]

    def _tune(self, executable: se.Executable, launcher: se.Launcher, values: list[Any]) -> None:
        program, shared = self._program, self._shared
        changed = [values[m.position] for m in program.written() if m.position is not None]
        can_repeat = all(isinstance(s, Launch) or s.is_capturable for s in program.steps)
        if not can_repeat or sum(tensor.nbytes for tensor in changed) > _RESTORABLE_BYTES:
            return
        if executable.tuning(shared.device).done:
            return
        targets = [tensor.data for tensor in changed]
        before = [tensor.clone() for tensor in targets]

        def repeat(times: int) -> float:
            start = time.perf_counter()
            for _ in range(times):
                launcher(shared.stream, values)
                if targets:
                    torch._foreach_copy_(targets, before)
            shared.stream.synchronize()
            return time.perf_counter() - start

        if min(repeat(1), repeat(1)) > _SHORT_SECONDS:  # The first also records the graph.
            return
        for _ in range(_TUNING_BURSTS):
            repeat(_BURST)
            if executable.tuning(shared.device).done:
                return

    def _stage_what_moves(self) -> None:
        given, written = set(self._outputs.memories), self._program.written()
        moving = {
            memory
            for thunk in self._thunks
            for (view, _), addresses in zip(thunk.uses, thunk.captured_at, strict=True)
            if (memory := view.memory) in given
            and len(addresses)
            > (_SMALL_ADDRESSES if memory.nbytes <= _SMALL_BYTES else _RECORDINGS)
            and (memory.position is None or memory not in written)
        }
        if moving - self._staged:
            self._staged |= moving
            self.release()
