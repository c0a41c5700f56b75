"""Kusto's v2 reply: a list of frames, any of which can carry a failure under HTTP 200."""

from typing import Any

import msgspec
from msgspec import Struct, field

from perftriage.core.errors import ServiceError
from perftriage.core.text import one_line

_LONGEST_MESSAGE = 200
_TOO_LARGE = "E_QUERY_RESULT_SET_TOO_LARGE"


class TooLargeError(ServiceError):
    """The result passed Kusto's limit on rows or bytes."""


class _Detail(Struct):
    message: str = ""
    exact: str = field(default="", name="@message")


class _Failure(Struct):
    error: _Detail


class _FailedRow(Struct, rename="pascal"):
    one_api_errors: list[_Failure] = []


class _Column(Struct, rename="pascal"):
    column_name: str


class _Frame(Struct, rename="pascal"):
    frame_type: str
    table_kind: str = ""
    columns: list[_Column] = []
    rows: list[list[Any] | _FailedRow] = []
    has_errors: bool = False
    cancelled: bool = False
    one_api_errors: list[_Failure] = []


def primary_rows(reply: bytes) -> list[dict[str, Any]]:
    """The result's rows by column name. Part of a result is a failure: it may lack the step."""
    try:
        frames = msgspec.json.decode(reply, type=list[_Frame])
    except (ValueError, RecursionError) as error:
        raise ServiceError("The reply is not Kusto's. Check history.kusto.cluster.") from error
    for frame in frames:
        _refuse_failure(frame)
    table = next((frame for frame in frames if frame.table_kind == "PrimaryResult"), None)
    if table is None or frames[-1].frame_type != "DataSetCompletion":
        raise ServiceError("Kusto's reply was cut short. Sync again.")
    names = [column.column_name for column in table.columns]
    return [dict(zip(names, row, strict=False)) for row in table.rows if isinstance(row, list)]


def refusal_reason(reply: bytes) -> str:
    """What the body of an HTTP error says, if it is Kusto's."""
    try:
        return _describe([msgspec.json.decode(reply, type=_Failure)])
    except (ValueError, RecursionError):
        return _describe([])


def _refuse_failure(frame: _Frame) -> None:
    failed_rows = [row for row in frame.rows if isinstance(row, _FailedRow)]
    failures = [each for row in failed_rows for each in row.one_api_errors] + frame.one_api_errors
    if failed_rows or failures or frame.has_errors or frame.cancelled:
        if any(_TOO_LARGE in each.error.exact + each.error.message for each in failures):
            raise TooLargeError("The test's results pass Kusto's limit. Lower history.kusto.days.")
        raise ServiceError(
            f"Kusto did not finish the query: {_describe(failures)}. "
            "Sync again, or lower history.kusto.days."
        )


def _describe(failures: list[_Failure]) -> str:
    message = failures[0].error.exact or failures[0].error.message if failures else ""
    return one_line(message[:_LONGEST_MESSAGE]).rstrip(" .:") or "no reason given"
