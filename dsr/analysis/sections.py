"""A report's runs, stage by stage. Those that learn a task come first."""

from dataclasses import dataclass
from functools import cached_property

from dsr.analysis.curves import Curve, curves_of
from dsr.analysis.labels import Groups, labelled_groups
from dsr.analysis.records import Record
from dsr.config.schema import stage_class_of
from dsr.runs.trust import is_foreign

USUAL_CURVES = ("success_rate", "return", "score")


@dataclass
class Section:
    stage: str
    every_group: Groups
    curve_names: tuple[str, ...]

    @cached_property
    def groups(self) -> Groups:
        """Without the runs that repeat another."""
        counted = {
            label: [each for each in runs if not each.repeats] for label, runs in self.every_group.items()
        }
        return {label: runs for label, runs in counted.items() if runs}

    @cached_property
    def curves(self) -> dict[str, dict[str, Curve]]:
        return curves_of(self.groups, self.curve_names)


def sections_of(records: list[Record], trust: bool) -> list[Section]:
    stages: dict[str, list[Record]] = {}
    for record in sorted(records, key=lambda each: "bonus" not in each.values):
        stages.setdefault(record.values["stage"], []).append(record)
    sections = []
    for stage, members in stages.items():
        values = members[0].values
        is_unknown = is_foreign(values["_target_"]) and not trust
        names = USUAL_CURVES if is_unknown else stage_class_of(values).curves
        sections.append(Section(stage, labelled_groups(members), names))
    return sections
