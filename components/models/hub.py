"""Base models come from Hugging Face by name, or from a folder."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from components.errors import InputError

NER_MODEL = "dslim/bert-base-NER"
CHATTY = ("transformers", "sentence_transformers", "huggingface_hub")
WEIGHTS = "model.safetensors"


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Shows downloads, but not transformers' notes on weights, and explains a failure."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils.logging import disable_progress_bar

    loggers = [logging.getLogger(library) for library in CHATTY]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    disable_progress_bar()
    enable_progress_bars()
    try:
        yield
    except (OSError, HFValidationError) as error:
        raise InputError(
            f"The model {name} is not on this machine and could not be downloaded; check its "
            "name and the connection to huggingface.co, or copy in a filled HF_HOME."
        ) from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def download(names: Iterable[str]) -> None:
    """Fetches missing weights here, where the user sees the progress, before workers need them."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    for name in names:
        if not Path(name).is_dir() and try_to_load_from_cache(name, WEIGHTS) is None:
            with loading(name):
                snapshot_download(name, allow_patterns=WEIGHTS)
