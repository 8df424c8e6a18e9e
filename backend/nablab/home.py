"""The folder that holds a user's runs, downloads and token."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """Where it is. It may not exist yet."""
    chosen = os.environ.get("NABLAB_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("nablab", appauthor=False)


def make_home() -> Path:
    """The folder, made if need be, in which case only its owner may look inside."""
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
