"""The Teams app package: manifest.json, completed for one bot, and two icons."""

import io
import json
import zipfile
from collections.abc import Mapping
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

TAB = "console"
NO_WEBSITE = "https://example.com/"
"""Teams requires three links, and shows them on the app's About page."""


def build_manifest(app_id: UUID, menu: Mapping[str, str], website: str = NO_WEBSITE) -> dict[str, Any]:
    """`menu` holds each command's description, by its name without the slash."""
    commands = [{"title": name, "description": description} for name, description in menu.items()]
    bot = {
        "botId": str(app_id),
        "scopes": ["team", "personal"],
        "supportsTargetedMessages": True,
        "commandLists": [
            {"scopes": ["team"], "triggers": ["slash", "mention"], "commands": commands},
            {"scopes": ["personal"], "commands": commands},
        ],
    }
    developer = {"name": "Pawl", **dict.fromkeys(("websiteUrl", "privacyUrl", "termsOfUseUrl"), website)}
    return {**json.loads(_shipped("manifest.json")), "id": str(app_id), "developer": developer, "bots": [bot]}


def with_tab(manifest: Mapping[str, Any], url: str, client_id: UUID, resource: str) -> dict[str, Any]:
    """Adds the console as a personal tab, after the chat. A newer version lets Teams take it as an update."""
    major, minor, patch = manifest["version"].split(".", 2)
    tab = {"entityId": TAB, "name": "Console", "contentUrl": f"{url}/console/tab", "scopes": ["personal"]}
    return {
        **manifest,
        "version": f"{major}.{int(minor) + 1}.{patch}",
        "staticTabs": [{"entityId": "conversations", "scopes": ["personal"]}, tab],
        "validDomains": [urlsplit(url).netloc],
        "webApplicationInfo": {"id": str(client_id), "resource": resource},
    }


def build_package(manifest: Mapping[str, Any]) -> bytes:
    """The same bytes on any day and system: no time stamp, and no compressor whose output may differ."""
    contents = {"manifest.json": json.dumps(manifest, indent=2).encode()}
    contents |= {icon: _shipped(icon) for icon in manifest["icons"].values()}
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file
            archive.writestr(entry, content)
    return package.getvalue()


def _shipped(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()
