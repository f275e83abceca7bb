"""Translation into the language of `?lang=`, else of its cookie, else of `Accept-Language`."""

from functools import cache
from io import BytesIO

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import NullTranslations, Translations
from flask import Flask, Response, request
from flask_babel import Babel, Domain, get_locale

from webapp.resources import CATALOGUES

LANGUAGES = ("en", "th")
_LANGUAGE_COOKIE = "naam-language"


@cache
def _load_catalog(language: str) -> Catalog:
    if language == "en":
        return Catalog("en")
    with (CATALOGUES / f"{language}.po").open("rb") as file:
        return read_po(file, language)


@cache
def _compile_translations(language: str) -> NullTranslations:
    """Compile the catalog at run time, so that correcting a translation needs no build step."""
    write_mo(compiled := BytesIO(), _load_catalog(language))
    compiled.seek(0)
    return Translations(compiled)


class _Domain(Domain):
    def get_translations(self) -> NullTranslations:
        return _compile_translations(str(get_locale()))


@cache
def _get_script_messages(language: str) -> dict[str, str]:
    script_messages = (
        message for message in _load_catalog(language) if any(path.endswith(".js") for path, _ in message.locations)
    )
    return {str(message.id): str(message.string) for message in script_messages if message.string}


def _select_locale() -> str | None:
    requested = (request.args.get("lang"), request.cookies.get(_LANGUAGE_COOKIE))
    return next(
        (language for language in requested if language in LANGUAGES), None
    ) or request.accept_languages.best_match(LANGUAGES)


def register_i18n(app: Flask) -> None:
    """Call before any other `before_request` hook is registered, so that their errors are translated."""
    Babel(app, locale_selector=_select_locale)
    app.before_request(_Domain().as_default)
    app.jinja_env.globals.update(
        get_locale=get_locale, get_script_translations=lambda: _get_script_messages(str(get_locale()))
    )

    @app.after_request
    def set_language_cookie(response: Response) -> Response:
        if (language := request.args.get("lang", "")) in LANGUAGES:
            response.set_cookie(_LANGUAGE_COOKIE, language, max_age=365 * 24 * 60 * 60, samesite="Lax", httponly=True)
        return response
