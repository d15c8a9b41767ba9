"""Django settings. Everything a user may change comes from the environment; docs/settings.md lists it."""

import hashlib
import os
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from designer.home import data_folder, secret_key
from designer.operations.environment import (
    days_to_keep,
    mail_server,
    public_address,
    quiet_seconds,
    single_sign_on,
    traces_have_content,
    traces_url,
)
from designer.operations.logs import logging_config
from designer.project import services

HOME = data_folder()
SECRET_KEY = secret_key(HOME)
DEBUG = os.environ.get("BRANCHLINE_DEBUG") == "1"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

# The address that people type, where a proxy stands in front.
PUBLIC_URL = public_address(os.environ.get("BRANCHLINE_PUBLIC_URL", ""))
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST, SECURE_REDIRECT_EXEMPT = True, urlsplit(PUBLIC_URL).netloc, ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Browsers share cookies between ports, so each data folder, even a copied one, names its own.
_INSTALLATION = hashlib.sha256(f"cookies:{SECRET_KEY}:{PUBLIC_URL or HOME}".encode()).hexdigest()[:8]
SESSION_COOKIE_NAME = f"branchline_session_{_INSTALLATION}"
CSRF_COOKIE_NAME = f"branchline_csrf_{_INSTALLATION}"
SESSION_COOKIE_AGE = 90 * 86_400
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
LOGIN_URL = "sign-in"
OIDC = single_sign_on(os.environ)
PASSWORDS = not (OIDC and OIDC.only)  # and with them, every link that signs someone in
if OIDC:
    AUTHENTICATION_BACKENDS = OIDC.backends
PASSWORD_RESET_TIMEOUT = 7 * 86_400
AUTH_PASSWORD_VALIDATORS: list[dict[str, Any]] = [
    {"NAME": "designer.accounts.backends.PasswordsOnValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]

DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1_000

# A wheel carries templates/ and static/ inside the package; a checkout keeps them at the top.
_PACKAGE = Path(__file__).resolve().parent.parent
ASSETS = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "django_htmx",
    "designer",
    "runs",
    "evaluations",
]

MIDDLEWARE = [
    "designer.web.transfers.StreamingMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "designer.web.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "designer.operations.logs.RequestLogMiddleware",
    "designer.operations.right_of_way.uploads_give_way",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "designer.accounts.sign_in.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "designer.web.middleware.PageMiddleware",
]

ROOT_URLCONF = "designer.project.urls"
ASGI_APPLICATION = "designer.project.asgi.application"
REDIS_URL = os.environ.get("BRANCHLINE_REDIS_URL", "")
CHANNEL_LAYERS = {"default": services.channel_layer(REDIS_URL)}

TEMPLATES = [
    {
        "BACKEND": "designer.web.templates.Templates",
        "NAME": "django",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "designer.templatetags.access",
                "designer.templatetags.components",
                "designer.templatetags.formats",
                "designer.templatetags.prose",
            ],
        },
    }
]
FORM_RENDERER = "designer.web.forms.Renderer"

DATABASES = {"default": services.database(os.environ.get("BRANCHLINE_DATABASE_URL", ""), HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES: dict[str, Any] = {
    "default": services.file_storage(os.environ.get("BRANCHLINE_STORAGE_URL", ""), HOME),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

USE_TZ = True
TIME_ZONE = "UTC"
MACHINE_ZONE = datetime.now().astimezone().tzinfo  # taken before Django puts the whole process in TIME_ZONE
USE_I18N = False

CELERY_BROKER_URL = REDIS_URL or "filesystem://localhost"
if REDIS_URL:
    CELERY_TASK_DEFAULT_QUEUE = "branchline"
    CELERY_BROKER_CONNECTION_MAX_RETRIES = None
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1  # a busy worker leaves new runs to the others
else:
    CELERY_BROKER_TRANSPORT = "designer.project.folder_queue:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(HOME / "queue"),
        "data_folder_out": str(HOME / "queue"),
        "polling_interval": 0.05,
    }
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

_MAIL = mail_server(os.environ.get("BRANCHLINE_EMAIL_URL", ""))
EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _MAIL.host, _MAIL.port, _MAIL.user, _MAIL.password
EMAIL_USE_TLS, EMAIL_USE_SSL = _MAIL.scheme == "smtp+starttls", _MAIL.scheme == "smtps"
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = (
    os.environ.get("BRANCHLINE_EMAIL_FROM") or f"Branchline <branchline@{urlsplit(PUBLIC_URL).hostname or 'localhost'}>"
)

WATCH_ROOT = os.environ.get("BRANCHLINE_WATCH_ROOT", "").strip()
WATCH_QUIET_SECONDS = quiet_seconds(os.environ.get("BRANCHLINE_WATCH_QUIET_SECONDS", "").strip())

TRACES_URL, TRACES_HAVE_CONTENT = traces_url(os.environ), traces_have_content(os.environ)

KEEP_RUNS_DAYS = days_to_keep(os.environ.get("BRANCHLINE_KEEP_RUNS_DAYS", "").strip())
LOGGING = logging_config(os.environ.get("BRANCHLINE_LOG_FORMAT", ""), os.environ.get("BRANCHLINE_LOG_LEVEL", ""))
