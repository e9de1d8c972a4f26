"""Works out surveys and plans before a run, in memory, so that only the jobs that a change touches are scheduled."""

from sascf.pipeline.config import Config
from sascf.pipeline.foresight.codec import CodecForesight
from sascf.pipeline.foresight.conversion import ConversionForesight
from sascf.pipeline.foresight.detection import DetectionForesight
from sascf.pipeline.foresight.sources import SourceForesight
from sascf.storage.checksums import Memos


class Foresight(SourceForesight, CodecForesight, ConversionForesight, DetectionForesight):
    """Each part names the outputs of its surveys and plans, and says how to work them out."""

    def __init__(self, config: Config, memos: Memos) -> None:
        super().__init__(config, memos)
        self._expect_sources()
        self._expect_codec_task()
        self._expect_conversion_task()
        self._expect_backbone()
