"""Reads a snapshot that `kubectl get -o json` saved."""

import gzip
import zlib
from pathlib import Path
from typing import Any

from clients.files import reading
from clients.kubernetes.snapshot import KINDS, LOG_BYTES, Json, Snapshot, checked, parse

MAX_FILE_BYTES = 256 * 2**20


def holds_snapshot(folder: Path) -> bool:
    return _file(folder, "cluster") is not None


def read_snapshot(folder: Path) -> Snapshot:
    """Raises ValueError, naming the file. Kinds that are never read from a server are dropped."""
    if not (file := _file(folder, "cluster")):
        raise ValueError(f"{folder} holds no cluster.json or cluster.json.gz (`kubectl get -o json`)")
    objects: dict[str, list[Json]] = {}
    with reading(file):
        listing = _load(file)
        if not (isinstance(listing, dict) and isinstance(listing.get("items"), list)):
            raise ValueError("expected a List with items, as `kubectl get -o json` gives")
        for item in map(checked, listing["items"]):
            kind = str(item.get("kind") or str(listing.get("kind")).removesuffix("List"))
            if kind in KINDS or kind == "Endpoints":
                objects.setdefault(kind, []).append(item)
    logs = {}
    if file := _file(folder, "logs"):
        with reading(file):
            logs = _load(file)
            if not (isinstance(logs, dict) and all(isinstance(text, str) for text in logs.values())):
                raise ValueError('expected {"POD/CONTAINER": "its last lines"}')
    return Snapshot(objects, {name: text[-LOG_BYTES:] for name, text in logs.items()})


def _file(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{stem}.json", folder / f"{stem}.json.gz")), None)


def _load(file: Path) -> Any:
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            content = bytearray()
            while chunk := stream.read(2**20):
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise ValueError(f"it holds over {MAX_FILE_BYTES >> 20} MB; save one namespace")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ValueError("not a whole gzip file") from None
    return parse(bytes(content))
