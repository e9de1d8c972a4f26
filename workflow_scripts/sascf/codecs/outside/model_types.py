"""Which models of transformers are codecs or vocoders that sascf runs. `families.py` says how."""

from sascf.errors import SascfError
from sascf.storage.pretrained import Pretrained

_CLASSES = {  # by the config's model_type
    "dac": "DacModel",
    "encodec": "EncodecModel",
    "hifigan": "SpeechT5HifiGan",  # as older versions of transformers saved it
    "mimi": "MimiModel",
    "speecht5_hifigan": "SpeechT5HifiGan",
    "univnet": "UnivNetModel",
    "wavtokenizer": "WavTokenizerModel",
    "xcodec": "XcodecModel",
}


def class_name_of(model: Pretrained) -> str:
    model_type = str(model.config().get("model_type"))
    if model_type not in _CLASSES:
        raise SascfError(
            f"{model.name} is a '{model_type}' model, and sascf runs {', '.join(_CLASSES)}. "
            "For another, write a python entry."
        )
    return _CLASSES[model_type]
