"""Runs Inductor's generated code once, and writes down what it does as a Program.

The code runs on a copy of its module's globals, in which the kernels and the allocating functions
report to the recorder. A dispatch mode sees the library calls. Nothing of PyTorch's is patched.
"""

import ast
import contextlib
import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from streamexec.torch import _kernels
from streamexec.torch._modes import dispatching_to
from streamexec.torch._program import (
    ALIGNMENT,
    Call,
    Launch,
    Memory,
    NotRecordableError,
    Program,
    Use,
    View,
    extent,
)

# Other operators may run any Python, or talk to other processes.
_LIBRARIES = {"aten", "prims", "inductor", "mkl", "mkldnn", "onednn", "quantized", "_quantized"}
_REFUSED_TAGS = {
    torch.Tag.data_dependent_output: "reads a value on the host",
    torch.Tag.dynamic_output_shape: "gives a shape that depends on values",
    torch.Tag.inplace_view: "changes a tensor's storage or shape",
}


class _Recorder(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.refusal: NotRecordableError | None = None
        self.steps: list[Launch | Call] = []
        self._device = device
        self._stream = self._current_stream()
        # Each storage's memory, and the byte of the storage at which that starts.
        self._storages: dict[StorageWeakRef, tuple[Memory, int]] = {}
        self.unread: set[Memory] = set()  # Seeds of dropout that isn't applied.

    @contextlib.contextmanager
    def noting_refusal(self) -> Iterator[None]:
        """The call must still give its result, so a refusal doesn't end it."""
        try:
            yield
        except NotRecordableError as refusal:
            self.refusal = self.refusal or NotRecordableError(*refusal.args)

    def knows(self, tensor: torch.Tensor) -> bool:
        return StorageWeakRef(tensor.untyped_storage()) in self._storages

    def add_input(self, tensor: torch.Tensor, position: int) -> tuple[torch.Tensor, Memory]:
        if self.knows(tensor):  # Later calls may pass the two inputs apart, so tell them apart.
            tensor = tensor.new_empty(0).set_(
                tensor.untyped_storage()[:], tensor.storage_offset(), tensor.shape, tensor.stride()
            )
        nbytes = extent(tensor.shape, tensor.stride(), tensor.dtype)
        memory = Memory(nbytes, position, tensor.device != self._device)
        start = tensor.storage_offset() * tensor.itemsize
        self._storages[StorageWeakRef(tensor.untyped_storage())] = (memory, start)
        return tensor, memory

    def add_new(self, tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        memory = Memory(storage.nbytes(), is_remote=tensor.device != self._device)
        self._storages.setdefault(StorageWeakRef(storage), (memory, 0))
        return tensor

    def view_of(self, tensor: torch.Tensor) -> View:
        if not self.knows(tensor) or tensor.is_conj() or tensor.is_neg():
            raise NotRecordableError("it uses a tensor of unknown origin, or a lazily negated one")
        memory, start = self._storages[StorageWeakRef(tensor.untyped_storage())]
        offset = tensor.storage_offset() * tensor.itemsize - start
        view = View(memory, offset, tuple(tensor.shape), tensor.stride(), tensor.dtype)
        if view.nbytes and not 0 <= offset <= memory.nbytes - view.nbytes:
            raise NotRecordableError("it reaches outside an input")
        return view

    def allocator(self, allocate: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
        def recorded(*arguments: object) -> torch.Tensor:
            tensor = self.add_new(allocate(*arguments))
            if tensor.device != self._device:
                self.refusal = self.refusal or NotRecordableError("it computes on two devices")
            return tensor

        return recorded

    def kernel(self, name: str, plain: Any, kind: str, definition: list[ast.expr]) -> object:
        """Gives what stands for a generated kernel in the module."""
        triton = functools.cache(lambda: _kernels.TritonKernel(plain, self._device))
        cpp = functools.cache(lambda: _kernels.CppKernel(name, plain, definition))

        def run_triton(*arguments: object, **named: object) -> None:
            with _disable_current_modes(), self.noting_refusal():
                plain.run(*arguments, **named)  # The first run chooses the configuration.
                self._add(triton().launch(arguments, named, self.view_of))

        def run_cpp(*arguments: object) -> None:
            with _disable_current_modes(), self.noting_refusal():
                plain(*arguments)
                self._add(cpp().launch(arguments, self.view_of))

        if (kind, self._device.type) == ("triton", "cuda"):
            return types.SimpleNamespace(run=run_triton)
        if (kind, self._device.type) == ("cpp_pybinding", "cpu"):
            return run_cpp
        self.refusal = NotRecordableError(f"it has a {kind} kernel, in a graph for {self._device}")
        return plain

    def __torch_dispatch__(
        self,
        operator: Any,
        _: object,
        arguments: Sequence[object] = (),
        named: dict[str, object] | None = None,
    ) -> object:
        position = self._random_position()
        result = operator(*arguments, **(named or {}))
        if isinstance(operator, torch._ops.HigherOrderOperator):
            self.refusal = self.refusal or NotRecordableError(f"it calls {operator.name()}")
        if self.refusal is None:
            names = (argument.name for argument in operator._schema.arguments)
            given = dict(zip(names, arguments, strict=False)) | (named or {})
            with self.noting_refusal():
                self._add_call(operator, given, result, self._random_position() != position)
        return result

    def _add_call(self, operator: Any, given: dict[str, Any], result: object, drew: bool) -> None:
        if operator.namespace not in _LIBRARIES:
            raise NotRecordableError(f"it calls the custom operator {operator}")
        for tag in _REFUSED_TAGS.keys() & operator.tags:
            raise NotRecordableError(f"{operator} {_REFUSED_TAGS[tag]}")
        leaves = enumerate(tree_leaves(result))
        tensors = {i: leaf for i, leaf in leaves if isinstance(leaf, torch.Tensor)}
        if not all(map(_is_strided, tensors.values())):
            raise NotRecordableError(f"{operator} gives a tensor without strides")
        new = [i for i, tensor in tensors.items() if not self.knows(tensor)]
        results = {i: self.view_of(self.add_new(tensors[i])) for i in new}
        is_view = tensors and not new and not operator._schema.is_mutable
        if is_view or "empty" in operator.name():
            return
        if len({view.memory for view in results.values()}) != len(results):
            raise NotRecordableError(f"the results of {operator} share memory")

        # Attention passes its seed on the host even without dropout, and then never reads it.
        ignores_seed = given.get("dropout_p", 0 if "attention" in operator.name() else None) == 0
        if ignores_seed:
            self.unread |= {view.memory for view in results.values() if view.memory.is_remote}
            results = {i: view for i, view in results.items() if not view.memory.is_remote}
        operands: list[Use] = []

        def replaced(value: object, writes: bool) -> object:
            if isinstance(value, (list, tuple)):
                return [replaced(item, writes) for item in value]
            if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
                return value
            if ignores_seed and value.device != self._device:
                return value
            operands.append(Use(self.view_of(value), writes))
            return operands[-1]

        arguments = {
            a.name: replaced(given[a.name], a.alias_info is not None and a.alias_info.is_write)
            for a in operator._schema.arguments
            if a.name in given
        }
        call = Call(operator, arguments, operands, results, is_capturable=False)
        call.is_capturable = not (
            self._device.type == "cpu"
            or drew
            or given.get("generator") is not None
            or any(use.view.memory.is_remote and use not in call.seeds for use in call.uses)
        )
        self._add(call)

    def _add(self, step: Launch | Call) -> None:
        if self._current_stream() != self._stream:
            raise NotRecordableError("it changes streams")
        if isinstance(step, Launch) and any(use.view.memory.is_remote for use in step.uses):
            raise NotRecordableError("a kernel uses another device's memory")
        self.steps.append(step)

    def _current_stream(self) -> int | None:
        return torch.cuda.current_stream().cuda_stream if self._device.type == "cuda" else None

    def _random_position(self) -> int:
        if self._device.type != "cuda":
            return 0
        return int(torch.cuda.default_generators[self._device.index].get_offset())


def _copy_of_module(call: Callable[..., Any], recorder: _Recorder) -> Callable[..., Any]:
    module = call.__globals__
    scope = dict(module)
    for name, value in module.items():
        if isinstance(value, types.FunctionType) and value.__globals__ is module:
            scope[name] = types.FunctionType(value.__code__, scope, argdefs=value.__defaults__)
        elif name.startswith("empty_strided"):
            scope[name] = recorder.allocator(value)
    for name, (kind, definition) in _kernels.definitions(module["__file__"]).items():
        scope[name] = recorder.kernel(name, module[name], kind, definition)
    return types.FunctionType(call.__code__, scope)


def record(
    call: Callable[..., Any], device: torch.device, arguments: list[Any]
) -> tuple[Any, Program | NotRecordableError]:
    """Gives the result of `call(arguments)`, and its program or the reason why it has none."""
    with torch.cuda.device(device if device.type == "cuda" else -1):
        recorder = _Recorder(device)
        recorded_call = _copy_of_module(call, recorder)
        scope = recorded_call.__globals__
        # Weights that Inductor has packed for oneDNN have no storage. Calls keep them as they are.
        names = [name for name, value in scope.items() if _is_strided(value)]
        values = arguments + [scope[name] for name in names]
        if not all(map(_is_plain, values)):
            return call(arguments), NotRecordableError("an input isn't a plain tensor or a number")
        inputs: list[Memory | None] = [None] * len(values)
        is_aligned = [_is_strided(v) and v.data_ptr() % ALIGNMENT == 0 for v in values]
        for position in range(len(values)):
            if _is_strided(values[position]):
                values[position], inputs[position] = recorder.add_input(values[position], position)
        layouts = {m: recorder.view_of(v) for m, v in zip(inputs, values, strict=True) if m}
        constants = values[len(arguments) :]
        scope.update(zip(names, constants, strict=True))
        del values[len(arguments) :]
        arguments.clear()
        with dispatching_to(recorder):
            result = recorded_call(values)

    outputs = list(result)
    with recorder.noting_refusal():
        for i, value in enumerate(result):
            if (
                _is_strided(value)
                and (view := recorder.view_of(value)).memory not in recorder.unread
            ):
                outputs[i] = view
    if recorder.refusal is not None:
        return result, recorder.refusal
    program = Program(device, inputs, is_aligned, layouts, constants, recorder.steps, outputs)
    _drop_unused_results(program)
    return result, program


def _is_strided(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided


def _is_plain(value: Any) -> bool:
    if _is_strided(value):
        return not (value.is_conj() or value.is_neg())
    return value is None or isinstance(value, (int, float))


def _drop_unused_results(program: Program) -> None:
    needed = {output.memory for output in program.outputs if isinstance(output, View)}
    for step in reversed(program.steps):
        if isinstance(step, Call):
            step.results = {i: view for i, view in step.results.items() if view.memory in needed}
        needed.update(use.view.memory for use in step.uses)
