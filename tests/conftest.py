from functools import cache
from pathlib import Path

import pytest

import dsph_explorer as de
from dsph_explorer.models.anisotropy import ANISOTROPIES
from dsph_explorer.models.gravity import GRAVITIES
from dsph_explorer.models.tracers import TRACERS

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real catalogues and reference values, which are not ours to distribute."""
    if not (SHARED / "data").is_dir():
        if SHARED.exists():
            pytest.fail("../shared is there, but its data folder is not")
        pytest.skip("needs the real catalogues and reference values in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def real(shared):
    """Reads a real catalogue by its galaxy's key."""
    return cache(lambda key: de.read_catalog(shared / f"data/catalogues/{key}.csv", galaxy=key))


@pytest.fixture(autouse=True, scope="session")
def _empty_download_cache(tmp_path_factory):
    """Tests neither see nor touch the catalogues that the user has fetched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DSPH_EXPLORER_CACHE", str(tmp_path_factory.mktemp("downloads")))
        yield


@pytest.fixture(autouse=True)
def _only_the_built_in_models():
    """A model that one test defines is not in the next one's menus."""
    registries = [(registry, dict(registry)) for registry in (GRAVITIES, TRACERS, ANISOTROPIES)]
    yield
    for registry, built_in in registries:
        registry.clear()
        registry.update(built_in)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where ../shared is there, a test that needs it has no reason to skip."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and SHARED.exists() and "shared" in item.fixturenames:
        report.outcome, report.longrepr = "failed", f"Skipped although ../shared is there: {report.longrepr[-1]}"
    return report
