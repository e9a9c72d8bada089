"""What one call of Inductor's generated code did, in terms that hold for every later call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

import streamexec as se


class NotRecordableError(Exception):
    """A graph must be left to Inductor. The text says why, as in "it reads a value on the host"."""


class DeclinedError(Exception):
    """One call must be left to Inductor. Nothing of it has run."""


@dataclass(eq=False)
class Memory:
    """The bytes of an input, or of a tensor that the graph makes."""

    nbytes: int
    position: int | None = None  # Among the inputs.
    is_remote: bool = False  # On the CPU in a GPU's graph, such as the seed of attention's dropout.


def extent(shape: Sequence[int], stride: Sequence[int], dtype: torch.dtype) -> int:
    """Gives the bytes from the first element of a tensor to the end of its last."""
    if 0 in shape:
        return 0
    return int((sum((n - 1) * s for n, s in zip(shape, stride, strict=True)) + 1) * dtype.itemsize)


@dataclass(frozen=True)
class View:
    """A tensor within a Memory. The offset is in bytes."""

    memory: Memory
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    dtype: torch.dtype

    @property
    def nbytes(self) -> int:
        return extent(self.shape, self.stride, self.dtype)

    @property
    def is_whole(self) -> bool:
        return self.nbytes == self.memory.nbytes

    def within(self, base: torch.Tensor) -> torch.Tensor:
        """Gives the tensor, where the memory starts at the first element of `base`."""
        start = (base.storage_offset() * base.itemsize + self.offset) // self.dtype.itemsize
        if base.dtype == self.dtype:
            return base.as_strided(self.shape, self.stride, start)
        empty = torch.empty(0, dtype=self.dtype, device=base.device)
        return empty.set_(base.untyped_storage(), start, self.shape, self.stride)

    def at(self, address: int, device: torch.device) -> torch.Tensor:
        """Gives the tensor with its first element at `address`. It doesn't own its memory."""
        storage = torch._C._construct_storage_from_data_pointer(address, device, self.nbytes)
        with torch.inference_mode(False):
            empty = torch.empty(0, dtype=self.dtype, device=device)
            return empty.set_(storage, 0, self.shape, self.stride)


class Use(NamedTuple):
    view: View
    writes: bool

    def declared(self, buffers: Mapping[Memory, se.Buffer]) -> se.Use:
        view = self.view
        part = buffers[view.memory].slice(view.offset if view.nbytes else 0, view.nbytes)
        return se.write(part) if self.writes else se.read(part)


@dataclass(frozen=True)
class KernelCode:
    """A generated kernel. `load` takes a device, and whether a plan must be able to hold it."""

    key: str
    label: str = field(compare=False)
    load: Callable[[se.Device, bool], se.Kernel] = field(compare=False)


@dataclass
class Launch:
    """A launch of a generated kernel."""

    code: KernelCode
    arguments: list[Use | np.generic | None]
    grid: tuple[int, ...] = (1,)
    block: int = 1
    shared_bytes: int = 0
    cooperative: bool = False

    @property
    def uses(self) -> list[Use]:
        return [argument for argument in self.arguments if isinstance(argument, Use)]

    def add(
        self, builder: se.Builder, kernel: se.Kernel, buffers: Mapping[Memory, se.Buffer]
    ) -> None:
        if 0 in self.grid:
            return
        builder.launch(
            kernel,
            self.grid,
            self.block,
            *(a.declared(buffers) if isinstance(a, Use) else a for a in self.arguments),
            shared_bytes=self.shared_bytes,
            cooperative=self.cooperative,
            label=self.code.label,
        )


@dataclass(eq=False)
class Call:
    """A call of one of PyTorch's operators, and through it of a library such as cuBLAS."""

    operator: Any
    arguments: dict[str, Any]  # By name, with a Use for each tensor.
    operands: list[Use]
    results: dict[int, View]  # The new tensors that are used later, by place among all results.
    is_capturable: bool

    @property
    def uses(self) -> list[Use]:
        return self.operands + [Use(view, True) for view in self.results.values()]

    @property
    def seeds(self) -> list[Use]:
        """The inputs on the CPU with which attention's backward pass repeats its dropout."""
        given = [self.arguments.get(name) for name in ("philox_seed", "philox_offset")]
        return [
            use
            for use in given
            if isinstance(use, Use)
            and use.view.memory.is_remote
            and use.view.memory.position is not None
        ]


@dataclass
class Program:
    """The inputs are a call's arguments, and then the constants."""

    device: torch.device
    inputs: list[Memory | None]  # None for a number.
    is_aligned: list[bool]  # Whether each input lay at a multiple of ALIGNMENT.
    layouts: dict[Memory, View]  # Of each input itself.
    constants: list[torch.Tensor]
    steps: list[Launch | Call]
    outputs: list[object]  # A View for each tensor.

    def used(self) -> set[Memory]:
        return {use.view.memory for step in self.steps for use in step.uses}

    def add_scratch(self, builder: se.Builder, buffers: dict[Memory, se.Buffer]) -> None:
        """Gives scratch to each memory on the device that a step uses, unless it has a buffer."""
        for memory in (use.view.memory for step in self.steps for use in step.uses):
            if memory not in buffers and not memory.is_remote:
                buffers[memory] = builder.scratch(memory.nbytes)

    def written(self) -> set[Memory]:
        return {use.view.memory for step in self.steps for use in step.uses if use.writes}


ALIGNMENT = 16  # Inductor's kernels may rely on it.
