class InputError(ValueError):
    """Something the user can mend. The message is one line, with the cause and the remedy."""


class JobError(RuntimeError):
    """A job could not finish. Running it again resumes it."""
