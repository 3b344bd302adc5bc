"""Where training starts: from a trained folder, or from base models alone."""

from typing import NamedTuple

from components.errors import InputError
from components.models.folder import Trained, located


class Origin(NamedTuple):
    base_model: str
    encoder: str
    trained: Trained | None

    @classmethod
    def of(
        cls,
        kind: str,
        start: str | None = None,
        scratch: bool = False,
        base_model: str | None = None,
        encoder: str | None = None,
    ) -> "Origin":
        """The shipped weights, unless other base models are named, which they would not fit."""
        trained, shipped = Trained.read(start, kind), Trained.read(None, "generator")
        known = shipped.config | {name: value for name, value in trained.config.items() if value}
        own = known["base_model"], known["encoder"]
        wanted = located(base_model or own[0]), located(encoder or own[1])
        if start and (scratch or wanted != own):
            raise InputError(
                f"{start} fixes the base models and the network's shape; "
                "give --start, or the options that change them."
            )
        return cls(*wanted, None if scratch or wanted != own else trained)
