"""torch.compile(backend="streamexec") gives the bits of plain Inductor."""

import copy
import gc
import importlib
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import streamexec.torch
import torch
from streamexec.torch import _graph, _streams
from torch import nn
from torch.utils.checkpoint import checkpoint


def layer(x, w):
    return (x @ w).relu() + 1


def test_outputs_belong_to_the_caller_and_tensors_may_move(device, both, same, counts):
    ours, theirs = both(layer)
    given = [torch.randn(2, 8, 8, device=device).unbind() for _ in range(12)]
    results = [ours(x.clone(), w.clone()) for x, w in given]
    same(results, [theirs(x.clone(), w.clone()) for x, w in given])
    assert (counts.runs, counts.fallbacks) == (11, {})


def test_a_call_keeps_no_tensor(device):
    ours = torch.compile(layer, backend="streamexec")
    for _ in range(3):
        x, w = torch.randn(8, 8, device=device), torch.randn(8, 8, device=device)
        alive = [weakref.ref(tensor.untyped_storage()) for tensor in (x, w, ours(x, w))]
        del x, w
        gc.collect()
        assert [storage() for storage in alive] == [None] * 3


def test_reset_gives_the_scratch_back(device):
    ours = torch.compile(lambda x, w: x @ w @ w, backend="streamexec")
    for _ in range(2):
        ours(torch.randn(8, 8, device=device), torch.randn(8, 8, device=device))
    assert any(shared._scratch is not None for shared in _streams._streams.values())
    torch.compiler.reset()
    assert all(shared._scratch is None for shared in _streams._streams.values())


def test_inputs_that_overlapped_in_the_first_call_may_come_apart(device, both, same, counts):
    ours, theirs = both(layer)
    x, w = torch.randn(8, 8, device=device), torch.randn(8, 8, device=device)
    for given in [(x, x[:]), (x, w), (w, x), (x, x[:])]:
        same(ours(*given), theirs(*given))
    assert counts.runs == 3


def test_a_misaligned_input(device, both, same):
    ours, theirs = both(layer)
    x, w = torch.randn(80, device=device), torch.randn(8, 8, device=device)
    for start in [0, 0, 1, 4, 3, 0]:
        same(ours(x[start:][:64].view(8, 8), w), theirs(x[start:][:64].view(8, 8), w))


def test_mutation_views_and_constants(device, both, same, counts):
    def step(cache, position, x):
        cache[position] = x * torch.tensor([1.0, 2.0, 3.0] * 4, device=device)
        position += 1
        total = cache.sum(0)
        return total[1:], total.view(torch.int32), cache[0], x, None, 3, x[:0] + 1

    states = [(torch.zeros(6, 12, device=device), torch.tensor([0], device=device)) for _ in "ab"]
    for x in torch.randn(6, 12, device=device):
        same(*[f(*state, x.clone()) for f, state in zip(both(step), states, strict=True)])
        same(*states)
    assert (counts.runs, counts.fallbacks) == (5, {})


def test_graph_breaks(device, both, same, counts):
    def broken(x, w):
        x = layer(x, w)
        torch._dynamo.graph_break()
        return layer(x, w)

    ours, theirs = both(broken)
    for _ in range(4):
        x, w = torch.randn(8, 8, device=device), torch.randn(8, 8, device=device)
        same(ours(x, w), theirs(x, w))
    assert counts.runs == 6


def test_changing_shapes_fill_a_bounded_cache(device, both, same, counts, monkeypatch):
    monkeypatch.setattr(_graph, "MOST_EXECUTABLES", 3)
    ours, theirs = both(layer, dynamic=True)
    w = torch.randn(7, 5, device=device)
    for rows in [10, 200, 3000, 40] * 4:
        x = torch.randn(rows, 7, device=device)
        same(ours(x, w), theirs(x, w))
    assert counts.runs == 6
    assert ["other shapes" in reason for reason in counts.fallbacks] == [True]


def test_random_numbers(device, both, same, counts):
    def noisy(x):
        return x + torch.rand_like(x) + torch.randperm(8, device=device)

    x, results = torch.zeros(8, device=device), []
    for compiled in both(noisy):
        torch.manual_seed(1)
        results.append([compiled(x) for _ in range(4)])
    same(*results)
    assert not torch.equal(results[0][2], results[0][3])
    assert (counts.runs, counts.fallbacks) == (3, {})


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.branches = nn.ModuleList(nn.Conv2d(8, 16, 3, padding=1) for _ in range(5))

    def forward(self, x):
        joined = torch.stack([branch(x) for branch in self.branches], 1).flatten(3)
        return nn.functional.scaled_dot_product_attention(joined, joined, joined)


def test_convolutions_and_attention_in_inference_mode(device, both, same, counts):
    dtype = torch.half if device == "cuda" else torch.float
    ours, theirs = both(Branches().to(device, dtype))
    with torch.inference_mode():
        for _ in range(8):
            x = torch.randn(2, 8, 4, 4, device=device, dtype=dtype)
            same(ours(x), theirs(x))
    assert (counts.runs, counts.fallbacks) == (7, {})


def train(model, backend, device, steps=5):
    torch.manual_seed(1)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    forward = torch.compile(model, backend=backend)
    step = torch.compile(optimizer.step, backend=backend) if device == "cuda" else optimizer.step
    for _ in range(steps):
        optimizer.zero_grad()
        forward(torch.randn(2, 16, 32, device=device)).square().mean().backward()
        step()
    return list(model.parameters())


