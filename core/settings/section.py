"""What every table of the settings is made from."""

from typing import Annotated

from msgspec import Meta, Struct

REPO_PATTERN = r"^([\w.-]+/[\w.-]+)?$"
URL_PATTERN = r"^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$"

Repo = Annotated[str, Meta(pattern=REPO_PATTERN)]
Url = Annotated[str, Meta(pattern=URL_PATTERN)]
PositiveInt = Annotated[int, Meta(gt=0)]
PositiveFloat = Annotated[float, Meta(gt=0)]


class SettingsTable(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, not a silent default."""
