"""Runs recorded library calls on an executable's memory."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import streamexec as se
from streamexec.torch._modes import dispatching_to
from streamexec.torch._program import Call, DeclinedError, Memory, Program, Use, View, extent
from streamexec.torch._statistics import COUNTS
from streamexec.torch._streams import SharedStream

_aten = torch.ops.aten
_ALLOCATIONS = (_aten.empty.memory_format, _aten.empty_strided.default, _aten.empty_like.default)
_LANES = 4
_ADDRESSES = 4  # For each tensor of a call, this many are kept ready.

_Tensors = dict[View, torch.Tensor]


class CaptureError(Exception):
    """A call couldn't be captured, for example because it waits for the GPU. Nothing has run."""

    def __init__(self, call: Call) -> None:
        self.call = call


def assign_lanes(program: Program) -> dict[Call, int]:
    """Calls of one lane keep their order, so each gets a lane that it must follow anyway."""
    lanes: dict[Call, int] = {}
    last: list[int] = []  # Each lane's latest step.
    before: dict[Memory, int] = {}  # The steps that its contents depend on, as bits.
    for index, step in enumerate(program.steps):
        earlier = 1 << index
        for use in step.uses:
            earlier |= before.get(use.view.memory, 0)
        before.update((use.view.memory, earlier) for use in step.uses if use.writes)
        if not isinstance(step, Call) or not step.is_capturable:
            continue
        free = [lane for lane, latest in enumerate(last) if earlier >> latest & 1]
        if not free and len(last) < _LANES:
            free = [len(last)]
            last.append(index)
        lanes[step] = max(free, key=last.__getitem__) if free else last.index(min(last))
        last[lanes[step]] = index
    return lanes


class _Placement(TorchDispatchMode):
    """Has convolution and attention, which take no `out=`, make their results in given places."""

    def __init__(self, places: Sequence[torch.Tensor]) -> None:
        super().__init__()
        self._places = list(places)

    def __torch_dispatch__(
        self,
        operator: Any,
        _: object,
        arguments: Sequence[Any] = (),
        named: dict[str, object] | None = None,
    ) -> object:
        named = named or {}
        places = self._places
        if operator is _aten.cudnn_convolution.default:
            if places and places[0].dim() == arguments[0].dim():
                return _aten.cudnn_convolution.out(*arguments, **named, out=places.pop(0))
        elif "attention" in operator.name() or "convolution" in operator.name():
            keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)
            with dispatching_to(self):
                return operator.redispatch(keys, *arguments, **named)
        result = operator(*arguments, **named)
        if operator in _ALLOCATIONS:
            wanted = (
                result.device,
                result.dtype,
                extent(result.shape, result.stride(), result.dtype),
            )
            for i, place in enumerate(places):
                if (place.device, place.dtype, place.untyped_storage().nbytes()) == wanted:
                    return places.pop(i).as_strided(result.shape, result.stride())
        return result


class Remote:
    """A run's tensors on other devices. Captured attention reads copies of its seeds on the GPU."""

    def __init__(self, program: Program) -> None:
        self.tensors: dict[Memory, torch.Tensor] = {}
        self._inputs = {m: i for i, m in enumerate(program.inputs) if m and m.is_remote}
        calls = [step for step in program.steps if isinstance(step, Call) and step.is_capturable]
        seeds = {use.view.memory for call in calls for use in call.seeds}
        with torch.inference_mode(False):
            self._copies = torch.empty(len(seeds), dtype=torch.int64, device=program.device)
            self.seeds = dict(zip(seeds, self._copies, strict=True))

    def start_run(self, values: list[Any]) -> None:
        for memory, position in self._inputs.items():
            self.tensors[memory] = values[position]
        if self.seeds:
            seeds = torch.stack([self.tensors[memory] for memory in self.seeds])
            self._copies.copy_(seeds, non_blocking=True)


class LibraryThunk:
    """What Builder.call takes for one call."""

    def __init__(self, call: Call, lane: int | None, shared: SharedStream, remote: Remote) -> None:
        self.uses = [use for use in call.uses if not use.view.memory.is_remote]
        self.captured_at: list[set[int]] = [set() for _ in self.uses]
        self._call, self._lane, self._shared, self._remote = call, lane, shared, remote
        self._at = functools.lru_cache(_ADDRESSES * len(self.uses))(View.at)

    def __call__(self, stream: se.Stream, *arrays: se.Array) -> None:
        shared = self._shared
        tensors = {
            view: self._at(view, array.address, shared.torch_device)
            for (view, _), array in zip(self.uses, arrays, strict=True)
        }
        if shared.torch_device.type == "cpu":
            stream.synchronize()
        if self._lane is None or stream.handle == shared.stream.handle:
            self._run(tensors, is_captured=False)
            return
        for addresses, array in zip(self.captured_at, arrays, strict=True):
            addresses.add(array.address)
        COUNTS.captures += 1
        try:
            self._capture(tensors, stream, shared.lane(self._lane))
        except torch.OutOfMemoryError as error:
            raise DeclinedError("a library's workspace doesn't fit in memory") from error
        except RuntimeError as error:
            raise CaptureError(self._call) from error

    def _capture(self, tensors: _Tensors, stream: se.Stream, lane: torch.cuda.Stream) -> None:
        capturing = torch.cuda.ExternalStream(stream.handle, lane.device)
        lane.wait_stream(capturing)
        try:
            with torch.cuda.stream(lane), torch.cuda.use_mem_pool(self._shared.pool, lane.device):
                self._run(tensors, is_captured=True)
        finally:
            capturing.wait_stream(lane)

    def _given(self, value: object, tensors: _Tensors, is_captured: bool) -> object:
        if isinstance(value, list):
            return [self._given(item, tensors, is_captured) for item in value]
        if not isinstance(value, Use):
            return value
        view, remote = value.view, self._remote
        if not view.memory.is_remote:
            return tensors[view]
        return (
            remote.seeds[view.memory] if is_captured else view.within(remote.tensors[view.memory])
        )

    def _run(self, tensors: _Tensors, is_captured: bool) -> None:
        call = self._call
        arguments = {
            name: self._given(value, tensors, is_captured) for name, value in call.arguments.items()
        }
        places = {i: tensors[v] for i, v in call.results.items() if not v.memory.is_remote}
        if is_captured and places:
            with dispatching_to(_Placement(list(places.values()))):
                result = call.operator(**arguments)
        else:
            result = call.operator(**arguments)
        if not call.results:
            return
        made = [result] if isinstance(result, torch.Tensor) else tree_leaves(result)
        self._remote.tensors.update(
            (view.memory, made[i]) for i, view in call.results.items() if i not in places
        )
        # A result that missed its own place may lie in another's.
        taken = {place.data_ptr() for place in places.values()}
        missed = [
            (place, made[i].clone() if made[i].untyped_storage().data_ptr() in taken else made[i])
            for i, place in places.items()
            if (made[i].data_ptr(), made[i].stride()) != (place.data_ptr(), place.stride())
        ]
        for place, value in missed:
            place.copy_(value)
