import os

from django.conf import settings

from designer.outside.mail import Mailer


def mailer() -> Mailer:
    """The mail server that tells people about their runs, and the domains to which agents may send through it."""
    domains = [each.strip().lstrip("@").lower() for each in os.environ.get("BRANCHLINE_EMAIL_DOMAINS", "").split(",")]
    return Mailer(
        host=settings.EMAIL_HOST,
        port=settings.EMAIL_PORT,
        starttls=settings.EMAIL_USE_TLS,
        tls=settings.EMAIL_USE_SSL,
        user=settings.EMAIL_HOST_USER,
        password=settings.EMAIL_HOST_PASSWORD,
        sender=settings.DEFAULT_FROM_EMAIL,
        domains=list(filter(None, domains)),
    )
