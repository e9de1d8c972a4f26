"""A Python codec in a process of its own, so that its crash or hang cannot take the caller with it.

`Worker` is the caller's end, and `serve` runs in the other process. Each request gets one reply: a result or a `Fault`.
"""

import faulthandler
import importlib.util
import inspect
import json
import os
import pkgutil
import random
import signal
import subprocess
import sys
import traceback
import weakref
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from sascf.audio.signal import Audio
from sascf.codecs.outside.processes import Fault, describe_exit, kill_with_children, timed_out
from sascf.errors import SascfError

_START = (
    f"import json, sys; sys.path[:] = json.loads(sys.argv[1]); import {__name__} as w; w.serve(int(sys.argv.pop()))"
)
_EXIT_S = 2  # for the codec's own tidying up


@dataclass(frozen=True)
class Request:
    """A function of the audio, or a class whose instances are. Either gets the `arguments` as keywords."""

    source: str  # a file's path, or a module's name
    name: str
    arguments: dict[str, Any]
    device: str
    folder: Path  # to run in
    searched_first: Path | None = None  # for imports


class Worker:
    def __init__(self, request: Request, timeout_s: float) -> None:
        self._request, self._loading_s = request, timeout_s
        self._start()

    def run(self, clip: Audio, timeout_s: float) -> Audio:
        if self._process.poll() is not None:  # an earlier clip ended it
            self._start()
        return self._ask(clip, timeout_s)

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            search_path = json.dumps([str(Path(entry).absolute()) for entry in sys.path])
            words = [sys.executable, "-P", "-c", _START, search_path, str(theirs.fileno())]
            self._process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[theirs.fileno()])
        weakref.finalize(self, _end, self._process, self._connection)
        self.sample_rate, self.device = self._ask(self._request, self._loading_s)

    def _ask(self, request: Request | Audio, timeout_s: float) -> Any:
        try:
            self._connection.send(request)
            if not self._connection.poll(timeout_s):
                raise timed_out(timeout_s)
            reply = self._connection.recv()
        except EOFError, OSError:
            _end(self._process, self._connection)
            raise Fault(f"{describe_exit(self._process.returncode)}. Try its code by hand.") from None
        except BaseException:  # or its late reply would be taken for the next clip's
            kill_with_children(self._process)
            raise
        if isinstance(reply, Fault):
            raise reply
        return reply


def _end(process: subprocess.Popen[bytes], connection: Connection) -> None:
    connection.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_EXIT_S)
    kill_with_children(process)


def serve(descriptor: int) -> None:
    del sys.argv[1:]  # research code often parses them as it is imported
    os.set_inheritable(descriptor, False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the caller reports an interruption
    faulthandler.enable()
    codec = _Loaded()
    with suppress(EOFError, ConnectionError), Connection(descriptor) as caller:
        caller.send(codec.reply(codec.load, caller.recv()))
        while True:
            caller.send(codec.reply(codec.run, caller.recv()))


class _Loaded:
    """The codec, in its own process."""

    def reply(self, action: Callable[[Any], object], request: object) -> object:
        try:
            return action(request)
        except Fault as fault:
            return fault
        except SascfError as error:
            return Fault(f"cannot run: {error}")
        except (Exception, SystemExit) as error:
            return Fault(_describe(error))
        finally:
            sys.stdout.flush()

    def load(self, request: Request) -> tuple[int, str]:
        """Returns the sample rate that it states, or 0, and its device."""
        os.chdir(request.folder)
        if request.searched_first:
            sys.path.insert(0, str(request.searched_first))
        target, arguments = _imported(request.source, request.name), dict(request.arguments)
        with suppress(ValueError):  # compiled functions have no signature
            signature = inspect.signature(target)
            if "device" in signature.parameters:
                arguments["device"] = _settled(request.device)
            try:
                signature.bind(*([] if inspect.isclass(target) else ["audio"]), **arguments)
            except TypeError as error:
                keywords = ", ".join(arguments) or "none"
                raise Fault(
                    f"cannot be called ({error}). {request.name} must take the audio, and its options as keywords "
                    f"(here: {keywords})."
                ) from None
        _seed(0)
        codec = target(**arguments) if inspect.isclass(target) else target
        self._function: Any = codec if inspect.isclass(target) else partial(target, **arguments)
        return int(getattr(codec, "sample_rate", 0)), arguments.get("device", "cpu").partition(":")[0]

    def run(self, clip: Audio) -> Audio:
        _seed(zlib.crc32(clip.tobytes()))
        output = self._function(clip)
        if hasattr(output, "detach"):  # a tensor
            output = output.detach().cpu()
            output = (output.float() if output.is_floating_point() else output).numpy()
        if output is None or isinstance(output, tuple | dict):
            raise Fault(f"returned {type(output).__name__}. Return the audio alone, as an array of floats.")
        samples = np.atleast_1d(np.squeeze(output))
        if samples.dtype.kind != "f" or (samples.ndim != 1 and samples.size):
            raise Fault(
                f"returned {samples.dtype} with shape {np.shape(output)}. Return mono floats with full scale at 1."
            )
        return np.array(samples, np.float32).ravel()


def _imported(source: str, name: str) -> Any:
    if source.endswith(".py"):
        # A file may be called code.py or codecs.py, like a module that is loaded already.
        stem = Path(source).stem
        spec = importlib.util.spec_from_file_location(f"{stem}_codec" if stem in sys.modules else stem, source)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = pkgutil.resolve_name(f"{source}:")
    with suppress(AttributeError):
        if callable(target := attrgetter(name)(module)):
            return target
    raise Fault(f"names {name}, but {source} has no such function. Correct the name.")


def _settled(device: str) -> str:
    if device == "cpu":
        return device
    from sascf.engine.devices import choose_device

    return str(choose_device(device))


def _seed(seed: int) -> None:
    """A codec that draws noise then gives a clip the same fake, whichever clips came before it."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _describe(error: BaseException) -> str:
    """It points at the deepest line in the codec's own file, which is the first that this module called."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if frame.filename != __file__ and not _is_importing(frame.filename)]
    own = [frame for frame in outside if frame.filename == outside[0].filename]
    place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
    what = f"called sys.exit({error.code!r})" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
    detail = "" if isinstance(error, SystemExit) else f" ({' '.join(str(error).split())[:500]})"
    return f"{what}{detail}{place}. Correct its code or its files."


def _is_importing(filename: str) -> bool:
    return filename in (pkgutil.__file__, importlib.__file__) or filename.startswith("<frozen")
