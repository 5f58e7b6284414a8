"""convert and config_from."""

import copy
import json
import pickle
import warnings

import torch
from tool import rows, write
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from innorm import torch as ours  # isort: skip


class OwnNorm(nn.GroupNorm):
    def forward(self, x):
        return super().forward(x) * 2


class Skipping(nn.Sequential):
    def forward(self, x):
        y = self[0](x)
        return y + self[1](y)


def make_model():
    torch.manual_seed(0)
    shared, relu = nn.InstanceNorm2d(8, affine=True), nn.ReLU(inplace=True)
    return nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.Sequential(nn.InstanceNorm2d(8, affine=True), nn.LeakyReLU(0.2, inplace=True)),
        nn.Sequential(nn.GroupNorm(2, 8), relu, nn.Conv2d(8, 8, 1), relu),
        nn.Sequential(shared, relu, nn.Conv2d(8, 8, 1), shared),
        Skipping(nn.GroupNorm(4, 8, eps=1e-3), nn.SiLU()),
        nn.Sequential(OwnNorm(2, 8), nn.GELU()),
        nn.Sequential(nn.InstanceNorm2d(8, track_running_stats=True), nn.GELU("tanh")),
    )


def test_a_converted_model_computes_the_same():
    original = make_model()
    model = ours.convert(ours.convert(copy.deepcopy(original)))
    x, dy = torch.randn(2, 3, 9, 9), torch.randn(2, 8, 7, 7)
    outputs = [m(x) for m in (model, original)]
    assert_close(*outputs, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(y, list(m.parameters()), dy)
        for y, m in zip(outputs, (model, original), strict=True)
    ]
    assert_close(*gradients, atol=1e-3, rtol=1e-3)
    model.load_state_dict(original.state_dict())
    original.load_state_dict(model.state_dict())
    assert_close(pickle.loads(pickle.dumps(model))(x), model(x))


def test_an_activation_is_fused_only_where_that_is_sure():
    model = make_model()
    watched = nn.Sequential(nn.GroupNorm(2, 8), nn.ReLU())
    watched[0].register_forward_hook(lambda *_: None)
    weight = model[1][0].weight
    assert ours.convert(model.append(watched)) is model and model[1][0].weight is weight
    fused = [type(block[1]) is nn.Identity for block in model[1:]]
    assert fused == [True, True, False, False, False, False, False]
    assert type(model[2][3]) is nn.ReLU and type(model[5][0]) is OwnNorm
    assert "activation=leaky_relu" in repr(model[1][0])
    assert type(ours.convert(nn.InstanceNorm3d(2))) is ours.InstanceNorm3d
    assert type(ours.convert(make_model(), fuse=False)[1][1]) is nn.LeakyReLU
    lazy = ours.convert(nn.LazyInstanceNorm1d(track_running_stats=False))
    assert lazy(torch.randn(2, 3, 5)).shape == (2, 3, 5) and type(lazy) is ours.InstanceNorm1d


def test_a_config_has_a_models_layers_and_runs():
    model, x = make_model(), torch.randn(2, 3, 9, 9)
    before = copy.deepcopy(model.state_dict())
    config = ours.config_from(model, x)
    assert_close(model.state_dict(), before)
    found = [(c["name"], c.get("groups"), c.get("activation"), c["count"]) for c in config["cases"]]
    assert found == [
        ("1.0", None, "leaky_relu", 1),
        ("2.0", 2, "relu", 1),
        ("3.0", None, "relu", 1),
        ("3.0", None, None, 1),
        ("4.0", 4, None, 1),
        ("5.0", 2, None, 1),
        ("6.0", None, None, 1),
    ]
    assert config["cases"][0]["alpha"] == 0.2 and config["cases"][4]["epsilon"] == 1e-3
    assert ours.config_from(ours.convert(copy.deepcopy(model)), x) == config
    assert ours.config_from(model.eval(), x)["cases"][-1]["stats"] == "given"
    write("model.json", json.dumps(config))
    checked = rows(0, "check --config model.json --device cpu --providers cpu")[0]["cpu"]
    assert [row["status"] for row in checked] == ["ok"] * 7


def test_a_config_finds_functions_and_counts_repeats():
    class Functions(nn.Module):
        def forward(self, x, *, times):
            for _ in range(times):
                x = torch.relu_(functional.instance_norm(x, weight=x.new_ones(4)))
                x = x.contiguous(memory_format=torch.channels_last)
            return functional.group_norm(x.flatten(2).sum(2), 2)

    x = torch.randn(2, 4, 5, 6).bfloat16().contiguous(memory_format=torch.channels_last)
    common = {"dtype": "bf16", "epsilon": 1e-5}
    assert ours.config_from(Functions(), x, times=3)["cases"] == [
        common
        | {
            "shape": "2x4x5x6",
            "format": "nhwc",
            "affine": "scale",
            "activation": "relu",
            "count": 3,
        },
        common | {"shape": "2x4x1", "format": "nchw", "affine": False, "groups": 2, "count": 1},
    ]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert ours.config_from(nn.ReLU(), x)["cases"] == [] and len(caught) == 1
