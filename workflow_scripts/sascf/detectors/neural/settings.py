"""What a dry run must know of the neural detector. Importing this loads no library."""

from pydantic import Field

from sascf.settings import Section

FEATURES = "neural"  # stands in a detector where a feature set's name would
VERSION = 1  # raise it when the same backbone would give a block other values
DEFAULT_BACKBONE = "facebook/wav2vec2-base-960h"


class NeuralSettings(Section):
    max_clips: int = Field(20_000, ge=4)  # to train on; more are thinned out
