"""Model fields that hold plain values, as JSON."""

from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec
from django.db import models

from accounts.sealing import seal, unseal

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode


if TYPE_CHECKING:
    _Text = models.Field[T, T]
else:

    class _Text(models.TextField, Generic[T]): ...


class ValueField(_Text[T]):
    """A value of one type, checked when it is read. Migrations see only a text column."""

    def __init__(self, kind: type[T] | Any = Any, **options: Any) -> None:
        self._decode = msgspec.json.Decoder(kind).decode
        super().__init__(**{"editable": False, **options})

    def dump(self, value: T) -> str:
        return _encode(value).decode()

    def load(self, text: str) -> T:
        value: T = self._decode(text)
        return value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else self.dump(value)

    def from_db_value(self, text: str | None, *_: object) -> T | None:
        return None if text is None else self.load(text)

    # `dumpdata` and `loaddata` carry the stored text, so that secrets stay sealed in a dump.

    def value_to_string(self, obj: models.Model) -> str:
        return self.dump(self.value_from_object(obj))

    def to_python(self, value: Any) -> Any:
        return self.load(value) if isinstance(value, str) else value


class SealedField(ValueField[T]):
    """A value that may hold secrets, and so is encrypted at rest."""

    def dump(self, value: T) -> str:
        return seal(super().dump(value))

    def load(self, text: str) -> T:
        return super().load(unseal(text))


class SealedTextField(SealedField[str]):
    """Text that is usually empty. Then it is stored as it is, which costs nothing."""

    def dump(self, value: str) -> str:
        return value and seal(value)

    def load(self, text: str) -> str:
        return text and unseal(text)
