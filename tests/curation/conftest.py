import pytest

from tests.sample_site import write_site
from webapp.formats.common.read_context import ReadOptions
from webapp.services.import_export import imports


@pytest.fixture
def site_context(context, tmp_path):
    options = ReadOptions(fields=["section=name-start", "date=date"])
    imports.import_paths(context, [write_site(tmp_path / "site")], options)
    return context
