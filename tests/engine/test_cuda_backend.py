"""The real kernels against the reference backend: under Triton's interpreter, or on a card with `--device cuda`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("triton")

import triton

from sascf.codecs.neural import NeuralCodec
from sascf.codecs.registry import Spec
from sascf.engine import graph
from sascf.engine.backends import choice
from sascf.engine.backends.cuda import ragged
from sascf.engine.backends.cuda.backend import CudaBackend
from sascf.engine.backends.cuda.tiling import Card
from sascf.engine.backends.reference import ReferenceBackend, evaluate
from sascf.engine.layers import ELU, TANH, Chain, Conv, Padding
from sascf.engine.precision import calibrated
from sascf.engine.quantizer import Codebook, ResidualQuantizer
from tests.engine.networks import SHARED_BYTES, Maker, cases
from tests.signals import snr_db, voice

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter's NumPy remarks on NaN
NAMES = list(cases("cpu"))
LEAST_DB = {"float16": 60, "tf32x3": 100, "float32": 110}


def new_backend(device):
    device = torch.device(device)
    if (
        device.type == "cpu"
        and triton.__version__.startswith("3.6.")
        and np.lib.NumpyVersion(np.__version__) >= "2.4.0"
    ):
        pytest.skip("Triton 3.6's interpreter needs a NumPy older than 2.4")
    return CudaBackend.on_gpu(device) if device.type == "cuda" else CudaBackend(device, Card(SHARED_BYTES[89]), 2**30)


@pytest.fixture(scope="module", autouse=True)
def _nan_in_unused_rows():
    allocate = ragged.allocate
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ragged, "allocate", lambda *arguments: allocate(*arguments).fill_(torch.nan))
        yield


def check(backend, case, precision):
    expected = ReferenceBackend(backend.device).compute(case.network, case.clips, sides=case.sides)
    outputs = backend.compute(case.network, case.clips, sides=case.sides, precision=precision)
    for wanted, output in zip(expected, outputs, strict=True):
        assert output.dtype == torch.float32 and snr_db(wanted.cpu(), output.cpu()) >= LEAST_DB[precision]
    return outputs


@pytest.mark.parametrize("name", NAMES)
def test_every_step_is_right_in_float32(device, name):
    check(new_backend(device), cases(device)[name], "float32")


@pytest.mark.parametrize("name", NAMES)
def test_float16_is_close_and_a_clip_alone_gives_the_same_bytes(device, name):
    backend, case = new_backend(device), cases(device)[name]
    together = check(backend, case, "float16")
    (alone,) = backend.compute(case.network, case.clips[-1:], sides=case.sides[-1:], precision="float16")
    assert torch.equal(alone, together[-1])


@pytest.mark.parametrize("name", ["snake unit", "two-way lstm"])
def test_tf32x3(device, name):
    check(new_backend(device), cases(device)[name], "tf32x3")


@given(
    inputs=st.sampled_from([1, 5, 16]),
    size=st.integers(1, 8),
    stride=st.integers(1, 4),
    dilation=st.integers(1, 4),
    share_before=st.floats(0, 1),
    reflect=st.booleans(),
    complete=st.sampled_from([None, "before", "after"]),
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=3),
)
def test_any_geometry(device, inputs, size, stride, dilation, share_before, reflect, complete, lengths):
    reach = (size - 1) * dilation
    before = round(share_before * reach)
    make = Maker(device)
    conv = make.conv(
        inputs, 4, size, Padding(before, reach - before, reflect, complete), stride=stride, dilation=dilation
    )
    check(new_backend(device), make.case([conv], [inputs], lengths), "float32")


def test_a_clips_neighbours_may_be_nan(device):
    backend, case = new_backend(device), cases(device)["running norms"]
    clip = case.clips[0][:, :50]
    (alone,) = backend.compute(case.network, [clip])
    assert torch.equal(backend.compute(case.network, [torch.nan * case.clips[0], clip])[1], alone)


def test_a_faint_output_keeps_its_precision_through_tanh(device):
    clip = Maker(device).random(16, 20, scale=1e-5)
    assert snr_db(clip.tanh().cpu(), new_backend(device).compute(TANH, [clip])[0].cpu()) > 110


def test_the_cheap_work_is_fused_into_the_convolutions():
    steps = graph.lower(cases("cpu")["mean of blocks"].network).steps
    assert [type(step.operation) for step in steps] == [graph.Input] + [Conv] * 7
    inner = steps[2]  # inside a block, where only the next convolution reads
    assert inner.activated.read and not inner.activated.in_float32 and not inner.plain.read


def test_the_quantiser_chooses_the_nearest_rows(device):
    make = Maker(device)
    rows, latent = make.random(100, 16), make.random(16, 50)
    codes = ResidualQuantizer([[Codebook.euclidean(rows)]]).encode(latent, new_backend(device))
    assert torch.equal(codes[0], torch.cdist(latent.T.double(), rows.double()).argmin(1))


@pytest.mark.parametrize("ending", ["tanh", "elu", "norm", "lstm"])
def test_only_the_clip_that_overflows_is_widened_even_behind_a_saturating_layer(device, ending):
    make, backend = Maker(device), new_backend(device)
    last = {"tanh": TANH, "elu": ELU, "norm": make.norm(16, 1), "lstm": make.lstm(16, False)}[ending]
    negative = Conv(-make.random(16, 16, 1).abs() / 16, None)
    network = Chain(last) if ending == "lstm" else Chain(negative, last)
    calm, wild = make.random(16, 3), make.random(16, 3)
    wild[0, 1] = 1e5
    backend.set_precision("float16")
    (alone,) = backend.run(network, [calm])
    assert backend.widest_used == "float16"
    outputs = backend.run(network, [wild, calm])
    assert backend.widest_used == "tf32x3" and torch.equal(outputs[1], alone)
    assert snr_db(evaluate(network, wild).cpu(), outputs[0].cpu()) > 90


class TinyCodec(NeuralCodec):
    def build(self, files, hidden_gain=1.0):
        make = Maker(self.torch_device)
        first, second = make.conv(1, 16, 32, Padding(0, 0, complete="after"), stride=32, bias=False), make.conv(16, 16)
        self.encoder = Chain(
            Conv(first.weight * hidden_gain, None, first.padding, stride=32),
            Conv(second.weight / hidden_gain, None, second.padding),
        )
        self.quantizer = ResidualQuantizer([[Codebook.euclidean(make.random(32, 16, scale=0.1))]])
        self.decoder = Chain(make.transposed(16, 1, [32], 32), TANH)


def tiny_codec(device, **options):
    codec = TinyCodec(Spec("Tiny", 16000, ""), [], device, **options)
    codec.use(new_backend(device), probe_s=0.1)
    return codec


@pytest.mark.parametrize(("hidden_gain", "precision"), [(1, "float16"), (1e-3, "tf32x3"), (1e6, "tf32x3")])
def test_a_model_that_float16_cannot_hold_is_loaded_wider(device, hidden_gain, precision):
    """At a gain of 1e-3, only the quiet probe sinks below float16's range."""
    codec = tiny_codec(device, hidden_gain=hidden_gain)
    assert (codec.backend.name, codec.precision) == ("cuda", precision)


