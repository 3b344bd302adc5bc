"""What the user chooses: the models, and what to make with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from numbers import Integral

import regex

from components.errors import InputError
from components.files.pairs import judged_pairs
from components.files.places import Location, Place, place
from components.files.reading import read_table
from components.methods import DEFAULT_DIVERSITY, DEFAULT_METHODS, METHODS
from components.models.folder import CONFIG, Trained, located
from components.models.hub import NER_MODEL, download
from components.text.limits import check_pairs

DEFAULT_PER_ROW, MAX_PER_ROW = 8, 1000
MAX_DIVERSITY = 0.4  # beyond it, hardly an embedding stays near its text
LARGEST = 0  # as `balance`: fill every class to the size of the largest


@dataclass(frozen=True)
class Settings:
    per_row: int = DEFAULT_PER_ROW
    methods: tuple[str, ...] = DEFAULT_METHODS
    keep: tuple[str, ...] = ()
    seed: int = 0
    balance: int | None = None
    diversity: float = DEFAULT_DIVERSITY

    @classmethod
    def of(
        cls,
        per_row: int | None,
        methods: Sequence[str],
        keep: Sequence[str] | None,
        seed: int,
        balance: bool | int | None = None,
        diversity: float = DEFAULT_DIVERSITY,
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
            diversity,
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
        if not 0 <= self.diversity <= MAX_DIVERSITY:
            raise InputError(
                f"Cannot use a diversity of {self.diversity}; give 0 to {MAX_DIVERSITY}."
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
    generator: Trained
    msfnet: Trained
    device: str | None
    spacy_model: str | None
    exemplars: tuple[tuple[str, str], ...] | Trained

    @classmethod
    def of(
        cls,
        generator: Location | Place | None = None,
        msfnet: Location | Place | None = None,
        device: str | None = None,
        spacy_model: str | None = None,
        exemplars: Location | Place | None = None,
    ) -> "ModelChoice":
        check_device(device)
        return cls(
            Trained.read(generator, "generator"),
            Trained.read(msfnet, "msfnet"),
            device,
            spacy_model and located(spacy_model),
            read_exemplars(place(exemplars)) if exemplars else (),
        )

    @property
    def encoder(self) -> str:
        """With a static table, MSF-Net takes any."""
        return str(self.msfnet.config["encoder"] or self.generator.config["encoder"])

    @property
    def trained(self) -> list[Trained]:
        return [m for m in (self.generator, self.msfnet, self.exemplars) if isinstance(m, Trained)]

    def download(self) -> None:
        download([self.generator.config["base_model"], self.encoder, NER_MODEL])

    def check_encoders(self) -> None:
        own = self.generator.config["encoder"]
        for other in self.trained:
            if other.config["encoder"] not in (None, own):
                raise InputError(
                    f"{self.generator.name} was made with the encoder {own} and {other.name} "
                    f"with {other.config['encoder']}; make both with the same --encoder."
                )

    def check_methods(self, settings: Settings) -> None:
        if self.exemplars and "mcpg" not in settings.methods:
            raise InputError("Only mcpg uses --exemplars; add it to --methods.")

    def digest(self) -> str:
        """Changes with the models' content, not with where they lie."""
        pairs = () if isinstance(self.exemplars, Trained) else self.exemplars
        digest = sha256(ascii((self.device, self.spacy_model, pairs)).encode())
        for model in self.trained:
            digest.update(model.description + model.content)
        return digest.hexdigest()


def read_exemplars(path: Place) -> tuple[tuple[str, str], ...] | Trained:
    if path.is_dir() and (path / CONFIG).is_file():
        return Trained.read(path, "index")
    pairs = tuple((a, b) for a, b, same in judged_pairs(read_table(path)) if same)
    if not pairs:
        raise InputError(f"{path} holds no paraphrases; label some pairs 1.")
    check_pairs(pairs)
    return pairs


def check_device(device: str | None) -> None:
    if device not in (None, "cpu", "cuda"):
        raise InputError(f"There is no device {device!r}; use cpu or cuda.")
