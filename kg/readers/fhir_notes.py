"""The text of FHIR documents and reports, with the patient's own particulars masked."""

import base64
import re

from lxml import etree, html

from medkin.kg.readers.cohort import Rows
from medkin.kg.readers.documents import Node, ShapeError, day, nodes, text

TYPES = ("DocumentReference", "DiagnosticReport")

_DATE = "context.period.start|date|effectiveDateTime|effectivePeriod.start|issued"
# A patient may be called Parkinson and have Parkinson's disease.
_EPONYM = r"(?i:(?:['’]s)?[ -](?:disease|syndrome|palsy|lymphoma|sarcoma|sign|blood cell))"


def add(rows: Rows, kind: str, patient: str, resource: Node, identifying: list[str]) -> None:
    for status in (text(resource, "status"), text(resource, "docStatus")):
        if status in ("superseded", "entered-in-error", "cancelled"):
            rows.skipped[f"{kind} that is {status}"] += 1
            return
    written = map(_content, nodes(resource, "content.attachment"))
    if not (note := text(resource, "conclusion") or next(filter(None, written), None)):
        rows.skipped[f"{kind} without text of its own"] += 1
        return
    rows.add("notes", patient=patient, date=day(resource, _DATE), text=_masked(note, identifying))


def _content(attachment: Node) -> str | None:
    media, data = (text(attachment, "contentType") or "").lower(), text(attachment, "data")
    if not data or not media.startswith(("text/plain", "text/html", "text/markdown")):
        return None
    charset = re.search(r'charset="?([\w-]+)', media)
    try:
        content = base64.b64decode(data).decode(charset[1] if charset else "utf-8")
        if media.startswith("text/html"):
            content = "\n".join(html.fromstring(content).itertext())
    except (ValueError, LookupError, etree.LxmlError):
        raise ShapeError("an attachment's data is not base64 text of its contentType.") from None
    return content.strip()


def _masked(note: str, identifying: list[str]) -> str:
    # Short numbers are left, as they could as well be an age or a result.
    words = {each for each in identifying if len(each) > (4 if each.isdigit() else 1)}
    spellings = sorted(words | {word.upper() for word in words if len(word) > 3}, key=len)
    if not spellings:
        return note
    anyone = "|".join(map(re.escape, reversed(spellings)))
    return re.sub(rf"(?<!\w)(?:{anyone})(?!\w|{_EPONYM})", "___", note)
