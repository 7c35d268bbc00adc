"""Draws that nobody can choose, applicants cannot predict, and anyone can verify.

A subject's *ticket* is the RSA PKCS #1 v1.5 signature of their id. Only the key's holder can make
it, a key allows exactly one for each id, and the public key is enough to check it. Its hash is the
uniform draw.
"""

from hashlib import sha256
from typing import Self, cast

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

_PURPOSE = "recourse threshold draw 1:"


class Lottery:
    def __init__(self, key: rsa.RSAPrivateKey) -> None:
        self._key = key
        self.public_key = (
            key.public_key()
            .public_bytes(
                serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
            )
            .decode()
        )

    @classmethod
    def create(cls) -> Self:
        return cls(rsa.generate_private_key(public_exponent=65537, key_size=2048))

    @classmethod
    def from_secret(cls, secret: str) -> Self:
        key = serialization.load_pem_private_key(secret.encode(), password=None)
        return cls(cast(rsa.RSAPrivateKey, key))

    def secret(self) -> str:
        return self._key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        ).decode()

    def ticket(self, subject_id: str) -> bytes:
        return self._key.sign(_message(subject_id), padding.PKCS1v15(), hashes.SHA256())


def is_genuine(ticket: bytes, subject_id: str, public_key: str) -> bool:
    key = cast(rsa.RSAPublicKey, serialization.load_pem_public_key(public_key.encode()))
    try:
        key.verify(ticket, _message(subject_id), padding.PKCS1v15(), hashes.SHA256())
    except InvalidSignature:
        return False
    return True


def quantile_of(ticket: bytes) -> float:
    """Return the first 48 bits of the ticket's SHA-256 as a fraction in [0, 1)."""
    return int.from_bytes(sha256(ticket).digest()[:6]) / 2**48


def _message(subject_id: str) -> bytes:
    return f"{_PURPOSE}{subject_id}".encode()
