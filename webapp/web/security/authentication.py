"""Authentication by session cookie, by bearer token, or by the sign-in link that `naam serve` prints."""

from flask import Flask, Request, request, session
from flask_login import LoginManager, UserMixin, current_user, login_user
from itsdangerous import BadData, URLSafeTimedSerializer

from webapp.domain.users import User
from webapp.services.accounts import accounts, sessions
from webapp.services.projects.authentication import Principal, authenticate_session, authenticate_token
from webapp.web.security.access import get_workspace

SIGN_IN_LINK_MAX_AGE_SECONDS = 24 * 60 * 60


class AuthenticatedUser(UserMixin):  # type: ignore[misc]
    """Flask-Login's `current_user`. It lasts for one request, so a changed role applies to the next."""

    def __init__(self, principal: Principal, session_token: str | None = None) -> None:
        self.account, self.context = principal
        self.name, self.is_owner = self.account.name, self.account.is_owner
        self.session_token = session_token  # None for a bearer token

    def get_id(self) -> str | None:
        return self.session_token


def _get_requested_project_name() -> str | None:
    return (request.view_args or {}).get("project")


def _load_user_from_session(session_token: str) -> AuthenticatedUser | None:
    principal = authenticate_session(get_workspace(), session_token, _get_requested_project_name())
    return AuthenticatedUser(principal, session_token) if principal else None


def _load_user_from_token(_request: Request) -> AuthenticatedUser | None:
    token = get_bearer_token()
    principal = authenticate_token(get_workspace(), token, _get_requested_project_name()) if token else None
    return AuthenticatedUser(principal) if principal else None


def get_bearer_token() -> str | None:
    authorization = request.authorization
    return authorization.token if authorization and authorization.type == "bearer" else None


def register_login_manager(app: Flask) -> None:
    manager = LoginManager(app)
    manager.session_protection = None  # it would sign a laptop out whenever its IP address changed
    manager.user_loader(_load_user_from_session)
    manager.request_loader(_load_user_from_token)


def sign_in(user: User) -> None:
    session_token = sessions.create_session(get_workspace(), user)
    end_session()
    session.permanent = True
    login_user(AuthenticatedUser(Principal(user, None), session_token))


def end_session() -> None:
    """End this browser's session, on the server and in its cookie. The user's other sessions are kept."""
    if session_token := current_user.get_id():
        sessions.delete_session(get_workspace(), session_token)
    session.clear()


def _make_link_serializer(app: Flask) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(app.config["SECRET_KEY"], salt="sign-in link")


def create_sign_in_key(app: Flask, user: User) -> str:
    return _make_link_serializer(app).dumps(f"{user.id}:{user.session_key}")


def verify_sign_in_key(app: Flask, key: str) -> User | None:
    try:
        payload = _make_link_serializer(app).loads(key, max_age=SIGN_IN_LINK_MAX_AGE_SECONDS)
    except BadData:
        return None
    user_id, _, session_key = payload.partition(":")
    user = accounts.find_user_by_id(get_workspace(), int(user_id))
    return user if user and user.session_key == session_key else None
