"""What a speed measurement reports."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]] = field(default_factory=list)
    targets: dict[str, bool] = field(default_factory=dict)
    """Each target in words, and whether it was met."""

    def markdown(self) -> str:
        table = [self.columns, ("---",) * len(self.columns), *self.rows]
        lines = [f"| {' | '.join(row)} |" for row in table]
        verdicts = [f"- {'met' if met else 'MISSED'}: {text}" for text, met in self.targets.items()]
        return "\n".join([f"## {self.title}", "", *lines, "", *verdicts, ""])
