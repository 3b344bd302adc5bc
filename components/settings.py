"""What the user chooses: the models, and what to make with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from numbers import Integral
from os import PathLike
from pathlib import Path

import regex

from components.errors import InputError
from components.files.pairs import judged_pairs
from components.files.reading import read_table
from components.models.folder import CONFIG, SHIPPED, WEIGHTS, read_config

Location = str | PathLike[str]

METHODS = ("paraphrase", "invent", "mcpg")
DEFAULT_METHODS = ("paraphrase", "invent")
DEFAULT_PER_ROW, MAX_PER_ROW = 8, 1000
LARGEST = 0  # as `balance`: fill every class to the size of the largest


@dataclass(frozen=True)
class Settings:
    per_row: int = DEFAULT_PER_ROW
    methods: tuple[str, ...] = DEFAULT_METHODS
    keep: tuple[str, ...] = ()
    seed: int = 0
    balance: int | None = None

    @classmethod
    def of(
        cls,
        per_row: int | None,
        methods: Sequence[str],
        keep: Sequence[str] | None,
        seed: int,
        balance: bool | int | None = None,
    ) -> "Settings":
        """From arguments as users give them. A lone string is one pattern, or a list of methods."""
        target = {True: LARGEST, False: None}[balance] if isinstance(balance, bool) else balance
        if target is not None and per_row is not None:
            raise InputError("Rows a row and balancing both set the number of new rows; give one.")
        named = methods.split(",") if isinstance(methods, str) else methods
        return cls(
            DEFAULT_PER_ROW if per_row is None else per_row,
            tuple(dict.fromkeys(method.strip().lower() for method in named)),
            (keep,) if isinstance(keep, str) else tuple(keep or ()),
            seed,
            target,
        )

    def __post_init__(self) -> None:
        if self.balance is not None and not (
            isinstance(self.balance, Integral) and self.balance >= 0
        ):
            raise InputError(f"Cannot fill classes to {self.balance} rows; give a whole number.")
        if not isinstance(self.per_row, Integral) or not 1 <= self.per_row <= MAX_PER_ROW:
            raise InputError(f"Cannot add {self.per_row} rows a row; ask for 1 to {MAX_PER_ROW}.")
        if not self.methods or not set(self.methods) <= set(METHODS):
            raise InputError(
                f"Cannot use the methods {','.join(self.methods)!r}; "
                f"choose from {', '.join(METHODS)}."
            )
        for pattern in self.keep:
            try:
                regex.compile(pattern)
            except regex.error as error:
                raise InputError(
                    f"{pattern!r} is no regular expression ({error}); mend it."
                ) from error


@dataclass(frozen=True)
class ModelChoice:
    generator: Path
    msfnet: Path
    device: str | None
    spacy_model: str | None
    exemplars: tuple[tuple[str, str], ...]

    @classmethod
    def of(
        cls,
        generator: Location | None = None,
        msfnet: Location | None = None,
        device: str | None = None,
        spacy_model: str | None = None,
        exemplars: Location | None = None,
    ) -> "ModelChoice":
        check_device(device)
        pairs = judged_pairs(read_table(Path(exemplars))) if exemplars else []
        choice = cls(
            Path(generator or SHIPPED / "generator").resolve(),
            Path(msfnet or SHIPPED / "msfnet").resolve(),
            device,
            spacy_model and located(spacy_model),
            tuple((a, b) for a, b, same in pairs if same),
        )
        choice.encoders()  # refuses a folder that holds no model
        return choice

    def encoders(self) -> tuple[str, str]:
        """The generator's and MSF-Net's. With a static table, MSF-Net takes any."""
        first = read_config(self.generator, "generator")["encoder"]
        return first, read_config(self.msfnet, "msfnet")["encoder"] or first

    def check_encoders(self) -> None:
        first, second = self.encoders()
        if first != second:
            raise InputError(
                f"{self.generator} was trained with the encoder {first} and {self.msfnet} "
                f"with {second}; train both with the same --encoder."
            )

    def digest(self) -> str:
        """Changes with the models' content, not with where they lie."""
        digest = sha256(ascii((self.device, self.spacy_model, self.exemplars)).encode())
        for folder in (self.generator, self.msfnet):
            digest.update((folder / CONFIG).read_bytes() + (folder / WEIGHTS).read_bytes())
        return digest.hexdigest()


def check_device(device: str | None) -> None:
    if device not in (None, "cpu", "cuda"):
        raise InputError(f"There is no device {device!r}; use cpu or cuda.")


def located(model: str) -> str:
    """A model's name, or its folder in full, since workers run elsewhere."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model
