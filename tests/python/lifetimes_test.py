"""What happens around work in flight. A gate on the host holds the work back."""

import ast
import ctypes
import gc
import itertools
import signal
import subprocess
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
import streamexec as se
from conftest import KERNELS

C_FUNCTIONS = """
#include <unistd.h>
int counter = 5;
void gate(volatile int* open) { while (!*open) usleep(200); }
void count(int amount) { usleep(20000); counter += amount; }
"""


@pytest.fixture(scope="module")
def functions(device, tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "functions.o"
    subprocess.run(["cc", "-xc", "-c", "-", "-o", path], input=C_FUNCTIONS.encode(), check=True)
    declared = {"gate": {"parameters": ["i32*"]}, "count": {"parameters": ["i32"]}}
    return device.load(path, functions=declared)


@pytest.fixture
def gate(functions, stream):
    flag = np.zeros(1, np.int32)
    stream.launch(functions.kernel("gate"), 1, 1, flag)
    yield flag
    flag[0] = 1
    stream.synchronize()


def test_a_wait_releases_the_gil(stream, gate):
    threading.Timer(0.01, gate.fill, [1]).start()
    stream.synchronize()
    assert gate[0] == 1


def test_ctrl_c_and_timeouts_end_every_wait(device, stream, gate):
    x, timer = device.empty(1, np.int32), device.timer()
    stream.fill(x, 1)
    timer.start(stream)
    timer.stop(stream)
    for wait in (stream.synchronize, stream.record().synchronize, x.numpy, timer.elapsed):
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            wait()
    with pytest.raises(TimeoutError):
        stream.synchronize(timeout=0.01)


def test_an_array_waits_for_the_work_that_a_thunk_queued_on_it(device, module, stream, gate):
    x, builder = device.zeros(1, np.int32), se.Builder()
    builder.call(lambda its_stream: its_stream.launch(module.kernel("slow_add"), 1, 1, x, 5, 1))
    builder.build().run(stream)
    threading.Timer(0.05, gate.fill, [1]).start()
    assert x.numpy().tolist() == [5]


def test_work_keeps_a_borrowed_array_until_it_is_done(module, stream, gate):
    x, y = np.ones(4, np.float32), np.zeros(4, np.float32)
    alive = weakref.ref(x)
    stream.launch(module.kernel("affine"), 1, 4, x, y, 2, 4)
    del x
    assert alive() is not None
    gate[0] = 1
    stream.synchronize()
    assert (y.tolist(), alive()) == ([3] * 4, None)


def test_dlpack_shares_memory_both_ways(device, module, stream):
    source = np.arange(4, dtype=np.int32)
    view = device.from_dlpack(source)
    assert view.address == source.ctypes.data
    array = device.zeros(4, np.int32)
    stream.launch(module.kernel("slow_add"), 1, 4, array, 9, 3_000_000)
    exported, address = np.from_dlpack(array), array.address
    del array
    stream.fill(device.empty(4, np.int32), 0)
    stream.synchronize()
    assert (exported.ctypes.data, exported.tolist()) == (address, [9] * 4)
    with pytest.raises(ValueError, match="contiguous"):
        device.from_dlpack(source[::2])
    source.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        stream.fill(source, 0)


def test_a_symbol_waits_for_its_kernels(functions, stream):
    counter = functions.symbol("counter", np.int32)
    stream.launch(functions.kernel("count"), 1, 1, 3)
    assert counter.numpy().tolist() == [8]


def test_a_function_is_given_by_its_address(device, stream):
    declared = {"parameters": ["void*", "i32", "u64"], "address": ctypes.CDLL(None).memset}
    x = device.zeros(4, np.uint8)
    stream.launch(device.load(functions={"memset": declared}).kernel("memset"), 1, 1, x, 7, 3)
    assert x.numpy().tolist() == [7, 7, 7, 0]


def test_objects_go_in_any_order_with_work_in_flight():
    for order in itertools.islice(itertools.permutations(range(6)), 0, None, 7):
        device = se.device(memory_limit=1 << 24)
        module, stream, x = device.load(source=KERNELS), device.stream(), device.zeros(1, "int32")
        builder, kernel = se.Builder(), module.kernel("slow_add")
        builder.launch(kernel, 1, 1, se.write(builder.buffer("x", 4)), 2, 100_000)
        objects = [device, module, kernel, stream, builder.build(), builder]
        objects[4].run(stream, x=x)
        del device, module, kernel, stream, builder
        for index in order:
            objects[index] = None
        assert x.numpy()[0] == 2


@pytest.mark.parametrize("keywords", ["", "memory_limit=1 << 24"])
def test_the_exit_is_clean_with_work_in_flight(python, keywords):
    program = f"""
        device = se.device({keywords})
        stream, kernel = device.stream(), device.load(source=KERNELS).kernel("slow_add")
        borrowed, own = np.zeros(1 << 20, np.int32), device.zeros(4, np.int32)
        exported = np.from_dlpack(own)
        for x in [borrowed, own] * 10:
            stream.launch(kernel, 1, 4, x, 1, 2_000_000)
        print("queued")
    """
    assert python(program) == "queued"


def test_the_exit_is_clean_with_daemon_threads_in_calls(python):
    program = """
        import threading
        device, started = se.device(), threading.Barrier(5)
        kernel = device.load(source=KERNELS).kernel("slow_add")

        def work():
            stream = device.stream()
            started.wait()
            while True:
                stream.launch(kernel, 1, 1, device.array([0], np.int32), 1, 1000)
                stream.launch(kernel, 1, 1, np.zeros(1, np.int32), 1, 1000)
                stream.synchronize()

        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        print(device.array([7]).numpy())
    """
    assert python(program) == "[7]"


def test_the_exit_is_clean_with_daemon_threads_in_thunks(python):
    program = """
        import threading, time
        device, started = se.device(), threading.Barrier(5)

        def work(thunk):
            builder, stream = se.Builder(), device.stream()
            for _ in range(100):
                builder.call(thunk)
            executable = builder.build()
            executable.run(stream)
            started.wait()
            while True:
                executable.run(stream)

        # The exit finds some threads about to call a thunk, and some inside one.
        for thunk in [lambda _: None, lambda _: time.sleep(0.0001)] * 2:
            threading.Thread(target=work, args=[thunk], daemon=True).start()
        started.wait()
        time.sleep(0.05)
        print("done")
    """
    assert python(program) == "done"


def test_modules_and_executables_leave_nothing_behind(device, stream):
    gc.collect()
    before = device.statistics
    for _ in range(20):
        builder, kernel = se.Builder(), device.load(source=KERNELS).kernel("slow_add")
        builder.launch(kernel, 1, 1, se.write(builder.buffer("x", initial=np.int32(0))), 1, 1)
        builder.launch(kernel, 1, 1, se.write(builder.scratch(4)), 1, 1)
        builder.build().run(stream)
    del builder, kernel
    device.synchronize()
    after = device.statistics
    assert (after.live_bytes, after.live_modules) == (before.live_bytes, before.live_modules)


def test_importing_opens_no_driver_and_no_framework(python):
    program = """
        import sys
        maps = open("/proc/self/maps").read()
        print([n for n in ("libcuda", "libOpenCL", "libamdhip", "libvulkan") if n in maps])
        print([n for n in ("torch", "jax", "triton", "cupy") if n in sys.modules])
    """
    assert python(program).split() == ["[]", "[]"]


def test_all_that_is_public_has_a_docstring_and_a_stub():
    stub = ast.parse(Path(se.__file__).with_name("_native.pyi").read_text())
    declared = {getattr(node, "name", ""): node for node in stub.body}
    for name in (name for name in dir(se._native) if not name.startswith("_")):
        thing = getattr(se, name)
        assert thing.__doc__
        assert name in declared
        members = {m for m in getattr(thing, "__dict__", []) if not m.startswith("_")}
        stubs = {getattr(node, "name", "_") for node in declared[name].body}
        assert members == {m for m in stubs if not m.startswith("_")}
        assert all(getattr(thing, m).__doc__.rstrip().endswith(".") for m in members)
