"""New rows for a labelled text file that keep its labels, meaning, names and numbers."""

from typing import TYPE_CHECKING, Any

from components.errors import InputError

if TYPE_CHECKING:
    from rayphrase.augmenter import Augmenter, Paraphrase, Result

__all__ = ["Augmenter", "InputError", "Paraphrase", "Result"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command starts at once.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rayphrase import augmenter

    return getattr(augmenter, name)
