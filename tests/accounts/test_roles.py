"""Access control of every route, for each role."""

import pytest
import sqlalchemy as sa

from tests.routes import list_routes
from webapp.db.tables.base import metadata
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.domain.states import ROLES, Role
from webapp.errors import ForbiddenError
from webapp.services.accounts import accounts
from webapp.services.corpus import ingestion
from webapp.services.jobs import jobs
from webapp.services.projects import guidelines, projects, team
from webapp.services.projects.context import open_project
from webapp.web.security import authentication

# A new route with one of these access levels must be added here explicitly.
PUBLIC_ENDPOINTS = {"static", "service_api.check_health", "service_api.get_openapi_spec"}
PUBLIC_ENDPOINTS |= {"signin.show_page", "signin.sign_in_with_password", "signin.accept_invitation"}
ANY_USER_ENDPOINTS = {"projects.show_page", "signin.sign_out", "jobs_api.get_job", "jobs_api.cancel_job"}
ANNOTATOR_WRITE_ENDPOINTS = {"assist_api.get_span_details", "assist_api.propagate_entity", "models.unpin_entity"}
ANNOTATOR_WRITE_ENDPOINTS |= {"history.restore_revision", "statistics.refresh_statistics", "assist_api.undo_pin"}
# The minimum role for all of a blueprint's routes, as docs/team.md gives it.
BLUEPRINTS_BY_MINIMUM_ROLE = {
    "reviewer": ("exporting", "exchange_api", "agreement", "adjudication", "approval", "experiments"),
    "owner": ("importing", "assignment", "settings"),
}


def get_blueprint_name(route):
    return route.endpoint.partition(".")[0]


def send_request(client, route):
    with client.open(route.url, method=route.method) as response:
        response.get_data()
        return response


def read_all_tables(workspace):
    with workspace.read() as connection:
        return {table.name: connection.execute(sa.select(table)).all() for table in metadata.sorted_tables}


@pytest.fixture
def outsider(context):
    """Return the context of the owner of another project."""
    other = projects.create_project(context.workspace, context.user, "other")
    user, _ = team.add_member(other, "คนนอก", Role.OWNER)
    return open_project(context.workspace, user, "other")


def test_routes_declare_expected_access_levels(app):
    table = list_routes(app)
    assert {route.endpoint for route in table if route.access == "anyone"} == PUBLIC_ENDPOINTS
    assert {
        route.endpoint for route in table if route.access == "user" and get_blueprint_name(route) != "account"
    } == ANY_USER_ENDPOINTS
    assert [route for route in table if ("/projects/" in route.url) != (route.access in ROLES)] == []
    write_routes = [route for route in table if route.access == "annotator" and route.method != "GET"]
    assert {
        route.endpoint for route in write_routes if get_blueprint_name(route) != "annotate_api"
    } == ANNOTATOR_WRITE_ENDPOINTS
    for minimum_role, blueprint_names in BLUEPRINTS_BY_MINIMUM_ROLE.items():
        guarded = [route for route in table if get_blueprint_name(route) in blueprint_names]
        assert {get_blueprint_name(route) for route in guarded} == set(blueprint_names)
        assert [route for route in guarded if ROLES.index(route.access) < ROLES.index(minimum_role)] == []


def test_routes_reject_insufficient_roles_without_writing(
    app, add_sentences, context, add_member, outsider, make_client
):
    add_sentences(Record("มะลิไปน่าน", [Span(0, 4, "P")], "done"))
    members = {role: make_client(add_member(role + "s", role)) for role in ROLES}
    anonymous_client, outsider_client = app.test_client(), make_client(outsider)
    before = read_all_tables(context.workspace)
    for route in list_routes(app):
        if route.access == "anyone":
            continue
        response = send_request(anonymous_client, route)
        expected = (401, "") if route.url.startswith("/api/") else (302, "/sign-in")
        assert (response.status_code, (response.location or "").partition("?")[0]) == expected, route
        if route.access in ROLES:
            response = send_request(outsider_client, route)
            assert (response.status_code, "There is no project default" in response.text) == (404, True), route
        insufficient_roles = {"user": (), "installation": ROLES} | {
            role: ROLES[:index] for index, role in enumerate(ROLES)
        }
        for role in insufficient_roles[route.access]:
            assert send_request(members[role], route).status_code == 403, (route, role)
    assert read_all_tables(context.workspace) == before