def test_a_widening_in_mid_run_shows_in_the_precision_of_that_run_only(device):
    codec, clip = tiny_codec(device), voice(0.05, 16000)
    codec.group_s = 0
    fakes = list(codec.resynthesize_many([(clip, 16000), (1e6 * clip, 16000), (clip, 16000)]))
    assert codec.precision == "tf32x3" and np.isfinite(fakes[1]).all()
    (again,) = codec.resynthesize_many([(clip, 16000)])
    assert codec.precision == "float16" and np.array_equal(again, fakes[0]) and np.array_equal(again, fakes[2])


def test_batching_changes_no_byte_of_a_fake(device):
    codec = tiny_codec(device)
    sources = [(voice(seconds, 16000, seed=seed), 16000) for seed, seconds in enumerate((0.02, 0.3, 0.001, 0.1))]
    for fake, source in zip(codec.resynthesize_many(sources), sources, strict=True):
        assert np.array_equal(fake, codec.resynthesize(*source))


@pytest.fixture
def unwarned():
    for remembering in (choice._say_once, choice._obstacle_to_triton):
        remembering.cache_clear()
    yield
    choice._obstacle_to_triton.cache_clear()


@pytest.mark.parametrize("fault", ["wrong", "raises"])
def test_kernels_that_fail_on_a_model_give_way_to_the_reference(device, monkeypatch, capsys, unwarned, fault):
    backend, case = new_backend(device), cases(device)["affine"]
    compute = backend.compute

    def faulty(*arguments, **options):
        if fault == "raises":
            raise RuntimeError("out of resource: shared memory")
        return [1.01 * output for output in compute(*arguments, **options)]

    monkeypatch.setattr(backend, "compute", faulty)
    assert calibrated(backend, lambda each: each.run(case.network, case.clips[1:])).name == "reference"
    assert ("differ from PyTorch's" if fault == "wrong" else "shared memory") in capsys.readouterr().err


@pytest.mark.parametrize(("capability", "reason"), [((7, 0), "this card has 7.0"), ((9, 0), "find C compiler")])
def test_where_triton_cannot_run_the_reference_does_and_says_so_once(monkeypatch, capsys, unwarned, capability, reason):
    def no_compiler(_):
        raise RuntimeError("Failed to find C compiler. Please specify via CC environment variable.")

    ones = torch.ones
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(shape))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(CudaBackend, "on_gpu", no_compiler)
    assert [choice.backend_for(torch.device("cuda")).name for _ in range(3)] == ["reference"] * 3
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line


def test_a_card_that_passes_the_trial_gets_the_cuda_backend(device, monkeypatch, unwarned):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    monkeypatch.setattr(choice, "_cuda_backend", new_backend)
    assert choice._obstacle_to_triton(torch.device(device)) is None


@pytest.mark.parametrize("capability", list(SHARED_BYTES))
def test_the_kernels_compile_for_a_card_and_fit_its_shared_memory(tmp_path, capability):
    wanted = ["float16:wide", "tf32x3:wide", "float32:affine"]
    wanted += {80: ["float16:snake unit"], 89: ["float16:two-way lstm"], 90: ["float16:spectrogram down"]}[capability]
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.engine.compiling", str(capability), *wanted]
    done = subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kernels = [json.loads(line) for line in done.stdout.splitlines()]
    assert max(kernel["shared"] for kernel in kernels) <= SHARED_BYTES[capability]
    wide = [kernel for kernel in kernels if kernel["case"] == "wide"]
    assert len(wide) == 4
    assert all(kernel["wgmma" if capability == 90 else "mma.sync"] and kernel["cp.async"] for kernel in wide)
