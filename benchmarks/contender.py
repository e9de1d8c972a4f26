"""One runner of one codec, for `benchmarks.codecs`. It answers each line of clip lengths with the seconds they took.

To time another checkout of sascf, it uses only what every release has.
"""

import io
import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import sascf

Runner = Callable[[list[np.ndarray]], object]


def stock_runner(codec, weights: Path) -> Runner:
    from sascf.codecs.peers import HAVE_PEERS, load_peer
    from sascf.engine.backends.reference import ReferenceBackend

    if codec.spec.name not in HAVE_PEERS:
        backend = ReferenceBackend(codec.torch_device)
        backend.set_precision("tf32" if codec.device == "cuda" else "float32")  # PyTorch's default
        return codec.on(backend).transmit
    peer = load_peer(codec.spec.name, weights, codec.torch_device)

    def run(clip: np.ndarray) -> object:
        return peer.decode(peer.quantize(peer.encode(torch.tensor(clip, device=codec.torch_device)))).cpu()

    return lambda clips: [run(clip) for clip in clips]


def onnx_runner(codec, weights: Path) -> Runner:
    """For networks whose padding does not depend on the length, so clips are cut to whole frames."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    from sascf.engine.backends.reference import evaluate
    from sascf.engine.precision import snr_db

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
    hop = 320
    example = 0.1 * torch.randn(1, 50 * hop)
    sessions = []
    for network in (codec.encoder, codec.decoder):
        session = onnxruntime.InferenceSession(exported(network, example), options)
        shorter = example[:, : example.shape[1] // 2].contiguous()
        (output,) = session.run(None, {"clip": shorter.numpy()})
        assert snr_db(evaluate(network, shorter), torch.tensor(output)) > 80
        sessions.append(session)
        example = evaluate(network, example)

    def run(signal: np.ndarray) -> object:
        for session in sessions:
            (signal,) = session.run(None, {"clip": signal})
        return signal

    return lambda clips: [run(clip[None, : len(clip) // hop * hop]) for clip in clips]


def exported(network, example: torch.Tensor) -> bytes:
    from sascf.engine.backends.reference import evaluate

    class Module(torch.nn.Module):
        def forward(self, clip: torch.Tensor) -> torch.Tensor:
            return evaluate(network, clip)

    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Module(), (example,), file, input_names=["clip"], dynamic_axes={"clip": {1: "time"}}, dynamo=False
        )
    return file.getvalue()


def main() -> None:
    runner, name, weights, device = sys.argv[1:]
    codec = sascf.load_codec(name, weights, device)
    make = {"sascf": lambda *_: codec.transmit, "stock": stock_runner, "onnx": onnx_runner}[runner]
    run, random = make(codec, Path(weights)), np.random.default_rng(0)
    for line in sys.stdin:
        lengths_s, singly = json.loads(line)
        sizes = [codec.input_length(round(length_s * codec.sample_rate)) for length_s in lengths_s]
        clips = [0.1 * random.standard_normal(size, np.float32) for size in sizes]
        started = time.perf_counter()
        with torch.inference_mode():
            for batch in [[clip] for clip in clips] if singly else [clips]:
                run(batch)
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    main()
