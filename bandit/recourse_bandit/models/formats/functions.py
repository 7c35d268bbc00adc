"""A scoring function in a Python file of the owner's. Loading it runs that file."""

import sys
from concurrent.futures import Future
from hashlib import sha256
from pathlib import Path
from threading import Thread
from types import ModuleType
from typing import Any

from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_bandit.models.formats.faults import cause_of


class FileFunction:
    """Calls the function, and gives up waiting after `timeout` seconds, if there is one.

    `copy` is an earlier text of the file, which runs as if it lay at `path`.
    """

    def __init__(
        self, path: Path, name: str, timeout: float | None, copy: Path | None = None
    ) -> None:
        self._path, self._name, self._timeout = path.resolve(), name, timeout
        self._code = copy or self._path
        names = vars(_run(self._path, self._code))
        if not callable(names.get(name)):
            own = [
                key
                for key, value in names.items()
                if callable(value) and getattr(value, "__module__", None) == names["__name__"]
            ]
            way_out = suggest(name, own) if own else "It defines none."
            raise InvalidInputError(f"{path} has no function {quote(name)}. {way_out}")
        self._function = names[name]

    def __call__(self, *frames: Any) -> Any:
        answer: Future[Any] = Future()
        # A pool's threads would keep the process alive behind a call that never returns.
        Thread(target=self._work, args=(frames, answer), daemon=True).start()
        try:
            return answer.result(self._timeout)
        except TimeoutError:
            if answer.done():
                raise
            raise TimeoutError(f"{self._name} gave no answer in {self._timeout:g} s") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path, self._name, self._timeout, self._code)

    def _work(self, frames: tuple[Any, ...], answer: Future[Any]) -> None:
        try:
            answer.set_result(self._function(*frames))
        except Exception as error:
            answer.set_exception(error)
        except SystemExit:
            answer.set_exception(RuntimeError(f"{self._name} tried to end the process"))


def _run(path: Path, code: Path) -> ModuleType:
    """Run the file afresh. An import could reuse an earlier version's module or bytecode."""
    module = ModuleType(f"_recourse_model_{sha256(bytes(code)).hexdigest()[:8]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it; last, so as to hide none
    try:
        exec(compile(code.read_bytes(), code, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InvalidInputError(f"{path} failed when it was run ({cause_of(error)}).") from error
    return module
