"""Django settings. They come from the environment; docs/operations.md lists the variables."""

from datetime import timedelta
from os import environ
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from bayplan.folder import DEFAULT_PORT, DataFolder

django_stubs_ext.monkeypatch()

_folder = DataFolder.default()
DATA_DIR = _folder.path
SANDBOX = _folder.is_sandbox or environ.get("BAYPLAN_SANDBOX") == "1"
SECRET_KEY = environ.get("BAYPLAN_SECRET_KEY") or _folder.read("secret-key")
SECRET_KEY_FALLBACKS = environ.get("BAYPLAN_OLD_SECRET_KEYS", "").split()
NODE_GRACE_S = float(environ.get("BAYPLAN_NODE_GRACE", "60"))
SANDBOX_BATCH_S = float(environ.get("BAYPLAN_SANDBOX_BATCH", "120"))

# A wheel has the examples inside the package, and a checkout has them beside it.
_package = Path(__file__).parent
EXAMPLES_DIR = (_package if (_package / "examples").is_dir() else _package.parent) / "examples"

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "accounts",
    "cluster",
    "scheduling",
    "frontend",
    "bayplan",
]

MIDDLEWARE = [
    "bayplan.web.metrics.observe_requests",
    "django.middleware.security.SecurityMiddleware",
    "bayplan.web.policy.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "bayplan.urls"
ASGI_APPLICATION = "bayplan.asgi.application"
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
USE_I18N = False
REQUEST_THREADS = 32

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# The address that people open. An https one means that a proxy in front ends TLS.

PUBLIC_URL = environ.get("BAYPLAN_URL", "").rstrip("/")
ADDRESS = PUBLIC_URL or _folder.read("address") or f"http://127.0.0.1:{DEFAULT_PORT}"
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    *([_public.hostname] if _public.hostname else []),
    *environ.get("BAYPLAN_ALLOWED_HOSTS", "").split(),
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if _public.scheme == "https":
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^readyz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
_database: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": _folder.database,
    **(dj_database_url.parse(url) if (url := environ.get("DATABASE_URL")) else {}),
}
if _database["ENGINE"].endswith("sqlite3"):
    _database["CONN_MAX_AGE"] = 600
    _database["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
else:
    _database["ENGINE"] = "bayplan.postgres"
    _database["OPTIONS"] = {
        "pool": {
            "min_size": 1,
            "max_size": REQUEST_THREADS + 8,
            "timeout": 3,
            "reconnect_timeout": 5,
        },
        "connect_timeout": 3,
        # A machine that vanishes closes none of its connections, and may hold the cluster's lock.
        "options": "-c idle_in_transaction_session_timeout=60s -c lock_timeout=20s",
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "tcp_user_timeout": 15_000,
        **_database.get("OPTIONS", {}),
    }
DATABASES = {"default": _database}

# Messages: through Redis between processes, or in memory within one.

REDIS_URL = environ.get("REDIS_URL", "")
CHANNEL_LAYERS: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "bayplan.layers.ThreadSafeChannelLayer"}
}
if REDIS_URL:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL]},
    }

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "bayplan.broker:PromptTransport"
# Redis is not told that a task is done: a worker that tried, on a lost connection, would crash.
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_connect_timeout": 2, "socket_timeout": 5, "ack_emulation": False} if REDIS_URL else {}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if REDIS_URL else 0
CELERY_WORKER_ENABLE_REMOTE_CONTROL = bool(REDIS_URL)
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}  # Sweeps do the rest.
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True

# Each schedule is in seconds. `bayplan up` also runs each entry once as it starts.
CELERY_BEAT_SCHEDULE: dict[str, dict[str, Any]] = {
    "forget-expired": {"task": "accounts.tasks.forget_expired", "schedule": 3600},
    "sweep": {"task": "scheduling.tasks.sweep", "schedule": 1, "options": {"expires": 5}},
    "collect": {"task": "scheduling.tasks.collect", "schedule": 300, "options": {"expires": 300}},
}

# Access

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "/login"
SESSION_COOKIE_NAME = "bayplan_sandbox" if SANDBOX else "bayplan"  # Cookies ignore the port.
SESSION_COOKIE_AGE = 7 * 24 * 3600
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # Costs the API least.

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_CALLABLE = "accounts.login.locked_out"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

OIDC_ISSUER = environ.get("BAYPLAN_OIDC_ISSUER", "")
OIDC_CLIENT_ID = environ.get("BAYPLAN_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = environ.get("BAYPLAN_OIDC_CLIENT_SECRET", "")
OIDC_SCOPES = environ.get("BAYPLAN_OIDC_SCOPES") or "openid profile email"
OIDC_GROUPS_CLAIM = environ.get("BAYPLAN_OIDC_GROUPS_CLAIM") or "groups"
OIDC_GROUPS = {
    role: group
    for role in ("viewer", "operator", "admin")
    if (group := environ.get(f"BAYPLAN_OIDC_{role.upper()}_GROUP"))
}

# API

DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
REQUESTS_PER_SECOND = int(environ.get("BAYPLAN_RATE_LIMIT", "2000"))

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.authentication.TokenAuthentication",
        "accounts.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["accounts.permissions.ViewerReadsOperatorWrites"],
    "DEFAULT_THROTTLE_CLASSES": ["accounts.throttling.RequestsPerSecond"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}

SPECTACULAR_SETTINGS: dict[str, Any] = {
    "TITLE": "Bayplan",
    "VERSION": "0.1.0",
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": ["scheduling.api.schema.add_frames"],
    "SCHEMA_PATH_PREFIX": "/api",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

UNFOLD: dict[str, Any] = {"SITE_TITLE": "Bayplan", "SITE_HEADER": "Bayplan"}

# Logs

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": True,
        },
    },
    "filters": {"tokens": {"()": "accounts.logs.MaskTokens"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": environ.get("BAYPLAN_LOG_FORMAT", "json"),
        }
    },
    "root": {"handlers": ["stderr"], "level": environ.get("BAYPLAN_LOG_LEVEL", "INFO").upper()},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR", "filters": ["tokens"]},
        "axes": {"level": "WARNING"},
        "celery": {"level": "WARNING"},
        "httpx": {"level": "WARNING"},
        "uvicorn": {"handlers": [], "level": "WARNING", "propagate": True},
    },
}
