"""Which figures the report has. Dry runs read this, so it imports nothing heavy."""

from typing import NamedTuple

DET, ROC, CORRELATIONS, PCA = "det", "roc", "correlations", "pca"
ATTRIBUTION = "attribution"


class FigureFile(NamedTuple):
    task: str
    kind: str

    @property
    def name(self) -> str:
        return f"{self.task}-{self.kind}"


def figures_of(task: str, *, attributes: bool) -> list[FigureFile]:
    kinds = [DET, ROC, CORRELATIONS, PCA, *([ATTRIBUTION] if attributes else [])]
    return [FigureFile(task, kind) for kind in kinds]
