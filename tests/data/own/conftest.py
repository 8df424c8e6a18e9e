import pytest

from nablab.data import CATALOGUE
from nablab.data.uploads.intake import take_in


@pytest.fixture
def upload(home):
    """Takes in text or bytes, and gives the catalogue's entry."""

    def upload(content, filename="table.csv", choices=None):
        content = content.encode() if isinstance(content, str) else content
        return CATALOGUE[take_in(content, filename, choices)]

    return upload
