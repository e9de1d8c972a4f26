"""What is known of a codec before it is loaded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from sascf.storage.download import Remote

if TYPE_CHECKING:
    from sascf.codecs.base import Codec

LONGEST_S = 600


@dataclass(frozen=True)
class Codebooks:
    """A residual quantiser, whose first codebooks alone make a codec of a lower bitrate."""

    count: int
    kbps_each: float

    def needed_for(self, kbps: float) -> int:
        """Raises ValueError unless some number of codebooks gives that bitrate, to two decimals."""
        count = round(kbps / self.kbps_each)
        if not 1 <= count <= self.count or abs(count * self.kbps_each - kbps) > 0.0051:
            bitrates = (f"{round(each * self.kbps_each, 2):g}" for each in range(1, self.count + 1))
            raise ValueError(f"kbps must be one of {', '.join(bitrates)}")
        return count


@dataclass(frozen=True)
class Spec:
    name: str
    sample_rate: int  # 0 for a codec from outside that tells it only once it is loaded
    implementation: str  # module:class, a subclass of `Codec`
    licence: str = "no weights"
    files: tuple[Remote, ...] = ()
    options: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # allowed values, the default first
    longest_s: float = LONGEST_S
    uses_engine: bool = True  # or any other way of using a GPU
    cost: float = 0.3  # roughly, seconds of one core per second of audio: for jobs' time limits
    version: int = 1  # raise it when this codec's output changes
    codebooks: Codebooks | None = None  # if set, `kbps` is an option. Without it, all the codebooks are used

    def import_class(self) -> Callable[..., Codec]:
        module, _, name = self.implementation.partition(":")
        return getattr(import_module(module), name)

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        """Every option's value. Raises ValueError for a name or value that the codec lacks."""
        names = ["kbps"] if self.codebooks else list(self.options)
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"{self.name} has no option '{unknown[0]}'. Its options: {', '.join(names) or 'none'}")
        if self.codebooks:
            count = self.codebooks.needed_for(given["kbps"]) if given else self.codebooks.count
            return {} if count == self.codebooks.count else {"kbps": round(count * self.codebooks.kbps_each, 2)}
        for name, value in given.items():
            if value not in self.options[name]:
                raise ValueError(f"{name} must be one of {', '.join(f'{v:g}' for v in sorted(self.options[name]))}")
        return {name: float(given.get(name, allowed[0])) for name, allowed in self.options.items()}
