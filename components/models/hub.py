"""Base models come from Hugging Face by name, or from a folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import utils as hub
from transformers.utils import logging as transformers_logging

from components.errors import InputError

CHATTY = ("transformers", "sentence_transformers", "huggingface_hub")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Shows downloads, but not transformers' notes on weights, and explains a failure."""
    loggers = [logging.getLogger(library) for library in CHATTY]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    transformers_logging.disable_progress_bar()
    hub.enable_progress_bars()
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The model {name} is not on this machine and could not be downloaded; check its "
            "name and the connection to huggingface.co, or copy in a filled HF_HOME."
        ) from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
