"""Rate limits on password attempts."""

from collections.abc import Callable

from flask import current_app, request
from werkzeug.exceptions import TooManyRequests

from webapp.domain.resource_names import MAX_RESOURCE_NAME_LENGTH

# One address gets fewer attempts than the account does, so that guesses from it do not lock the user out.
ACCOUNT_AND_ADDRESS_LIMIT, ACCOUNT_LIMIT, ADDRESS_FAILURE_LIMIT = "5/minute", "30/minute", "60/minute"


def run_rate_limited[T](name: str, check: Callable[[], T]) -> T:
    """Call `check` for the account `name`, or raise TooManyRequests. A truthy result resets the attempt count."""
    from limits import parse
    from limits.storage import MemoryStorage
    from limits.strategies import MovingWindowRateLimiter

    limiter = current_app.extensions.setdefault("rate_limiter", MovingWindowRateLimiter(MemoryStorage()))
    address, account = request.remote_addr or "", name.strip()[: MAX_RESOURCE_NAME_LENGTH + 1].casefold()
    failure_limit = (parse(ADDRESS_FAILURE_LIMIT), "address", address)
    attempt_limits = [
        (parse(ACCOUNT_AND_ADDRESS_LIMIT), "pair", address, account),
        (parse(ACCOUNT_LIMIT), "account", account),
    ]
    # Attempts are counted before the check, so that concurrent requests cannot exceed the limit.
    if not (limiter.test(*failure_limit) and all(limiter.hit(*limit) for limit in attempt_limits)):
        raise TooManyRequests()
    if result := check():
        limiter.clear(*attempt_limits[0])
    else:
        limiter.hit(*failure_limit)
    return result
