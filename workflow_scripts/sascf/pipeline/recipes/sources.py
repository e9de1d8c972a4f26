"""The recipes of the rules that fetch and survey corpora and weights."""

from __future__ import annotations

from sascf.pipeline.recipes.base import RecipeBase, Settings


class SourceRecipes(RecipeBase):
    def _download_corpus(self, folder: str) -> Settings:
        corpus = self._config.fetched_corpora[folder]
        return {"content": corpus.content, "kind": corpus.corpus}

    def _scan(self, role: str) -> Settings:
        corpus = self._config.corpora[role]
        return {"content": corpus.content, "corpus": corpus.model_dump(mode="json", exclude={"path"})}

    def _download_weights(self, model: str) -> Settings:
        return self._config.models[model].recipe
