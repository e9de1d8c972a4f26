"""The recipes of the rules that fetch and survey corpora and weights."""

from sascf.pipeline.recipes.base import RecipeBase, Settings


class SourceRecipes(RecipeBase):
    def _download_corpus(self, folder: str) -> Settings:
        corpus = self._config.fetched_corpora[folder]
        return {"content": corpus.content, "kind": corpus.corpus}

    def _scan(self, role: str) -> Settings:
        return {"content": self._config.corpora[role].content, "corpus": self._corpus(role)}

    def _download_weights(self, model: str) -> Settings:
        return self._config.models[model].recipe
