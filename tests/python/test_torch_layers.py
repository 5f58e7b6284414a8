"""innorm.torch's functions and operators, against PyTorch in float64."""

import contextlib
import itertools
import threading
from unittest import SkipTest

import tool  # noqa: F401 - it finds the package
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from innorm import torch as ours  # isort: skip
from innorm.torch import _plans  # isort: skip

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
torch.backends.cudnn.enabled = False  # it refuses more than five dimensions
TOLERANCES = {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


@contextlib.contextmanager
def raises(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def inputs_of(shape, dtype=torch.float32, device="cpu", layout=torch.Tensor.contiguous):
    """x, weight, bias and a residual."""
    torch.manual_seed(0)
    x, residual = (layout(torch.randn(shape, device=device).to(dtype) + 1) for _ in range(2))
    weight, bias = torch.randn(2, shape[1], device=device).to(dtype)
    return [t.detach().requires_grad_() for t in (x, weight, bias, residual)]


def assert_agree(layer, truth, inputs):
    """In the output, and in each gradient."""
    wide = [t.detach().double().requires_grad_() for t in inputs]
    y, expected = layer(*inputs), truth(*wide)
    dy = torch.randn(y.shape, device=y.device).to(y.dtype)
    got = (y, *torch.autograd.grad(y, inputs, dy, materialize_grads=True))
    wanted = (expected, *torch.autograd.grad(expected, wide, dy.double(), materialize_grads=True))
    for a, b in zip(got, wanted, strict=True):
        assert_close(
            a.double(), b, rtol=0, atol=TOLERANCES[y.dtype] * float(b.detach().abs().max())
        )
    return y


def fused(x, weight, bias, residual):
    return ours.group_norm(x, 3, weight, bias, activation="silu", residual=residual)


def unfused(x, weight, bias, residual):
    return functional.silu(functional.group_norm(x, 3, weight, bias) + residual)


def test_every_dtype_rank_and_layout_agrees():
    shapes = (3, 6, 33), (2, 12, 9, 7), (2, 6, 3, 4, 5), (1, 6, 2, 3, 2, 3)
    layouts = torch.Tensor.contiguous, channels_last
    for case in itertools.product(shapes, TOLERANCES, DEVICES, layouts):
        inputs = inputs_of(*case)
        y = assert_agree(fused, unfused, inputs)
        assert y.dtype == inputs[0].dtype
        assert y.stride() == inputs[0].stride() if y.dim() in (4, 5) else y.is_contiguous()
        assert_agree(
            lambda x, w, b, _: ours.instance_norm(x, weight=w, bias=b, eps=0.1),
            lambda x, w, b, _: functional.instance_norm(x, weight=w, bias=b, eps=0.1),
            inputs,
        )


def test_every_activation_and_lone_weight_agrees():
    modules = nn.ReLU(), nn.LeakyReLU(0.2), nn.ReLU6(), nn.Hardtanh(), nn.Sigmoid(), nn.GELU()
    for device, module in itertools.product(DEVICES, (*modules, nn.Identity())):
        assert_agree(
            lambda x, w, _, r, m=module: ours.instance_norm(x, weight=w, activation=m, residual=r),
            lambda x, w, _, r, m=module: m(functional.instance_norm(x, weight=w) + r),
            inputs_of((2, 6, 5, 7), device=device),
        )
    assert_agree(
        lambda x, _, b, r: ours.instance_norm(x, bias=b, activation="relu", residual=r[:1, :, :1]),
        lambda x, _, b, r: (functional.instance_norm(x, bias=b) + r[:1, :, :1]).relu(),
        inputs_of((2, 6, 5)),
    )
    for unknown in "rleu", nn.GELU("tanh"), nn.LeakyReLU(2):
        with raises(ValueError, "cannot fuse"):
            ours.GroupNorm(2, 4, activation=unknown)


def test_slices_and_expanded_gradients_are_laid_out():
    x, weight, bias, residual = inputs_of((2, 12, 9, 8), layout=channels_last)
    y = fused(x[:, :6, ::2], weight[::2], bias[:6], residual[:, 6:, ::2].contiguous())
    expected = unfused(x[:, :6, ::2], weight[::2], bias[:6], residual[:, 6:, ::2])
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert_close(*(torch.autograd.grad(v.sum(), (x, weight, bias)) for v in (y, expected)))


def test_lazy_tensors_and_a_changed_residual_are_right():
    x, weight, bias, residual = inputs_of((2, 6, 5))
    assert_close(
        fused(torch._neg_view(x), weight, bias, residual), fused(-x, weight, bias, residual)
    )
    assert not torch.autograd.grad(ours.group_norm(x, 2).sgn().sum(), x)[0].any()
    changed = residual * 2
    y = ours.group_norm(x, 2, residual=changed)
    changed.relu_()
    assert_close(torch.autograd.grad(y.sum(), residual)[0], torch.full_like(x, 2))


def test_the_operators_pass_opcheck():
    for device, last, activation in itertools.product(DEVICES, (False, True), ("none", "silu")):
        inputs = inputs_of((2, 6, 5, 7), device=device, layout=channels_last)
        inputs = inputs if last else [inputs[0], None, None, None]
        kind = (last, 3, 1e-5, activation, 0.0, 0.0, 0.0)
        torch.library.opcheck(torch.ops.innorm.normalize, (*inputs, *kind))
        inputs = [None if t is None else t.detach() for t in inputs]
        y, *saved = torch.ops.innorm.normalize(*inputs, *kind)
        torch.library.opcheck(torch.ops.innorm.normalize_backward, (y, *inputs, *saved, *kind))


def test_it_compiles_whole_with_changing_shapes():
    for device in DEVICES:
        torch.compiler.reset()
        layer = torch.compile(fused, fullgraph=True, dynamic=True)
        for shape in (2, 6, 5, 7), (3, 12, 4, 9):
            inputs = inputs_of(shape, device=device, layout=channels_last)
            assert assert_agree(layer, unfused, inputs).stride() == inputs[0].stride()
    norm = ours.InstanceNorm2d(6, affine=True, activation="relu")
    x = torch.randn(2, 6, 5, 7)
    assert_close(torch.compile(norm, fullgraph=True, backend="aot_eager")(x), norm(x))
    assert "innorm.normalize" in str(torch.export.export(norm, (x,)).graph)


def test_a_second_derivative_is_right():
    def penalty(layer):
        def of(*inputs):
            [slope] = torch.autograd.grad(
                layer(*inputs).square().sum(), inputs[0], create_graph=True
            )
            return slope

        return of

    inputs = inputs_of((2, 6, 5, 7), layout=channels_last)
    with torch.autograd.graph.save_on_cpu():
        assert_agree(penalty(fused), penalty(unfused), inputs)
    twice = [penalty(lambda x, w, b, f=f: f(x, w, b, x)) for f in (fused, unfused)]
    assert_agree(*twice, inputs[:3])


def test_transforms_go_to_pytorchs_own():
    x, *rest = (t.detach() for t in inputs_of((2, 6, 5)))
    for transform in (
        lambda f: torch.func.jvp(f, (x,), (x.cos(),)),
        lambda f: torch.func.vmap(f)(torch.stack([x, x.sin()])),
        lambda f: torch.func.grad(lambda v: f(v).sum())(x),
    ):
        assert_close(transform(lambda v: fused(v, *rest)), transform(lambda v: unfused(v, *rest)))

    def tangent(norm):
        return torch.func.jvp(lambda v: norm(v, 3), (x,), (x.cos(),))

    compiled = torch.compile(tangent, backend="aot_eager")
    assert_close(compiled(ours.group_norm), tangent(functional.group_norm))
    with torch.autograd.forward_ad.dual_level():
        y = fused(torch.autograd.forward_ad.make_dual(x, x), *rest)
        assert torch.autograd.forward_ad.unpack_dual(y).tangent is not None


def test_what_is_not_covered_is_pytorchs_own():
    wide = inputs_of((2, 6, 5), torch.float64)
    assert torch.equal(fused(*wide), unfused(*wide))
    assert fused(*inputs_of((0, 6, 5))).shape == (0, 6, 5)
    assert fused(*inputs_of((2, 6, 5), device="meta")).is_meta
    x = torch.randn(2, 6, 5)
    mine, theirs = (m.InstanceNorm1d(6, track_running_stats=True) for m in (ours, nn))
    for training in True, False:
        assert torch.equal(mine.train(training)(x), theirs.train(training)(x))
    assert torch.equal(mine.running_var, theirs.running_var)
    assert_close(ours.InstanceNorm1d(6)(x[0]), nn.InstanceNorm1d(6)(x[0]))
    with raises(ValueError, "more than 1 spatial element"):
        ours.instance_norm(x[..., :1])
    with raises(ValueError, "expected 3D or 4D"):
        ours.InstanceNorm2d(6)(x[0])
    with raises(RuntimeError):
        ours.group_norm(x, 4)
    with raises(RuntimeError):
        ours.group_norm(x, 3, torch.ones(5))


def test_autocast_gives_pytorchs_dtypes():
    for device, dtype in itertools.product(DEVICES, (torch.float32, torch.bfloat16)):
        x = torch.randn(2, 6, 5, 7, device=device).to(dtype)
        for make in lambda m: m.GroupNorm(3, 6), lambda m: m.InstanceNorm2d(6, affine=True):
            with torch.autocast(device, torch.bfloat16):
                assert_close(make(ours).to(device)(x), make(nn).to(device)(x), atol=0.02, rtol=0.02)


def test_the_cache_of_plans_is_bounded():
    for size in range(2, _plans.MAX_PLANS + 50):
        ours.instance_norm(torch.ones(1, 1, size))
    assert _plans.plan_for.cache_info().currsize == _plans.MAX_PLANS


def test_threads_share_a_plan_and_not_its_workspace():
    batches, found = [torch.randn(4, 6, 3000) * scale for scale in (1, 2, 3, 4)], {}

    def work(index):
        x, weight = batches[index], torch.ones(6, requires_grad=True)
        layer = lambda: ours.instance_norm(x, weight=weight)
        found[index] = [torch.autograd.grad(layer(), weight, x)[0] for _ in range(50)]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(len(batches))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for index, x in enumerate(batches):
        expected = (functional.instance_norm(x) * x).sum((0, 2))
        assert_close(torch.stack(found[index]), expected.expand(50, -1), rtol=1e-4, atol=0)


def test_it_follows_the_stream_and_captures_in_a_graph():
    if len(DEVICES) == 1:
        raise SkipTest("no GPU")
    inputs = inputs_of((2, 48, 128, 128), torch.float16, "cuda", channels_last)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        assert_agree(fused, unfused, inputs)
    side.synchronize()
    inputs = [t.detach().requires_grad_() for t in inputs]
    with torch.cuda.graph(graph):
        captured = torch.autograd.grad(fused(*inputs), inputs, inputs[3].detach())
    for mean in 2, -3:
        inputs[0].detach().normal_(mean, 2)
        graph.replay()
        assert_close(captured, torch.autograd.grad(fused(*inputs), inputs, inputs[3].detach()))
