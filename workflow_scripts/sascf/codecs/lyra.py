"""L: Google's Lyra v2, on the LiteRT runtime."""

from pathlib import Path
from typing import Any

import numpy as np

from sascf.audio.signal import Audio, fit_length
from sascf.codecs.base import Codec, round_up
from sascf.codecs.spec import Spec
from sascf.errors import SascfError

_FRAME = 320
_QUANTIZERS = {3.2: 16, 6: 30, 9.2: 46}  # by kbit/s


class Lyra(Codec):
    def __init__(self, spec: Spec, files: list[Path], device: str, *, kbps: float) -> None:
        super().__init__(spec, files, device)
        self._encoder_file, quantizer_file, self._decoder_file = files
        self._quantizers = _QUANTIZERS[kbps]
        quantizer = _interpreter(quantizer_file)
        if not {"encode", "decode"} <= set(quantizer.get_signature_list()):
            raise SascfError(f"{quantizer_file} is not Lyra's quantizer. Delete it to download it again.")
        self._encode, self._decode = (quantizer.get_signature_runner(name) for name in ("encode", "decode"))

    def input_length(self, samples: int) -> int:
        return round_up(samples, _FRAME)

    def transmit(self, clips: list[Audio]) -> list[Audio]:
        return [self._transmit_one(clip) for clip in clips]

    def _transmit_one(self, clip: Audio) -> Audio:
        frames = fit_length(clip, round_up(len(clip), _FRAME)).reshape(-1, _FRAME)
        features = [self._quantized(each) for each in _run_frames(self._encoder_file, list(frames))]
        return np.concatenate(_run_frames(self._decoder_file, features), axis=None)[: len(clip)]

    def _quantized(self, features: Audio) -> Audio:
        count = np.array(self._quantizers, np.int32)
        indices = self._encode(input_frames=features.reshape(1, 1, -1), num_quantizers=count)["output_0"]
        indices[self._quantizers :] = -1
        return self._decode(encoding_indices=indices)["output_0"]


def _run_frames(file: Path, frames: list[Audio]) -> list[Audio]:
    model = _interpreter(file)  # a new one for each clip, since it keeps state between frames
    source, result = model.get_input_details()[0], model.get_output_details()[0]
    outputs = []
    for frame in frames:
        model.set_tensor(source["index"], frame.reshape(source["shape"]))
        model.invoke()
        outputs.append(model.get_tensor(result["index"]))
    return outputs


def _interpreter(file: Path) -> Any:
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise SascfError("Codec L needs the lyra extra. Install it with: pip install ai-edge-litert") from error
    try:
        model = Interpreter(model_content=file.read_bytes(), num_threads=1)
        model.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise SascfError(f"{file} is truncated or not a LiteRT model. Delete it to download it again.") from error
    return model
