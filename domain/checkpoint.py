"""A checkpoint: a signed list of the events that a process has added. Checkpoints form their own chain."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import AwareDatetime, Field, SecretStr

from domain.base import Section, Value


class TrailSettings(Section):
    key: SecretStr | None = Field(
        None,
        min_length=32,
        description="Checkpoints are signed with it. Keep it where the store's users cannot.",
    )
    earlier_public_keys: tuple[str, ...] = Field((), description="Of the keys before it, for `pawl verify`.")
    checkpoint_seconds: float = Field(10, ge=0.1, description="How often a replica writes a checkpoint.")

    @property
    def signer(self) -> Ed25519PrivateKey | None:
        seed = sha256(self.key.get_secret_value().strip().encode()).digest() if self.key else None
        return Ed25519PrivateKey.from_private_bytes(seed) if seed else None

    @property
    def public_keys(self) -> list[str]:
        own = [b64encode(signer.public_key().public_bytes_raw()).decode()] if (signer := self.signer) else []
        return [*own, *self.earlier_public_keys]


class Span(NamedTuple):
    """Consecutive events that one process added to one record."""

    record: str
    first: int
    first_at: AwareDatetime
    last: int
    last_at: AwareDatetime
    hash: str | None
    """That of the last, which covers all before it."""

    def ends_within(self, since: datetime, until: datetime) -> list[int]:
        """The numbers of its first event and its last, if they are of this period."""
        ends = (self.first, self.first_at), (self.last, self.last_at)
        return [number for number, at in ends if since <= at < until]


class Checkpoint(Value):
    number: int
    at: datetime
    previous: str
    """The hash of the checkpoint before."""
    spans: list[Span] = []
    removed: dict[str, AwareDatetime] = {}
    """The records that retention is about to delete, each with a time that all its events are before."""


class Signed(Value):
    """A checkpoint as it is stored. It stays text, so that what was signed is exactly what is checked."""

    text: str
    signature: str = ""

    @classmethod
    def of(cls, checkpoint: Checkpoint, signer: Ed25519PrivateKey | None) -> "Signed":
        text = checkpoint.model_dump_json()
        return cls(text=text, signature=b64encode(signer.sign(text.encode())).decode() if signer else "")

    @property
    def hash(self) -> str:
        return sha256(self.text.encode()).hexdigest()

    def is_by(self, public_keys: Sequence[Ed25519PublicKey]) -> bool:
        for key in public_keys:
            try:
                key.verify(b64decode(self.signature, validate=True), self.text.encode())
            except (InvalidSignature, ValueError):
                continue
            return True
        return False


def public_key(written: str) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(b64decode(written.strip(), validate=True))
    except ValueError:
        raise ValueError("a public key is 44 characters of base64, as `pawl doctor` prints it") from None
