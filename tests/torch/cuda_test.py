"""What the backend does only on a GPU: captured library calls, lanes and streams."""

import pytest
import torch
from torch.nn.attention.flex_attention import flex_attention

pytestmark = pytest.mark.gpu


def random(*shape, dtype=torch.half):
    return torch.randn(*shape, device="cuda", dtype=dtype)


def test_it_runs_on_the_current_stream(both, same):
    ours, theirs = both(lambda x: x.sin() * 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(5):
            x = torch.zeros(1000, device="cuda")
            torch.cuda._sleep(20_000_000)
            x += 1
            same(ours(x), theirs(x))


def test_a_callers_capture_is_left_to_inductor(counts):
    ours, x = torch.compile(lambda x: x * 2, backend="streamexec"), random(8)
    for _ in range(3):
        ours(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = ours(x)
    x += 1
    graph.replay()
    assert torch.equal(y, x * 2)
    assert list(counts.fallbacks) == ["the caller is capturing a CUDA graph"]


def test_products_side_by_side_keep_their_workspaces(both, same, counts):
    weights = [random(16384, 64) for _ in range(6)]  # cuBLAS splits such sums, in its workspace.
    ours, theirs = both(lambda x: sum((x @ w).tanh() for w in weights))
    x = random(16, 16384)
    for step in range(200):
        if step % 50 == 10:  # As PyTorch's own CUDA graphs do.
            torch._C._cuda_clearCublasWorkspaces()
            torch.cuda.empty_cache()
        x.normal_(std=0.01)
        same(ours(x), theirs(x))
    assert (counts.runs, counts.fallbacks) == (199, {})


def test_tensors_that_keep_moving_stop_causing_captures(both, same, counts):
    ours, theirs = both(lambda x, w: x @ w)
    given, w = [random(8, 8) for _ in range(60)], random(8, 8)
    results = [ours(x, w) for x in given[:30]]
    captures = counts.captures
    results += [ours(x, w) for x in given[30:]]
    assert counts.captures == captures
    same(results, [theirs(x, w) for x in given])


def test_weights_that_take_turns_stop_causing_captures(both, same, counts):
    ours, theirs = both(lambda x, w: (x.sin() @ w).cos())
    x, weights = random(8, 1024), [random(1024, 1024) for _ in range(6)]
    for turn in range(60):
        if turn == 50:
            captures = counts.captures
        same([ours(x, w) for w in weights], [theirs(x, w) for w in weights])
    assert counts.captures == captures


def test_a_library_call_that_waits_runs_between_two_graphs(both, same, counts):
    ours, theirs = both(lambda x: torch.linalg.cholesky(x @ x.T + torch.eye(8, device="cuda")) * 2)
    for _ in range(4):
        x = random(8, 8, dtype=torch.float)
        same(ours(x), theirs(x))
    assert counts.runs == 3


def test_operators_without_out_and_workspaces_of_generated_kernels(both, same, counts):
    def mixed(x, w, rows):
        depthwise = torch.conv2d(x, w, groups=4)
        line = torch.conv1d(x[:, :, 0], w[:, :, 0], groups=4)
        return (
            depthwise + 1,
            line,
            rows.sort()[1] + 1,
            rows.topk(3)[0],
            (rows > 0).flatten().cumsum(0),
        )

    ours, theirs = both(mixed)
    for _ in range(8):
        given = [random(*s, dtype=torch.float) for s in [(2, 4, 9, 9), (4, 1, 3, 3), (30, 3000)]]
        same(ours(*given), theirs(*given))
    assert (counts.runs, counts.fallbacks) == (7, {})


def test_a_users_triton_kernel(both, same, counts):
    import triton
    import triton.language as tl

    @triton.jit
    def add(in_ptr0, in_ptr1, n, size: tl.constexpr):  # It writes, whatever the name says.
        at = tl.program_id(0) * size + tl.arange(0, size)
        tl.store(
            in_ptr0 + at, tl.load(in_ptr0 + at, at < n) + tl.load(in_ptr1 + at, at < n), at < n
        )

    def function(x):
        y = x.sin()
        add[(1000,)](y, x, x.numel(), 128)
        return y * 2

    ours, theirs = both(function)
    for _ in range(4):
        x = random(127_999)
        same(ours(x), theirs(x))
    assert (counts.runs, counts.fallbacks) == (3, {})


def test_flex_attention_writes_through_its_inputs(both, same, counts):
    def gradients(compiled, seed):
        torch.manual_seed(seed)
        given = [random(1, 2, 256, 64).requires_grad_() for _ in "qkv"]
        return torch.autograd.grad(compiled(*given).sum(), given)

    ours, theirs = both(lambda q, k, v: flex_attention(q.sin(), k, v.sin()) * 2)
    for seed in range(5):
        same(gradients(ours, seed), gradients(theirs, seed))
    assert (counts.runs, counts.fallbacks) == (8, {})


@pytest.mark.parametrize("dtype", [torch.float, torch.bfloat16])
def test_each_backward_pass_repeats_its_own_dropout(both, same, counts, dtype):
    def attention(q, k, v):
        return torch.nn.functional.scaled_dot_product_attention(q.sin(), k, v, dropout_p=0.5) * 2

    def gradients(compiled):
        torch.manual_seed(1)
        given = [
            [random(1, 2, 32, 16, dtype=dtype).requires_grad_() for _ in "qkv"] for _ in "abcdef"
        ]
        results = [compiled(*each).sum() for each in given]
        return [torch.autograd.grad(y, each) for y, each in zip(results, given, strict=True)]

    same(*map(gradients, both(attention)))
    assert (counts.runs, counts.fallbacks) == (10, {})
