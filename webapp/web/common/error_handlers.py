"""Error responses: a page, or JSON with a `message` for the API."""

from typing import Any
from urllib.parse import quote

from apiflask import APIFlask, HTTPError
from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, SecurityError

from webapp import errors
from webapp.errors import N_, NaamError

_STATUS_BY_ERROR = {
    errors.TooLargeError: 413,
    errors.NotFoundError: 404,
    errors.ForbiddenError: 403,
    errors.ConflictError: 409,
    errors.StorageError: 507,
}
_MESSAGE_BY_STATUS = {
    401: N_("Sign in first, or send a valid token."),
    404: N_("There is nothing at this address."),
    413: N_("That is larger than Naam accepts in one request."),
    429: N_("Too many tries. Wait a minute, then try again."),
    500: N_("Something went wrong in Naam. Saved work is safe, and the server's log has the details."),
}


def translate_error(error: NaamError) -> str:
    causes = {name: translate_error(value) for name, value in error.values.items() if isinstance(value, NaamError)}
    return str(_(error.message, **error.values | causes))


def register_error_handlers(app: APIFlask) -> None:
    app.register_error_handler(NaamError, _handle_naam_error)
    app.register_error_handler(HTTPException, _handle_http_error)
    app.register_error_handler(HTTPError, _handle_validation_error)


def _make_error_response(status: int, message: str, **extra_fields: Any) -> ResponseReturnValue:
    if request.path.startswith("/api/"):
        return {"message": message, **extra_fields}, status
    if status == 401:
        query = request.query_string.decode(errors="replace")
        # A form's action cannot be opened with GET after sign-in.
        path = request.script_root + quote(request.path) + (query and f"?{query}") if request.method == "GET" else None
        return redirect(url_for("signin.show_page", next=None if path == "/" else path))
    title = _("Not found") if status == 404 else _("That did not work")
    return render_template("common/error.html", title=title, message=message), status


def _handle_naam_error(error: NaamError) -> ResponseReturnValue:
    statuses = (status for error_class, status in _STATUS_BY_ERROR.items() if isinstance(error, error_class))
    extra_fields = {}
    if isinstance(error, errors.RetiredSentenceError):
        extra_fields["successors"] = [{"id": sentence_id, "offset": offset} for sentence_id, offset in error.successors]
    return _make_error_response(next(statuses, 422), translate_error(error), **extra_fields)


def _handle_http_error(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, SecurityError):
        return (
            "Naam does not answer to this host name. See --public-url in `naam serve --help`.\n",
            400,
            {"Content-Type": "text/plain"},
        )
    if isinstance(error, CSRFError):
        return _make_error_response(400, _("This page is out of date. Reload it and try again."))
    status = error.code or 500
    return _make_error_response(
        status, _(_MESSAGE_BY_STATUS[status]) if status in _MESSAGE_BY_STATUS else str(error.description)
    )


def _handle_validation_error(error: HTTPError) -> ResponseReturnValue:
    locations = error.detail.values() if isinstance(error.detail, dict) else []
    causes = [f"{field}: {'; '.join(messages)}" for location in locations for field, messages in location.items()]
    return _make_error_response(error.status_code, ". ".join(causes[:5]) or str(error.message), detail=error.detail)
