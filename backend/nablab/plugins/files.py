"""Loading the files that `--plugins` names, and loading them again whenever one is saved."""

import secrets
import sys
import threading
import time
from collections.abc import Sequence
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from nablab.plugins import watchdog
from nablab.plugins.errors import SOURCE, PluginError
from nablab.plugins.parts import entry_of, gathered
from nablab.plugins.plugin import Plugin
from nablab.spec.plugins import REGISTRIES

_LOOK_EVERY = 0.2  # seconds


def parts_in(path: Path) -> list[Plugin]:
    """Run a file, and return its parts without registering them."""
    try:
        source = decode_source(path.read_bytes())
        code = compile(source, path, "exec")
    except OSError as error:
        raise PluginError(f"{path} can't be read: {error.strerror}.") from None
    except SyntaxError as error:
        line = f"\n{path.name}, line {error.lineno}: {(error.text or '').strip()}"
        raise PluginError(
            f"{path.name} isn't valid Python: {error.msg}.{line if error.lineno else ''}"
        ) from None
    except ValueError:
        raise PluginError(f"{path.name} isn't Python text. Save it as UTF-8.") from None
    # A new module each time leaves the old code whole, for the runs that are using it.
    module = ModuleType(f"nablab_plugin_{path.stem}")
    vars(module).update({"__file__": str(path), SOURCE: source.split("\n")})
    sys.modules[module.__name__] = module  # dataclasses look it up there
    found: list[Plugin] = []

    def run() -> None:
        token = gathered.set(found)
        try:
            exec(code, vars(module))
        finally:
            gathered.reset(token)

    watchdog.call(path.name, module.__name__, run)
    return found


class PluginFiles:
    """Raises PluginError if they can't be loaded at first. A later fault leaves the last parts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(dict.fromkeys(path.resolve() for path in paths))
        self.error: str | None = None  # of the latest saving
        self.revision = ""
        self._plugins: list[Plugin] = []
        self._loaded = self._contents()
        watchdog.enabled.set()
        self._load()

    @property
    def parts(self) -> dict[str, str]:
        return {plugin.label: plugin.fingerprint for plugin in self._plugins}

    def watch(self) -> None:
        threading.Thread(target=self._follow, name="nablab-plugin-files", daemon=True).start()

    def _follow(self) -> None:
        before = self._loaded
        while True:
            time.sleep(_LOOK_EVERY)
            now = self._contents()
            if now == before != self._loaded:  # seen twice, as an editor may write it in pieces
                self._loaded = now
                self._reload()
                print(self.error or "Loaded the plug-ins again.", file=sys.stderr)
            before = now

    def _contents(self) -> list[bytes | None]:
        def read(path: Path) -> bytes | None:
            try:
                return path.read_bytes()
            except OSError:
                return None

        return [read(path) for path in self.paths]

    def _reload(self) -> None:
        try:
            self._load()
            self.error = None
        except PluginError as error:
            self.error = str(error)

    def _load(self) -> None:
        plugins = [plugin for path in self.paths for plugin in parts_in(path)]
        entries: dict[str, dict[str, object]] = {kind: {} for kind in REGISTRIES}
        for plugin in plugins:
            if plugin.name in entries[plugin.kind]:
                raise PluginError(
                    f"There are two of the {plugin.kind} {plugin.name!r}. Rename one."
                )
            entries[plugin.kind][plugin.name] = entry_of(plugin)
            assert plugin.fingerprint  # taken now, before its code can change a global
        for kind, registry in REGISTRIES.items():
            registry.swap([old.name for old in self._plugins if old.kind == kind], entries[kind])
        self._plugins, self.revision = plugins, secrets.token_hex(4)
