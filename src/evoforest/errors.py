"""Errors that a user can put right."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A mistake in the data or the options. The command prints the message and exits with 2."""


class MissingExtraError(ImportError):
    """A feature needs a library that is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}. Install evoforest with its '{extra}' extra: "
            f'pip install ".[{extra}]" in the checkout.'
        ) from error
