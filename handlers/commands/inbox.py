"""/approvals: the sender's inbox, everyone's pending approvals, or one record."""

import re

from cards.elements import Json
from domain.approval import Approval
from domain.incident import Incident
from domain.references import take_id
from handlers.commands.admission import admit
from handlers.commands.command import Request
from handlers.services import Services
from handlers.views import copy_of, draw_inbox, find, inbox_of

_SCOPE = re.compile(r"(?i)(?<!\S)(?:--)?(?:(?P<all>all|everyone(?:['\u2019]?s)?)|mine|my|me)[,.]?(?!\S)")
_PAGE = re.compile(r"(?i)(?<!\S)(?:(?:--)?p(?:age)?[ =:]?)?([0-9]{1,11})\.?(?!\S)")
_NUMBER = re.compile(r"(#?) ?([0-9]{1,11})[.?]?")


async def approvals(pawl: Services, request: Request) -> Json:
    number = _NUMBER.fullmatch(request.text)
    record_id, request.text = take_id(
        f"{Approval.prefix}-{number[2]}" if number and number[1] else request.text
    )
    if record_id:
        record = await find(pawl, record_id)
        return await copy_of(
            pawl, await admit(pawl, request, record) if isinstance(record, Incident) else record
        )
    scope, page = _take(request, _SCOPE), _take(request, _PAGE)
    wanted = int(page[1]) if page else 1
    inbox = await inbox_of(pawl, None if scope and scope["all"] else request.person, wanted)
    # A number by itself is a page if there is such a page, and otherwise an approval's.
    if (
        number
        and wanted > inbox.pages
        and (one := await pawl.records.get(Approval, f"{Approval.prefix}-{wanted}"))
    ):
        return await copy_of(pawl, one)
    return await draw_inbox(pawl, inbox, request.private)


def _take(request: Request, pattern: re.Pattern[str]) -> re.Match[str] | None:
    found = pattern.search(request.text)
    request.text = pattern.sub("", request.text, count=1).strip()
    return found
