"""What the routes take and give, with their limits."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from components.methods import DEFAULT_DIVERSITY, DEFAULT_METHODS
from components.settings import DEFAULT_PER_ROW, MAX_DIVERSITY
from components.text.limits import MAX_MATCHED, MAX_TEXT

MAX_BODY = 1 << 20
MAX_TEXTS, MAX_PAIRS, MAX_EACH = 500, 1000, 32
MAX_LOAD = 4000  # new rows in one request, and in all that are under way; see `plan.load`

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Each = Annotated[int, Field(ge=1, le=MAX_EACH)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Generation(Strict):
    methods: list[str] = Field([*DEFAULT_METHODS], max_length=3)
    seed: int = Field(0, ge=0, lt=2**32)
    diversity: float = Field(DEFAULT_DIVERSITY, ge=0, le=MAX_DIVERSITY)


class ParaphraseRequest(Generation):
    texts: list[Text] = Field(max_length=MAX_TEXTS)
    n: Each = 4
    methods: list[str] = Field(["paraphrase"], max_length=3)
    explain: bool = Field(False, description="Also give protected spans and rejected candidates.")


class Paraphrase(BaseModel):
    text: str
    score: float | None


class Rejection(Paraphrase):
    reason: str


class Paraphrases(BaseModel):
    text: str
    paraphrases: list[Paraphrase]
    skipped: str | None = Field(None, description="Why nothing was tried.")
    spans: list[tuple[int, int]] | None = Field(None, description="In code points.")
    rejected: list[Rejection] | None = None


class ParaphraseResponse(BaseModel):
    results: list[Paraphrases]


class Row(BaseModel):
    model_config = ConfigDict(extra="allow")
    text: Text | None
    label: Any = None


class AugmentRequest(Generation):
    rows: list[Row] = Field(min_length=1, max_length=MAX_TEXTS)
    per_row: Each | None = Field(None, description=f"{DEFAULT_PER_ROW}, unless balancing.")
    balance: bool | Annotated[int, Field(ge=1)] = False
    labels: bool = Field(True, description="False paraphrases with no label check.")


class AugmentResponse(BaseModel):
    rows: list[dict[str, Any]]
    summary: dict[str, Any]


class FileResponse(AugmentResponse):
    rows: list[dict[str, Any]] = Field(description="The new rows, each with its source.")
    rejected: list[dict[str, Any]]
    file: str = Field(description="The augmented file, in the format that was sent.")


class Pair(Strict):
    a: str = Field(max_length=MAX_MATCHED)
    b: str = Field(max_length=MAX_MATCHED)


class MatchRequest(Strict):
    pairs: list[Pair] = Field(max_length=MAX_PAIRS)


class MatchResponse(BaseModel):
    scores: list[float]
