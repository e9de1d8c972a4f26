"""What the survey of the neural detector's backbone would write."""

from functools import partial

from sascf.pipeline.foresight.base import ForesightBase, OutOfReach
from sascf.pipeline.planning.base import Documents
from sascf.pipeline.planning.detection import backbone_files
from sascf.storage.documents import document_text
from sascf.storage.pretrained import find_pretrained


class DetectionForesight(ForesightBase):
    def _expect_backbone(self) -> None:
        if written := self._config.detection.backbone:
            self._expect({"files": [self._layout.backbone]}, partial(self._backbone, written))

    def _backbone(self, written: str) -> Documents:
        """A deleted download outdates nothing, since the recipe names it. A missing folder could be any model."""
        backbone = find_pretrained(written, self._config.weights)
        if backbone.repository and not all(path.is_file() for path in backbone.files()):
            raise OutOfReach
        return {"files": [document_text(backbone_files(backbone, self._checksums(self._layout.backbone.stem)))]}
