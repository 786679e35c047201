"""Encryption of secrets at rest, under a key derived from the installation's secret key."""

import secrets
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.utils.crypto import salted_hmac
from pybase64 import b64decode, b64encode_as_string

_NONCE_BYTES = 12  # Random ones are safe for four billion values under one key.


class BrokenSeal(ValueError):
    """The text was altered, or sealed under a key that this installation does not have."""


def seal(text: str) -> str:
    """Encrypt and sign, with AES-256-GCM. The same text gives a different result each time."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    sealed = _cipher(settings.SECRET_KEY).encrypt(nonce, text.encode(), None)
    return b64encode_as_string(nonce + sealed)


def unseal(sealed: str) -> str:
    for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        try:
            data = b64decode(sealed, validate=True)
            return _cipher(secret).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
        except (InvalidTag, ValueError):
            continue
    raise BrokenSeal("A sealed value is damaged, or was sealed under another secret key")


@cache
def _cipher(secret: str) -> AESGCM:
    return AESGCM(salted_hmac("bayplan.sealing", "", secret, algorithm="sha256").digest())
