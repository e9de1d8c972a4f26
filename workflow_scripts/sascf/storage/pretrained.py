"""A transformers model, named by its folder or its Hub name. Its files are read as data, and its code is never run.

Only `load` imports torch and transformers, so a dry run can use the rest.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sascf.errors import SascfError
from sascf.storage.download import HubFile, fetch_missing, on_hub
from sascf.storage.files import read_json

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
_SAFETENSORS, _PICKLED = "model.safetensors", "pytorch_model.bin"
_WEIGHT_PATTERNS = (_SAFETENSORS, "model-*-of-*.safetensors", _PICKLED, "pytorch_model-*-of-*.bin")  # the best first
# Through these, a config could make transformers fetch code or open another kind of file.
_LOADING_KEYS = ("auto_map", "implementation", "quantization_config", "transformers_weights")
_TRAINING_ONLY = ("masked_spec_embed",)  # published wav2vec2 and HuBERT weights often lack it
_REMEDY = "Save or download the model again."


@dataclass(frozen=True)
class Pretrained:
    name: str  # for cards and messages: `owner/name[@revision]`, or the folder's own name
    folder: Path  # where its files lie, or will after `fetch`
    repository: str | None = None  # None for a folder of the user's
    revision: str | None = None

    def files(self) -> list[Path]:
        """All that shape its output. The config and the weights are listed even before they are fetched."""
        weights = self._weight_files() or [self.folder / _SAFETENSORS]
        return [self.folder / CONFIG, *self.folder.glob(PREPROCESSOR), *weights]

    def fetch(self) -> None:
        """Download what is missing. The weights come last, so a folder that has them is whole."""
        if not self.repository:
            return
        self._fetch(CONFIG)
        if self._weight_files():
            return
        self._fetch_if_published(PREPROCESSOR)
        if not (self._fetch_if_published(_SAFETENSORS) or self._fetch_if_published(_PICKLED)):
            raise SascfError(
                f"{self.name} has neither {_SAFETENSORS} nor {_PICKLED}. If its weights come in parts, download it "
                "and name its folder."
            )

    def config(self) -> dict[str, Any]:
        """`config.json`, with `model_type` and the sizes. A Hub model's is fetched if need be, without the weights."""
        if self.repository:
            self._fetch(CONFIG)
        return _read_settings(self.folder / CONFIG)

    def preprocessor(self) -> dict[str, Any]:
        """`preprocessor_config.json` after `fetch`, or nothing if the model has none."""
        return _read_settings(self.folder / PREPROCESSOR) if (self.folder / PREPROCESSOR).is_file() else {}

    def load(self, class_name: str, **changes: Any) -> Any:
        """The model as transformers' own class of that name, such as `MimiModel`: float32, on the CPU, in eval mode.

        `changes` replace values of its config, such as `num_hidden_layers=4`. Weights that the class does not use are
        ignored, but missing ones are refused, since transformers would fill them with random numbers.
        """
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if not hasattr(transformers, class_name):
            raise SascfError(f"transformers {transformers.__version__} has no {class_name}. Upgrade transformers.")
        model_class = getattr(transformers, class_name)
        self.fetch()
        settings, weights = self.config() | changes, self._read_weights()
        try:
            model, report = model_class.from_pretrained(
                None,  # given the folder, it would heed other files there
                config=model_class.config_class.from_dict(settings),
                state_dict=weights,
                dtype=torch.float32,
                ignore_mismatched_sizes=True,  # to name them below
                output_loading_info=True,
            )
        except Exception as error:  # a wrong size can fail anywhere in the model's constructor
            cause = " ".join(str(error).split())[:300]
            raise SascfError(f"{self.folder / CONFIG} gives no {class_name} ({cause}). {_REMEDY}") from error
        unfit = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
        if unfit := sorted(key for key in unfit if not key.endswith(_TRAINING_ONLY)):
            raise SascfError(
                f"The weights in {self.folder} do not fit its config: {len(unfit)} are missing or misshapen, such as "
                f"{unfit[0]}. {_REMEDY}"
            )
        return model.eval()

    def _weight_files(self) -> list[Path]:
        return next(filter(None, (sorted(self.folder.glob(pattern)) for pattern in _WEIGHT_PATTERNS)), [])

    def _read_weights(self) -> dict[str, Any]:
        import torch
        from safetensors.torch import load_file

        if not (files := self._weight_files()):
            raise SascfError(f"{self.folder} has neither {_SAFETENSORS} nor {_PICKLED}. {_REMEDY}")
        weights: dict[str, Any] = {}
        for file in files:
            try:
                weights |= torch.load(file, "cpu", weights_only=True) if file.suffix == ".bin" else load_file(file)
            except Exception as error:  # each reader has errors of its own
                raise SascfError(f"{file} is damaged, or holds more than weights. {_REMEDY}") from error
        return weights

    def _fetch(self, name: str) -> None:
        fetch_missing((on_hub(name, HubFile(str(self.repository), name, self.revision or "main")),), self.folder)

    def _fetch_if_published(self, name: str) -> bool:
        """Only the Hub's word that there is no such file counts as a no. A lost connection stays an error."""
        from huggingface_hub import try_to_load_from_cache

        try:
            self._fetch(name)
        except SascfError as error:
            cached = try_to_load_from_cache(str(self.repository), name, revision=self.revision)
            was_absent = cached is not None and not isinstance(cached, str)  # the cache remembers that too
            if was_absent or _began_as_http_404(error):
                return False
            raise
        return True


def find_pretrained(written: str, downloads: Path, *, revision: str | None = None, start: Path = Path()) -> Pretrained:
    """What a user's words name. It downloads nothing.

    Args:
        written: A folder from `save_pretrained`, or a Hub name as `owner/name`. A folder that exists wins.
        downloads: A Hub model is kept in a folder of its own under this one, as `owner--name`.
        revision: A Hub model's branch, tag or commit.
        start: Where a relative folder starts.

    Raises:
        SascfError: If it is neither.

    >>> model = find_pretrained("kyutai/mimi", Path("/data/weights"))
    >>> [str(file) for file in model.files()]
    ['/data/weights/kyutai--mimi/config.json', '/data/weights/kyutai--mimi/model.safetensors']
    """
    local = (start / (Path(written).expanduser() if written.startswith("~/") else written)).absolute()
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", written, re.ASCII) and not local.is_dir():
        name = f"{written}@{revision}" if revision else written
        return Pretrained(name, downloads.expanduser().absolute() / re.sub("[/@]", "--", name), written, revision)
    if not (local / CONFIG).is_file():
        raise SascfError(f"{local} has no {CONFIG}. Name a folder from save_pretrained, or a Hub model as owner/name.")
    if revision:
        raise SascfError(f"{local} is a folder, and only a model on the Hub has a revision. Leave that out.")
    return Pretrained(local.resolve().name, local)


def only_data(settings: dict[str, Any]) -> dict[str, Any]:
    """A model's config, at every depth without the keys that tell transformers what else to load."""
    kept = {key: value for key, value in settings.items() if not any(word in key for word in _LOADING_KEYS)}
    return {key: only_data(value) if isinstance(value, dict) else value for key, value in kept.items()}


def _began_as_http_404(error: BaseException) -> bool:
    """The Hub and its mirrors give different errors, but the same status."""
    if getattr(getattr(error, "response", None), "status_code", None) == 404:
        return True
    return error.__cause__ is not None and _began_as_http_404(error.__cause__)


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        return only_data(dict(read_json(path)))
    except (ValueError, TypeError, RecursionError) as error:
        raise SascfError(f"{path} does not hold a model's settings. {_REMEDY}") from error
