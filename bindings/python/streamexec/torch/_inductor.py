"""Compiles with Inductor, and has its generated module pass `call` through a Graph.

The line that does so is part of the generated source. It therefore holds for backward graphs, which
are compiled later, and for whatever Inductor loads from its caches.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._inductor import config, ir, list_mode_options
from torch._inductor.codegen.common import device_codegens, init_backend_registration
from torch._inductor.compile_fx import compile_fx
from torch._inductor.virtualized import V

import streamexec as se
from streamexec.torch._streams import release_scratch

_SETTINGS = {
    "allow_buffer_reuse": False,  # Reuse makes independent kernels look dependent.
    "memory_planning": False,
    "cpp.dynamic_threads": False,
    "cpp_wrapper": False,
    "graph_partition": False,
    "triton.cudagraphs": False,
}

# This setting takes any text into the keys of Inductor's caches of graphs, so that plain Inductor
# and this backend never get each other's modules. They still share kernels and their tuning.
_MARKS = "unsafe_marked_cacheable_functions"
_MARK = {"streamexec": se.__version__}


def _is_fixed(value: object) -> bool:
    """Whether a graph's input is a tensor with one shape and layout in all calls."""
    return isinstance(value, ir.TensorBox) and all(
        getattr(size, "is_number", True) for size in (*value.get_size(), *value.get_stride())
    )


def _extend(plain: Any) -> type:
    """Gives a writer of Inductor's Python module, which is `plain` for every other backend."""

    class Writer(plain):
        @staticmethod
        def create(is_subgraph: bool, *others: object) -> object:
            # A graph with a name is a candidate that Inductor is timing.
            if "streamexec" in getattr(config, _MARKS) and not is_subgraph and V.graph.name is None:
                return Writer()
            return plain.create(is_subgraph, *others)

        def generate_end(self, result: Any) -> None:
            super().generate_end(result)
            graph = V.graph
            devices = [f"{graph.device_type}:{index}" for index in graph.device_idxs]
            varying = [
                position
                for position, name in enumerate(graph.graph_input_names)
                if not _is_fixed(graph.graph_inputs[name])
            ]
            kept = []
            seen = graph.module.graph.output_node().meta.get("user_visible_output_idxs")
            if seen and not graph.is_inference and not graph.is_backward:
                kept = sorted(set(range(len(graph.graph_outputs))) - set(seen))
            result.writeline("from streamexec.torch._graph import Graph")
            result.writeline(f"call = Graph(call, {devices or ['cpu']!r}, {varying}, {kept}).call")

    return Writer


init_backend_registration()
for _codegen in (device_codegens["cpu"], device_codegens["cuda"]):
    _codegen.wrapper_codegen = _extend(_codegen.wrapper_codegen)


def backend(
    graph: torch.fx.GraphModule,
    inputs: Sequence[object],
    *,
    mode: str | None = None,
    options: Mapping[str, object] | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls for backend="streamexec". `mode` and `options` are Inductor's."""
    settings = {**(list_mode_options(mode) if mode else {}), **(options or {}), **_SETTINGS}
    settings[_MARKS] = settings.get(_MARKS, getattr(config, _MARKS)) | _MARK
    # A C++ kernel may run on a thread that has another OpenMP setting than the caller's.
    if settings.get("cpp.threads", config.cpp.threads) < 1:
        settings["cpp.threads"] = torch.get_num_threads()
    return compile_fx(graph, inputs, config_patches=settings)


backend.reset = release_scratch  # type: ignore[attr-defined]  # torch.compiler.reset calls it.
