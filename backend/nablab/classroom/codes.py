"""Codes that people type, tokens that programs send, and the hashes that are kept of both."""

import hashlib
import secrets

_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that look alike from the back of a room


def new_join_code() -> str:
    return _code(groups=2)


def new_return_code() -> str:
    return _code(groups=3)


def new_token() -> str:
    return secrets.token_hex(24)


def code_hash(code: str) -> str:
    """Case, spaces and dashes don't matter."""
    return token_hash("".join(filter(str.isalnum, code)).upper())


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _code(groups: int) -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(groups))
