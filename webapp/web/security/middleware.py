"""Host checks, CSRF protection, cookie settings and security headers."""

from collections.abc import Sequence
from hashlib import sha256

from flask import Flask, Response, request
from flask_login import current_user
from flask_wtf import CSRFProtect

from webapp.services.accounts.sessions import SESSION_LIFETIME
from webapp.web.security import access, authentication

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
MAX_BODY_BYTES = 32 << 20  # a view that takes files raises `request.max_content_length` in its blueprint
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def register_security(app: Flask, secret_key: str, hosts: Sequence[str], *, https: bool) -> None:
    app.config.update(
        SECRET_KEY=secret_key,
        TRUSTED_HOSTS=[*LOOPBACK_HOSTS, *hosts],
        MAX_CONTENT_LENGTH=MAX_BODY_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_BODY_BYTES,
        # Browsers share cookies between ports, so two corpora on one machine need two names.
        SESSION_COOKIE_NAME=f"naam-{sha256(secret_key.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=https,
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION_LIFETIME,
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,  # the default of one hour would expire while the editor is open
    )
    csrf = CSRFProtect(app)
    authentication.register_login_manager(app)

    @app.before_request
    def check_request() -> None:
        access.enforce_access()
        # A browser never adds a bearer token by itself, so another site cannot forge such a call.
        if request.endpoint and not (authentication.get_bearer_token() and current_user.is_authenticated):
            csrf.protect()

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        return response
