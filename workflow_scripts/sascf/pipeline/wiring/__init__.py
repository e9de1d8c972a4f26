"""Which files a job reads or writes, where that takes more than a path: the rules name the rest themselves."""

from sascf.pipeline.wiring.codec import CodecWiring
from sascf.pipeline.wiring.conversion import ConversionWiring
from sascf.pipeline.wiring.detection import DetectionWiring
from sascf.pipeline.wiring.report import ReportWiring


class Wiring(CodecWiring, ConversionWiring, DetectionWiring, ReportWiring):
    """All the parts, as the rules see them."""
