"""The cheap half of a pass on a GPU. It imports no codec."""

from sascf.pipeline.job import Inputs, OptionalInput, Output, Support, Supports
from sascf.pipeline.layout import staged


def gpu_pass(
    *,
    planned: Inputs,
    speech: Inputs,
    scenes: Inputs,
    weights: OptionalInput,
    repeated_speech: Supports,
    repeated_scenes: Supports,
    root: Supports,
    health: Support,
    out: Output,
) -> None:
    """Moves the pass that `gpu_passes` made into place. It names a `codec_pass`'s inputs, to get the same record."""
    staged(out).replace(out)