def test_training(device, same, counts):
    model = nn.Sequential(nn.Linear(32, 8), nn.Dropout(), nn.Linear(8, 8)).to(device)
    same(*[train(copy.deepcopy(model), backend, device) for backend in ("streamexec", "inductor")])
    assert counts.runs >= 8
    assert not counts.fallbacks


def test_forward_passes_keep_their_own_activations(device, both, same, counts):
    def gradients(compiled):
        weights = [torch.full((8, 8), 0.1 * i, device=device, requires_grad=True) for i in range(4)]
        results = [compiled(x, w) for w in weights]
        assert {y.untyped_storage().nbytes() for y in results} == {x.nbytes}
        return torch.autograd.grad(sum(results).sum(), weights)

    x = torch.randn(8, 8, device=device)
    same(*map(gradients, both(lambda x, w: layer(layer(layer(x, w), w), w))))
    assert counts.runs == 6


@pytest.mark.gpu
@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_training_a_transformer(device, same, counts, dropout):
    model = nn.TransformerEncoderLayer(32, 2, 64, dropout, batch_first=True).to(device)
    same(*[train(copy.deepcopy(model), backend, device) for backend in ("streamexec", "inductor")])
    assert counts.runs >= 8
    assert not counts.fallbacks


@pytest.mark.parametrize("own_streams", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_threads(device, both, same, counts, own_streams):
    ours, theirs = both(layer)
    given = [[torch.randn(8, 8, device=device) for _ in "xw"] for _ in range(50)]
    expected = [theirs(*pair) for pair in given]
    same(ours(*given[0]), expected[0])

    def work(_):
        if own_streams:
            torch.cuda.set_stream(torch.cuda.Stream())
        same([ours(*pair) for pair in given], expected)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert counts.runs >= 196


@torch.library.custom_op("streamexec_test::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


twice.register_fake(torch.empty_like)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (twice, "custom operator streamexec_test.twice"),
        (lambda x: x.nonzero(), "depends on values"),
        (lambda x: torch.cond(x[0] > 0, lambda: x + 1, lambda: x - 1), "reads a value"),
    ],
)
def test_what_cannot_be_recorded_is_left_to_inductor(device, counts, caplog, function, reason):
    ours = torch.compile(lambda x: function(x), backend="streamexec", fullgraph=True)
    for x in torch.tensor([[1.0, 0.0], [-1.0, 2.0], [0.0, 0.0]], device=device):
        assert torch.equal(ours(x.clone()), function(x))
    ((given, calls),) = counts.fallbacks.items()
    assert (reason in given, calls, counts.runs) == (True, 3, 0)
    assert caplog.text.count(reason) == 1


def test_checkpointed_random_numbers_are_left_to_inductor(device, both, same, counts):
    def noisy(x):
        return checkpoint(lambda y: torch.dropout(y.sin(), 0.5, True).cos(), x, use_reentrant=False)

    def gradients(compiled):
        torch.manual_seed(1)
        given = [torch.randn(8, device=device, requires_grad=True) for _ in range(3)]
        return [torch.autograd.grad(compiled(x).sum(), x) for x in given]

    same(*map(gradients, both(noisy, options={"fallback_random": True})))
    assert counts.fallbacks and not counts.runs


def test_cpu_kernels_have_the_callers_number_of_threads(both, same, counts, monkeypatch, request):
    usual = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(usual))
    torch.set_num_threads(usual + 3)
    monkeypatch.setattr(os, "cpu_count", lambda: usual + 3)  # Then Inductor leaves it to OpenMP.
    ours, theirs = both(lambda x: x.sum())
    for x in torch.randn(10, 1_000_000):
        same(ours(x), theirs(x))
    assert counts.runs == 9


def test_an_index_out_of_range_is_an_error_of_that_call_alone(device, counts):
    if device == "cuda":
        pytest.skip("a failed assertion ends the CUDA context, as with Inductor")
    ours, x = torch.compile(lambda x, i: x[i], backend="streamexec"), torch.arange(4.0)
    for _ in range(2):
        assert ours(x, torch.tensor([2])) == 2
    with pytest.raises(RuntimeError, match="index out of bounds"):
        ours(x, torch.tensor([4]))
    assert ours(x, torch.tensor([3])) == 3
    assert counts.runs == 2


def test_plain_inductor_is_left_alone(device, counts):
    x = torch.randn(8, 8, device=device)
    for backend in ("streamexec", "inductor"):
        torch.compiler.reset()
        for _ in range(3):
            torch.compile(layer, backend=backend, options={"allow_buffer_reuse": False})(x, x + 1)
    assert counts.runs == 2


def test_a_new_process_needs_no_import_and_passes_the_checker_with_warm_caches(device):
    x, w = torch.ones(8, 8, device=device), torch.ones(8, 8, device=device)
    torch.compile(lambda x, w: (x @ w).relu() + 1, backend="streamexec")(x, w)
    script = f"""
import torch
layer = torch.compile(lambda x, w: (x @ w).relu() + 1, backend="streamexec")
for _ in range(3):
    assert layer(*[torch.ones(8, 8, device="{device}") for _ in "xw"])[0, 0] == 9
import streamexec.torch
assert streamexec.torch.statistics().runs == 2
assert torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"] == 1
"""
    environment = os.environ | {"STREAMEXEC_CHECK": "1"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


def test_another_version_of_pytorch_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    with pytest.raises(streamexec.UnsupportedError, match=r"supports PyTorch 2\.11.*is 2\.9\.1"):
        importlib.reload(streamexec.torch)
