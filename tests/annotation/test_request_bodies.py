"""An unknown key in a JSON request body is an error."""

import pytest


def iter_object_schemas(schema, components):
    """Yield the name and the definition of each component that `schema` refers to, recursively."""
    if isinstance(schema, dict) and "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if "properties" in components[name]:
            yield name, components[name]
        yield from iter_object_schemas(components[name], components)
    elif isinstance(schema, dict | list):
        for value in schema.values() if isinstance(schema, dict) else schema:
            yield from iter_object_schemas(value, components)


def test_every_request_body_forbids_unknown_keys(client):
    spec = client.get("/openapi.json").json
    bodies = [operation.get("requestBody") for path in spec["paths"].values() for operation in path.values()]
    schemas = dict(iter_object_schemas(bodies, spec["components"]["schemas"]))
    assert "SaveRequest" in schemas
    assert [name for name, schema in schemas.items() if schema.get("additionalProperties") is not False] == []


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ({"text": "ฝนตก"}, "text"),
        ({"suggestions": []}, "suggestions"),
        ({"spans": [{"start": 0, "end": 4, "type": "P", "label": "P"}]}, "label"),
    ],
)
def test_save_names_unknown_key_and_stores_nothing(client, add_sentences, body, key):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    path = f"/api/projects/default/sentences/{sentence_id}"
    response = client.put(path, json={"version": 0} | body)
    assert (response.status_code, key in response.json["message"], client.get(path).json["version"]) == (422, True, 0)


def test_save_accepts_suggestions_as_spans(client, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    path, span = f"/api/projects/default/sentences/{sentence_id}", {"start": 0, "end": 4, "type": "P"}
    client.put(path, json={"version": 0, "spans": [span | {"confidence": 0.5}]})
    assert client.get(path).json["spans"] == [span]