def test_routes_accept_minimum_role_and_handle_empty_requests(app, context, add_member, make_client):
    members = {role: make_client(add_member(role + "s", role)) for role in ROLES}
    members |= {"user": members["annotator"], "anyone": members["annotator"], "installation": make_client(context)}
    responses = {route: send_request(members[route.access], route) for route in list_routes(app, number=99)}
    assert {
        route: response.status_code for route, response in responses.items() if response.status_code in (403, 500)
    } == {}
    assert [route.endpoint for route, response in responses.items() if response.status_code == 401] == [
        "signin.sign_in_with_password"
    ]


def test_write_routes_require_csrf_token(app, context):
    browser = app.test_client()
    browser.get(f"/sign-in?key={authentication.create_sign_in_key(app, context.user)}")
    assert browser.get("/").status_code == 200
    for route in list_routes(app):
        if route.method != "GET":
            response = send_request(browser, route)
            assert (response.status_code, "This page is out of date" in response.text) == (400, True), route


def test_ids_from_another_project_leak_no_text(app, add_sentences, context, outsider, make_client):
    (secret,) = add_sentences(Record("s3cret มะลิ", [Span(7, 11, "P")], "done", document="s3cret"))
    ingestion.store_records(outsider, [Record("ฝนตก")])
    job = jobs.run_job(context, "test", lambda *_: {"text": "s3cret"}, {})
    client, arguments = make_client(outsider), f"sentence={secret}&sentence_id={secret}&document=1&document_id=1&run=1"
    assert (secret, job, "s3cret" in make_client(context).get("/api/jobs/1").text) == (1, {"text": "s3cret"}, True)
    for route in list_routes(app, "other"):
        if route.method == "GET":
            assert b"s3cret" not in client.get(f"{route.url}?{arguments}").data, route


@pytest.mark.parametrize("credential", ["token", "cookie"])
def test_role_change_applies_to_next_request(app, context, add_member, make_client, credential):
    reviewer = add_member("ดาว", Role.REVIEWER)
    client, statuses = make_client(reviewer) if credential == "token" else app.test_client(), []
    if credential == "cookie":
        client.get(f"/sign-in?key={authentication.create_sign_in_key(app, reviewer.user)}")
    for change in (
        lambda *_: None,
        lambda *arguments: team.change_role(*arguments, Role.ANNOTATOR),
        team.remove_member,
    ):
        change(context, reviewer.user.id)
        statuses.append(client.get("/projects/default/agreement").status_code)
    team.close_account(context.workspace, accounts.get_user_by_name(context.workspace, "ดาว"))
    assert [*statuses, client.get("/api/projects/default/search?q=a").status_code] == [200, 403, 404, 401]


def test_authentication_and_project_lookup_are_one_statement(context, add_member, make_client):
    client, statements = make_client(add_member("ฝน")), []
    sa.event.listen(
        context.workspace.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    assert (client.get("/projects/default/settings").status_code, len(statements)) == (403, 1)


def test_owner_services_reject_reviewer_without_writing(context, add_member):
    reviewer, user_id = add_member("ดาว", Role.REVIEWER), add_member("ฝน").user.id
    projects.add_entity_type(context, "DATE")
    expected = read_all_tables(context.workspace)
    for service, *arguments in (
        (team.add_member, "บัว", Role.ANNOTATOR),
        (team.change_role, user_id, Role.OWNER),
        (team.remove_member, user_id),
        (team.reissue_invitation, user_id),
        (projects.add_entity_type, "MONEY"),
        (projects.remove_entity_type, "DATE"),
        (guidelines.save_guidelines, "# ใหม่", "", 0),
    ):
        with pytest.raises(ForbiddenError, match="Only an owner"):
            service(reviewer, *arguments)
    assert read_all_tables(context.workspace) == expected


def test_create_project_rejects_project_owner(outsider):
    with pytest.raises(ForbiddenError, match="owner of this installation"):
        projects.create_project(outsider.workspace, outsider.user, "third")


def test_invitation_form_rejects_unknown_role(context, client):
    response = client.post("/projects/default/people", data={"name": "ฝน", "role": "admin"}, follow_redirects=True)
    assert "The field role cannot be" in response.text
    assert accounts.find_user_by_name(context.workspace, "ฝน") is None
