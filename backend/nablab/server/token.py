"""The secret that lets its holder use the server."""

import os
import secrets

from filelock import FileLock

from nablab.home import make_home


def access_token() -> str:
    """NABLAB_TOKEN if that is set, or else the one in the home folder, made on first use."""
    if chosen := os.environ.get("NABLAB_TOKEN", "").strip():
        return chosen
    path = make_home() / "token"
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not (token := path.read_text(encoding="utf-8").strip()):
            token = secrets.token_hex(24)
            path.write_text(token, encoding="utf-8")
    return token
