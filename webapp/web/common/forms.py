"""Form validation, and error messages on pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_origin

from flask import flash, request
from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticUseDefault

from webapp.domain.limits import MAX_ID
from webapp.errors import ConflictError, InvalidError
from webapp.web.common.error_handlers import translate_error


def _use_default_on_error(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


# For a field of a query string: a stale or truncated link then opens the page with the field's default.
DEFAULT_ON_ERROR = WrapValidator(_use_default_on_error)
Id = Annotated[int, Field(ge=0, le=MAX_ID)]
OptionalId = Annotated[Id | None, DEFAULT_ON_ERROR]
PageNumber = Annotated[int, Field(ge=1, le=MAX_ID), DEFAULT_ON_ERROR]


def parse_form[M: BaseModel](model: type[M]) -> M:
    """Validate the request's form and query string against `model`. A `list` field takes every value of its key."""
    values = {
        key: request.values.getlist(key) if get_origin(field.annotation) is list else request.values[key]
        for name, field in model.model_fields.items()
        if (key := field.alias or name) in request.values
    }
    try:
        return model.model_validate(values)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise InvalidError(
            "The field %(field)s cannot be %(value)r.", field=key, value=request.values.get(key, "")[:100]
        ) from error


@contextmanager
def flash_errors() -> Iterator[None]:
    """Flash an InvalidError or ConflictError for the next page, and suppress it."""
    try:
        yield
    except (InvalidError, ConflictError) as error:
        flash(translate_error(error), "error")
