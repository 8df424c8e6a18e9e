"""Students' names, which they type themselves."""

import unicodedata


def tidy_name(name: str) -> str:
    """On one line. Raises ValueError if it holds what could disturb the text round it."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    # Persian and Indic names need the two joiners.
    hidden = (c for c in name if c not in "\u200c\u200d")
    if any(unicodedata.category(c) in ("Cc", "Cf", "Cs") for c in hidden):
        raise ValueError("a name can't hold control characters")
    if not likeness(name):
        raise ValueError("a name can't be blank")
    return name


def likeness(name: str) -> str:
    """The same for names that differ only in case, spaces or invisible characters."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in folded if c.isprintable() and c != " ")
