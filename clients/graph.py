"""Reads the members of an Entra group from Microsoft Graph."""

from uuid import UUID

import aiohttp
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError
from pydantic import BaseModel, Field, ValidationError

from clients.failures import GIVE_UP, CallFailed, of_error, of_status, with_retries
from domain.base import Section

MOST_MEMBERS = 1000
MOST_PAGES = 20
SECONDS = 20


class GraphSettings(Section):
    groups: dict[str, UUID] = Field({}, description="`ROLE = GROUP_ID`: the group's members hold the role.")
    cache_minutes: float = Field(
        15, ge=1, le=1440, description="How long members are trusted. They are read three times as often."
    )
    client_id: str | None = Field(
        None, description="A managed identity with `GroupMember.Read.All`; by default, the bot's own."
    )
    url: str = Field(
        "https://graph.microsoft.com", pattern=r"^https?://[^\s/]+$", description="Graph's host."
    )


class _Member(BaseModel):
    id: str
    type: str = Field("", alias="@odata.type")


class _Members(BaseModel):
    value: list[_Member]
    next: str | None = Field(None, alias="@odata.nextLink")


class Graph:
    def __init__(self, url: str, session: aiohttp.ClientSession, credential: AsyncTokenCredential) -> None:
        self._url, self._session, self._credential = url, session, credential

    async def members(self, group: UUID) -> list[str]:
        """The object ids of its users, those of nested groups included. Raises CallFailed."""
        try:
            return await with_retries(lambda: self._members(group), 1, SECONDS)
        except TimeoutError as error:
            raise CallFailed("Graph did not answer in time", of_error(error)) from None

    async def _members(self, group: UUID) -> list[str]:
        url, users = f"{self._url}/v1.0/groups/{group}/transitiveMembers?$select=id&$top=999", set[str]()
        for _ in range(MOST_PAGES):
            page = await self._get(url)
            users |= {one.id.lower() for one in page.value if one.type == "#microsoft.graph.user"}
            if len(users) > MOST_MEMBERS:
                break
            if page.next is None:
                return sorted(users)
            if not (url := page.next).startswith(f"{self._url}/"):
                raise CallFailed("Graph's next page is on another host", GIVE_UP)
        raise CallFailed(f"the group has more than {MOST_MEMBERS:,} members", GIVE_UP)

    async def _get(self, url: str) -> _Members:
        try:
            token = await self._credential.get_token(f"{self._url}/.default")
            headers = {"Authorization": f"Bearer {token.token}"}
            async with self._session.get(url, headers=headers, allow_redirects=False) as response:
                if response.status != 200:
                    failure = of_status(response.status, response.headers)
                    raise CallFailed(f"Graph answered {response.status}", failure)
                return _Members.model_validate_json(await response.read())
        except AzureError:
            raise CallFailed("Entra gave no token for Graph") from None
        except ValidationError:
            raise CallFailed("Graph's answer is no list of members") from None
        except aiohttp.ClientError as error:
            raise CallFailed("Graph did not answer", of_error(error)) from None
