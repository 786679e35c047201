from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from accounts.models import Token


@shared_task
def forget_expired() -> None:
    SessionStore.clear_expired()
    Token.objects.filter(expires_at__lt=timezone.now()).exclude(kind=Token.Kind.NODE).delete()
