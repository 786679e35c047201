"""Encryption of secrets at rest, under a key derived from the installation's secret key."""

from base64 import urlsafe_b64encode
from functools import cache

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac


def seal(text: str) -> str:
    """Encrypt and sign. The same text gives a different result each time."""
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    return _cipher().decrypt(sealed).decode()


def _cipher() -> MultiFernet:
    return _cipher_for(settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)


@cache
def _cipher_for(*secrets: str) -> MultiFernet:
    keys = (salted_hmac("bayplan.sealing", "", secret, algorithm="sha256") for secret in secrets)
    return MultiFernet(Fernet(urlsafe_b64encode(key.digest())) for key in keys)
