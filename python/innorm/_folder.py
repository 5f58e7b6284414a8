"""A plugin imports the modules beside it, as a script does. Two checkouts of one project have
modules of the same names, so only one folder's are in sys.modules at a time."""

import functools
import os
import sys
from types import ModuleType


class Folder:
    current: "Folder | None" = None

    def __init__(self, path: str) -> None:
        self.path = path
        self.modules: dict[str, ModuleType] = {}
        self.seen = 0  # the size of sys.modules when it was last searched

    def _owns(self, name: str, module: ModuleType) -> bool:
        """Not those of an environment that lies within it."""
        top = name.partition(".")[0]
        found = getattr(module, "__dict__", {})
        place = found.get("__file__") or next(iter(found.get("__path__") or ()), "")
        stem = os.path.join(self.path, top)
        return top != "innorm" and f"{place}/".startswith((f"{stem}.", f"{stem}/"))

    def _leave(self) -> None:
        if len(sys.modules) != self.seen:
            loaded = list(sys.modules.items())
            self.modules = {name: module for name, module in loaded if self._owns(name, module)}
            self.seen = len(loaded)
        for name in self.modules:
            sys.modules.pop(name, None)
        if self.path in sys.path:
            sys.path.remove(self.path)

    def enter(self) -> None:
        if Folder.current is self:
            return
        if Folder.current:
            Folder.current._leave()
        Folder.current = self
        sys.modules.update(self.modules)
        sys.path.insert(0, self.path)


@functools.cache
def folder_at(path: str) -> Folder:
    return Folder(path)
