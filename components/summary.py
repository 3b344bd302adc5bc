"""What a job did, in counts."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Summary:
    input_rows: int
    requested_rows: int
    new_rows: int = 0
    shortfall: int = 0
    resumed_rows: int = 0  # input rows that an earlier run had finished
    methods: Counter[str] = field(default_factory=Counter)  # new rows
    shortfall_reasons: Counter[str] = field(default_factory=Counter)  # missing rows
    skipped: Counter[str] = field(default_factory=Counter)  # input rows
    rejected: Counter[str] = field(default_factory=Counter)  # candidates
    unfilled: Counter[str] = field(default_factory=Counter)  # missing rows by class, if balancing

    def __str__(self) -> str:
        pooled = self.methods["pool"]
        lines = [
            f"Added {self.new_rows - pooled:,} of the {self.requested_rows:,} rows asked for"
            + (f", and {pooled:,} from the pool," if pooled else "")
            + f" to {self.input_rows:,} input rows."
        ]
        for title, counts in [
            ("New rows", self.methods),
            ("Missing rows", self.shortfall_reasons),
            ("Classes left short by", self.unfilled),
            ("Input rows passed through", self.skipped),
            ("Rejected candidates", self.rejected),
        ]:
            if counts:
                parts = (f"{count:,} {name}" for name, count in counts.most_common())
                lines.append(f"{title}: {', '.join(parts)}.")
        if self.resumed_rows:
            lines.append(f"An earlier run had finished {self.resumed_rows:,} input rows.")
        return "\n".join(lines)
