"""What the surveys of corpora and weights would write."""

from functools import partial

from sascf.corpora.listing import is_within_reach
from sascf.corpora.registry import list_corpus
from sascf.corpora.scan import scan
from sascf.pipeline.foresight.base import ForesightBase, OutOfReach
from sascf.pipeline.planning.base import Documents
from sascf.pipeline.planning.sources import scan_documents, weight_files
from sascf.storage.documents import document_text


class SourceForesight(ForesightBase):
    def _expect_sources(self) -> None:
        for role in self._config.corpora:
            self._expect(self._wiring.scan_outputs(role), partial(self._scan, role))
        for model in self._config.models:
            self._expect({"files": [self._layout.weights(model)]}, partial(self._weights, model))

    def _scan(self, role: str) -> Documents:
        corpus = self._config.corpora[role]
        if not is_within_reach(folder := self._layout.corpus_folder(corpus)):
            raise OutOfReach
        listing = list_corpus(corpus, folder, role).without(self._config.results)
        found = scan(listing, self._checksums(role), self._memos.plain(self._layout.findings(role)))
        return scan_documents(found, listing, folder)

    def _weights(self, model: str) -> Documents:
        weights = self._config.models[model]
        if not all(file.path.is_file() for file in weights.files()):
            raise OutOfReach
        return {"files": [document_text(weight_files(weights, self._checksums(model)))]}
