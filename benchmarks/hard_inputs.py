"""Whether paraphrases of awkward rows keep what they must.

    python benchmarks/hard_inputs.py AUGMENTED.jsonl

The input's rows have `keep` (spans), and perhaps `negated`, or `ordered` when `keep` is an origin
and a destination. The checks here share no code with the pipeline's.
"""

import json
import re
import sys
from pathlib import Path

NEGATION = re.compile(r"(?i)\b(no|not|never|neither|none|nothing|cannot|cant|dont)\b|n['’]t")


def faults(source: dict, text: str) -> list[str]:
    found = [f"lost {span!r}" for span in source["keep"] if span not in text]
    if source.get("negated") and not NEGATION.search(text):
        found.append("lost its negation")
    if source.get("ordered"):
        origin, destination = map(re.escape, source["keep"])
        patterns = rf"(from|out of) (\w+ )?{origin}", rf"to (\w+ )?{destination}"
        if not all(re.search(pattern, text, re.IGNORECASE) for pattern in patterns):
            found.append("lost its direction")
    return found


if __name__ == "__main__":
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    inputs = [row for row in rows if row["method"] is None]
    new = [row for row in rows if row["method"] == "paraphrase"]
    faulty = [
        (r["text"], found) for r in new if (found := faults(inputs[r["source_row"]], r["text"]))
    ]
    served = {row["source_row"] for row in new}
    print(f"{len(served)} of {len(inputs)} rows got {len(new)} paraphrases; faulty: {faulty}")
    print("Without one:", [row["kind"] for i, row in enumerate(inputs) if i not in served])
