from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real catalogues and reference values, which are not ours to distribute."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real catalogues and reference values in ../shared")
    return SHARED
