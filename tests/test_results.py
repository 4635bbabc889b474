import pytest

from jaxsod import config_io
from jaxsod.runs.folder import RunFolder
from results import tables


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_docs_show_the_committed_results(page):
    assert "<!-- table: " in page.read_text()
    assert page.read_text() == tables.filled(page), "run `python -m results.tables`"


@pytest.mark.parametrize("name", ["aanet_short", "sdcnet_short"])
def test_the_published_runs_used_todays_configs(name):
    ran = RunFolder(tables.FOLDER / name).config()
    assert config_io.differences(ran, config_io.load_config(name)) == []
