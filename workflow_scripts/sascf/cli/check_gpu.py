"""`sascf check-gpu`."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sascf.codecs.registry import CODECS, load_codec
from sascf.concurrency import thread_count
from sascf.errors import SascfError
from sascf.settings import split_names

if TYPE_CHECKING:
    import torch

    from sascf.checkup.measure import CodecResult, Soundness, Speeds
    from sascf.checkup.workload import Workload

_RVC = "RVC"
_ON_ENGINE = [name for name, spec in CODECS.items() if spec.uses_engine]
_PRESET_HOURS = 100  # of audio through each codec
_CHECKS = ("Backend", "Precision", "Least dB", "Same bytes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or cpu (default: cuda)")
    parser.add_argument(
        "--models", type=split_names, default=[*_ON_ENGINE, _RVC], metavar="A,B1,RVC", help="default: all 15, and RVC"
    )
    parser.add_argument(
        "--weights", type=Path, metavar="DIR", help="use the codecs' files that are there; nothing is downloaded"
    )
    parser.add_argument("--clip-seconds", type=float, default=10, metavar="S", help="a clip's length (default: 10)")
    parser.add_argument("--budget", type=float, default=1, metavar="S", help="for each timed run (default: 1)")


def run(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    models = [name.upper() for name in arguments.models]
    if unknown := [name for name in models if name not in (*_ON_ENGINE, _RVC)]:
        raise SascfError(f"--models: {unknown[0]} does not run on a GPU. Choose from {', '.join(_ON_ENGINE)}, {_RVC}.")
    if not 0.5 <= arguments.clip_seconds <= 60:
        raise SascfError("--clip-seconds must be from 0.5 to 60.")
    if arguments.weights and not arguments.weights.is_dir():
        raise SascfError(f"--weights: {arguments.weights} is not a folder. Check the path.")
    from sascf.checkup.workload import Workload
    from sascf.engine.devices import choose_device

    device = choose_device(arguments.device)
    print(f"{_describe(device)}. Speeds are multiples of real time, and gains are over the stock path.")
    with tempfile.TemporaryDirectory() as scratch:
        workload = Workload(Path(scratch), clip_s=arguments.clip_seconds, budget_s=arguments.budget)
        checks = _check_codecs([name for name in models if name != _RVC], arguments.weights, device, workload)
        if _RVC in models:
            checks[_RVC] = _check_rvc(device, workload)
    failed = [name for name, soundness in checks.items() if not soundness.passed]
    verdict = f"FAILED: {', '.join(failed)}." if failed else "Every check passed."
    print(f"\n{verdict} This took {time.monotonic() - started:.0f} s.")
    return int(bool(failed))


def _describe(device: torch.device) -> str:
    import torch

    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else "The CPU"
    return f"{hardware}, {thread_count()} host threads, torch {torch.__version__}"


def _check_codecs(
    names: list[str], weights: Path | None, device: torch.device, workload: Workload
) -> dict[str, Soundness]:
    if not names:
        return {}
    _header("Codec", "Weights", "Loading, s", *_CHECKS, "Clips", "Gain", "Speech", "Gain", "From files")
    results = {name: _check_codec(name, weights, device, workload) for name in names}
    hours = sum(_PRESET_HOURS / result.whole_pass for result in results.values())
    overall = len(results) * _PRESET_HOURS / hours
    least_gain = min(min(result.clips.gain, result.speech.gain) for result in results.values())
    print(
        f"\nThe full preset's passes through these codecs would take {hours:.2f} hours, at {_number(overall)}× real "
        f"time. The least gain is {least_gain:.1f}×."
    )
    return {name: result.soundness for name, result in results.items()}


def _check_codec(name: str, weights: Path | None, device: torch.device, workload: Workload) -> CodecResult:
    import torch

    from sascf.checkup.measure import measure_codec
    from sascf.checkup.standins import standin_codec
    from sascf.codecs.neural import NeuralCodec

    torch.cuda.empty_cache()  # of the codec before
    started = time.monotonic()
    if weights and all((weights / name / remote.name).is_file() for remote in CODECS[name].files):
        origin, codec = "files", load_codec(name, weights, str(device))
    else:
        origin, codec = "stand-in", standin_codec(name, str(device), workload.scratch)
    assert isinstance(codec, NeuralCodec)
    loading_s = time.monotonic() - started
    result = measure_codec(codec, workload)
    speeds = [*_speed_cells(result.clips), *_speed_cells(result.speech), _number(result.whole_pass)]
    _row(name, origin, f"{loading_s:.1f}", *_check_cells(result.soundness), *speeds)
    return result


def _check_rvc(device: torch.device, workload: Workload) -> Soundness:
    from sascf.checkup.measure import measure_rvc
    from sascf.checkup.standins import standin_analyser, standin_converter

    result = measure_rvc(standin_analyser(device), standin_converter(device), workload)
    _header("Voice", *_CHECKS, "Analysis", "Gain", "Conversion", "Gain")
    speeds = [*_speed_cells(result.analysis), *_speed_cells(result.conversion)]
    _row("RVC v2 40 kHz, stand-in", *_check_cells(result.soundness), *speeds)
    return result.soundness


def _check_cells(soundness: Soundness) -> list[str]:
    if not soundness.repeats:
        same_bytes = "NO"
    else:
        same_bytes = "again, and alone" if soundness.independent else "again, but NOT alone"
    return [soundness.backend, soundness.precision, f"{soundness.least_db:.0f}", same_bytes]


def _speed_cells(speeds: Speeds) -> list[str]:
    return [_number(speeds.ours), f"{speeds.gain:.1f}×"]


def _number(speed: float) -> str:
    return f"{speed:,.0f}" if speed >= 10 else f"{speed:.1f}"


def _header(*names: str) -> None:
    print()
    _row(*names)
    _row(*["---"] * len(names))


def _row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
