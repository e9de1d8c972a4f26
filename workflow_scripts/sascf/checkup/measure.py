"""Checking one model on a device, and timing it beside the stock path: PyTorch's own operators, a clip at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from sascf.audio.signal import Audio, fit_length
from sascf.checkup.workload import Workload, run_pass
from sascf.codecs.neural import NeuralCodec
from sascf.engine.backends.base import Backend
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.precision import PROMISED_DB, Probe, least_snr_db
from sascf.voices.base import RATE, Analysis, Request
from sascf.voices.rvc.analyser import RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter

_PROBE_SHARE = 0.25  # of a clip's length. It is another probe than the one that chose the precision
_CHECKED_CLIPS = 3
_PASS_GROUPS, _PASS_BUDGETS = 12, 2.5  # reading, computing and writing overlap only over several groups


@dataclass(frozen=True)
class Soundness:
    backend: str
    precision: str
    least_db: float  # from PyTorch's own operators in float32
    repeats: bool  # the same clips give the same bytes again
    independent: bool  # and so does a clip alone

    @property
    def passed(self) -> bool:
        return self.least_db >= PROMISED_DB and self.repeats and self.independent


@dataclass(frozen=True)
class Speeds:
    """In multiples of real time."""

    ours: float
    stock: float

    @property
    def gain(self) -> float:
        return self.ours / self.stock


@dataclass(frozen=True)
class CodecResult:
    soundness: Soundness
    clips: Speeds
    speech: Speeds
    whole_pass: float  # from files to a stored pass, in multiples of real time


@dataclass(frozen=True)
class RvcResult:
    soundness: Soundness
    analysis: Speeds
    conversion: Speeds


def measure_codec(codec: NeuralCodec, workload: Workload) -> CodecResult:
    rate = codec.sample_rate

    def transmit(model: NeuralCodec, clips: Sequence[Audio]) -> list[Audio]:
        return model.transmit([fit_length(clip, model.input_length(len(clip))) for clip in clips])

    def speeds(make: Callable[[int, int], list[Audio]], most: int) -> Speeds:
        def speed(model: NeuralCodec) -> float:
            return workload.speed(
                lambda count: make(count, rate), lambda clips: _seconds(transmit(model, clips), rate), most=most
            )

        return Speeds(ours=speed(codec), stock=speed(codec.on(_stock_backend(codec.torch_device))))

    probe = codec.probe(_PROBE_SHARE * workload.clip_s)
    checked = workload.utterances(_CHECKED_CLIPS, rate)
    soundness = _soundness(codec.backend, probe, lambda count: transmit(codec, checked[:count]))
    group = round(codec.group_s / workload.clip_s)
    clips = speeds(workload.clips, most=group)
    speech = speeds(workload.utterances, most=2 * group)
    whole_pass = workload.speed(
        workload.files,
        partial(run_pass, codec, store=workload.scratch / "pass.zip"),
        most=_PASS_GROUPS * group,
        budgets=_PASS_BUDGETS,
    )
    return CodecResult(soundness, clips, speech, whole_pass)


def measure_rvc(analyser: RvcAnalyser, converter: RvcConverter, workload: Workload) -> RvcResult:
    """On utterances, with all the host's work but without files."""
    utterances = partial(workload.utterances, rate=RATE)
    most = round(2 * converter.backend.group_s / workload.clip_s)

    def analysed_seconds(analyses: Sequence[Analysis]) -> float:
        return sum(int(analysis["samples"]) for analysis in analyses) / RATE

    def requests(count: int) -> list[Request]:
        return [Request(analysis, None, seed=0) for analysis in analyser.analyse_many(utterances(count))]

    def convert_singly(batch: Sequence[Request]) -> float:
        return _seconds([stock.convert(*request) for request in batch], RATE)

    def convert_together(batch: Sequence[Request]) -> list[Audio]:
        return list(converter.convert_many(batch))

    stock = converter.on(_stock_backend(converter.backend.device))
    probe = converter.probe(_PROBE_SHARE * workload.clip_s)
    checked = requests(_CHECKED_CLIPS)
    soundness = _soundness(converter.backend, probe, lambda count: convert_together(checked[:count]))
    analysis = Speeds(
        ours=workload.speed(utterances, lambda clips: analysed_seconds([*analyser.analyse_many(clips)]), most=most),
        stock=workload.speed(utterances, lambda clips: analysed_seconds([*map(analyser.analyse, clips)]), most=most),
    )
    conversion = Speeds(
        ours=workload.speed(requests, lambda batch: _seconds(convert_together(batch), RATE), most=most),
        stock=workload.speed(requests, convert_singly, most=most),
    )
    return RvcResult(soundness, analysis, conversion)


def _soundness(backend: Backend, probe: Probe, run_first: Callable[[int], list[Audio]]) -> Soundness:
    """`run_first(count)` gives the model's output for so many of the checked clips."""
    with torch.inference_mode():
        least_db = least_snr_db(probe(ReferenceBackend(backend.device)), probe(backend))
    first, again = run_first(_CHECKED_CLIPS), run_first(_CHECKED_CLIPS)
    return Soundness(
        backend=backend.name,
        precision=backend.widest_used,
        least_db=least_db,
        repeats=all(map(np.array_equal, first, again, strict=True)),
        independent=np.array_equal(run_first(1)[0], first[0]),
    )


def _stock_backend(device: torch.device) -> Backend:
    """With PyTorch's default arithmetic, which on a GPU is TF32."""
    backend = ReferenceBackend(device)
    backend.set_precision("tf32" if device.type == "cuda" else "float32")
    return backend


def _seconds(clips: Sequence[Audio], rate: int) -> float:
    return sum(map(len, clips)) / rate
