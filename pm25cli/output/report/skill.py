"""An evaluation as a page shows it, and the page of `pm25 evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pm25cli.domain.files import replacing
from pm25cli.domain.stations import Network
from pm25cli.evaluation.backtest import Evaluation
from pm25cli.output.report.page import write_page
from pm25cli.output.report.skill_plots import Picture, skill_pictures
from pm25cli.store.workspace import Workspace


@dataclass(frozen=True)
class Skill:
    evaluation: Evaluation
    labels: Mapping[str, str]
    pictures: list[Picture]

    @classmethod
    def of(cls, evaluation: Evaluation, network: Network) -> Skill:
        labels = {station.id: station.name or station.id for station in network}
        return cls(evaluation, labels, skill_pictures(evaluation, labels))

    @property
    def model(self) -> str:
        return self.evaluation.scores["model"].iloc[0]

    def hourly(self, by: str, model: str | None = None) -> list[dict[str, Any]]:
        scores = self.evaluation.scores
        return scores[(scores["by"] == by) & (model is None or scores["model"] == model)].to_dict("records")

    def daily(self, scope: str) -> list[dict[str, Any]]:
        scores = self.evaluation.daily_scores
        return scores[(scores["model"] == self.model) & (scores["scope"] == scope)].to_dict("records")

    def comparisons(self) -> list[dict[str, Any]]:
        pairs = self.evaluation.comparisons
        return pairs[pairs["model"] == self.model].to_dict("records")

    def save_pictures(self, folder: Path) -> list[Path]:
        paths = [folder / f"{picture.name}.png" for picture in self.pictures]
        for path, picture in zip(paths, self.pictures, strict=True):
            with replacing(path) as draft:
                draft.write_bytes(picture.png)
        return paths


def write_evaluation_report(workspace: Workspace, evaluation: Evaluation, folder: Path) -> list[Path]:
    """`report.html`, and then its plots as PNG."""
    skill = Skill.of(evaluation, workspace.stations.network())
    page = write_page(
        folder / "report.html",
        "evaluation.html",
        workspace.clock.zone,
        skill=skill,
        simulated=evaluation.simulated,
    )
    return [page, *skill.save_pictures(folder)]
