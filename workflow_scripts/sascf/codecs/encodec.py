"""EnCodec (E), and SpeechTokenizer (A), which is a wider, non-causal EnCodec."""

from pathlib import Path

from torch import Tensor

from sascf.codecs.neural import NeuralCodec
from sascf.engine.quantizer import Codebook, ResidualQuantizer
from sascf.engine.seanet import Seanet

_KBPS_PER_CODEBOOK = 0.75


class Encodec(NeuralCodec):
    def build(self, files: list[Path], **options: float) -> None:
        self._assemble(files[0], Seanet(causal=True), round(options["kbps"] / _KBPS_PER_CODEBOOK))

    def _assemble(self, file: Path, seanet: Seanet, codebooks: int) -> None:
        weights = self.read(file)
        self.encoder = seanet.encoder(weights / "encoder.model")
        self.decoder = seanet.decoder(weights / "decoder.model")
        stages = weights / "quantizer.vq.layers"
        tables = [(stages / index).tensor("_codebook.embed", 1024, seanet.dimension) for index in range(codebooks)]
        self.quantizer = ResidualQuantizer([[Codebook.euclidean(table)] for table in tables])


class SpeechTokenizer(Encodec):
    def build(self, files: list[Path], **options: float) -> None:
        self._assemble(
            files[0], Seanet(n_filters=64, dimension=1024, bidirectional=True), self.codebooks_for(options, 8)
        )

    def synthesise(self, decoded: Tensor, clip: Tensor) -> Tensor:
        return decoded[0]  # its publisher does not cut the last frame
