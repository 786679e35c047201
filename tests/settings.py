"""Settings for tests that run Django in their own process."""

import atexit
import shutil
import tempfile
from pathlib import Path

from bayplan.settings import *  # noqa: F403
from bayplan.settings import ALLOWED_HOSTS

DATA_DIR = Path(tempfile.mkdtemp(prefix="bayplan-tests-"))
atexit.register(shutil.rmtree, DATA_DIR, ignore_errors=True)

SECRET_KEY = "a key for tests alone"
SANDBOX = False
ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# On disk, so that threads lock it as they do in `bayplan up`. --postgres replaces it.
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "unused.sqlite3",
        "TEST": {"NAME": DATA_DIR / "test.sqlite3"},
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF",
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    }
}

REDIS_URL = ""
CHANNEL_LAYERS = {"default": {"BACKEND": "bayplan.layers.ThreadSafeChannelLayer"}}
CELERY_BROKER_URL = "memory://"
CELERY_TASK_ALWAYS_EAGER = CELERY_TASK_EAGER_PROPAGATES = True
