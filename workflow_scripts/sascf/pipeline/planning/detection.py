"""The survey of the neural detector's backbone."""

from sascf.dataset.rows import WeightFile
from sascf.storage.checksums import Checksums
from sascf.storage.pretrained import Pretrained


def backbone_files(backbone: Pretrained, checksums: Checksums) -> tuple[WeightFile, ...]:
    return tuple(WeightFile(path.name, checksums.of(path), published=None) for path in backbone.files())
