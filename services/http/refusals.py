"""How a failure is answered: a status, and a JSON object whose `detail` is text."""

from dataclasses import dataclass

from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

import medkin
from medkin.querying import NotAcceptableError
from medkin.results import to_json
from medkin.services.fhir.parameters import MEDIA_TYPE, failure
from medkin.workers import BusyError, DeadlineError, StoppedError

_STATUS = {
    medkin.ForbiddenError: 403,
    medkin.NotFoundError: 404,
    NotAcceptableError: 406,
    medkin.ConflictError: 409,
    StoppedError: 422,
    BusyError: 429,
    DeadlineError: 504,
    medkin.StorageError: 507,
}
EXPECTED = (medkin.MedkinError, HTTPException, RequestValidationError)


@dataclass(frozen=True)
class Refusal:
    detail: str
    suggestions: list[str]


def refusal(error: Exception, path: str) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))[:100]}: {e['msg']}" for e in error.errors()[:5])
        status, detail = 422, "; ".join(faults)
    elif isinstance(error, medkin.MedkinError):
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 400)
        detail, headers = str(error), {"Retry-After": "1"} if status == 429 else None
    else:
        status, detail = 500, "medkin failed. The server's log says where."
    if f"{path}/".startswith("/fhir/"):
        status, outcome = failure(error, status, detail)
        return Response(to_json(outcome), status, headers, MEDIA_TYPE)
    body = Refusal(detail, getattr(error, "suggestions", []))
    return Response(to_json(body), status, headers, "application/json")
