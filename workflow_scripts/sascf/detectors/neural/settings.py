"""What a dry run must know of the neural detector. Importing this loads no library."""

from pydantic import Field

from sascf.settings import Section

FEATURES = "neural"  # stands in a detector where a feature set's name would
VERSION = 3  # raise it when a block would get another row, also if only its fine features change
DEFAULT_BACKBONE = "facebook/wav2vec2-base-960h"


class NeuralSettings(Section):
    max_clips: int = Field(20_000, ge=4)  # to train on; more are thinned out
