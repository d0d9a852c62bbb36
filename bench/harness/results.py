"""Ratios between engines, for each workload and as geometric means."""

from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from .measure import Measurement, Sample
from .suites import Pair


class Row(NamedTuple):
    """One workload, or a mean over several."""

    label: str
    members: list[Measurement]


@dataclass(frozen=True)
class Results:
    measurements: list[Measurement]
    engines: list[str]
    pairs: list[Pair]
    runs: int
    clock: str
    """Which time the ratios compare: "wall" or "cpu"."""

    def seconds(self, sample: Sample) -> float:
        return sample.cpu_s if self.clock == "cpu" else sample.wall_s

    def ratio(self, row: Row, pair: Pair) -> float | None:
        """None if either engine failed on a member: a mean of the rest would mislead."""
        a, b = pair
        if any(a in m.failures or b in m.failures for m in row.members):
            return None
        return geometric_mean(
            self.seconds(m.medians[a]) / self.seconds(m.medians[b]) for m in row.members
        )

    def workloads(self) -> list[Row]:
        return [Row(m.workload.name, [m]) for m in self.measurements]

    def means(self) -> list[Row]:
        """A row for each group if there are several, then one for all workloads."""
        groups: dict[str, list[Measurement]] = {}
        for measurement in self.measurements:
            groups.setdefault(measurement.workload.group, []).append(measurement)
        rows = [Row(*group) for group in groups.items()] if len(groups) > 1 else []
        return [*rows, Row("overall", self.measurements)]

    def failures(self) -> list[str]:
        return [
            f"{m.workload.name} on {engine}: {why}"
            for m in self.measurements
            for engine, why in m.failures.items()
        ]
