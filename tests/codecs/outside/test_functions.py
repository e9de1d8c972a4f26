"""`python` entries and entry points. Each codec runs in a process of its own."""

import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import sascf
from sascf import SascfError
from sascf.storage import entry_points
from tests.signals import snr_db, voice

RATE = 16000
SOURCE = voice(0.5, RATE)
MOODY = """\
import ctypes, os, subprocess, sys, time
import numpy as np

def hang():
    open("child", "w").write(str(subprocess.Popen(["sleep", "60"]).pid))
    time.sleep(60)

def roundtrip(audio):
    print("chatter on stdout must not disturb the replies")
    return eval(open("expression").read())
"""


@pytest.fixture
def moody(load):
    """`moody(expression)` resynthesizes with a function that returns that."""
    Path("mine.py").write_text(MOODY)
    codec = load(python="mine.py:roundtrip", delay_ms=0, timeout_s=2)

    def resynthesize(expression):
        Path("expression").write_text(expression)
        return codec.resynthesize(SOURCE, RATE)

    return resynthesize


def test_what_a_function_may_return(moody):
    for expression in ("audio", "audio.astype('float64')", "audio[None, None]", "audio[:, None]", "audio.tolist()"):
        assert np.array_equal(moody(expression), SOURCE)
    refusals = {
        "None": "returned NoneType. Return the audio alone",
        "(audio, 16000)": "returned tuple. Return the audio alone",
        "(audio * 32767).astype('int16')": "returned int16 .* Return mono floats",
        "np.stack([audio, audio])": r"returned float32 with shape \(2, \d+\)",
        "[]": "returned empty audio",
        "audio * np.nan": "returned NaN",
        "{}['model']": r"raised KeyError \('model'\) at .*mine.py, line 10",
        "sys.exit(2)": r"called sys.exit\(2\)",
    }
    for expression, message in refusals.items():
        with pytest.raises(SascfError, match=f"Codec MINE {message}"):
            moody(expression)


@pytest.mark.parametrize(
    ("expression", "message"),
    [("ctypes.string_at(0)", r"crashed \(Segmentation fault"), ("os._exit(3)", "exited with status 3")],
)
def test_a_crash_costs_only_its_clip(moody, expression, message):
    with pytest.raises(SascfError, match=f"Codec MINE {message}"):
        moody(expression)
    assert np.array_equal(moody("audio"), SOURCE)


def test_a_hang_is_stopped_with_what_it_started(moody):
    with pytest.raises(SascfError, match=r"Codec MINE did not answer within 2 s.*raise its timeout_s"):
        moody("hang()")
    assert has_ended(int(Path("child").read_text())) and np.array_equal(moody("audio"), SOURCE)


def has_ended(pid):
    try:
        process = psutil.Process(pid)
        return not psutil.wait_procs([process], timeout=0.5)[1] or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_clips_noise_does_not_depend_on_earlier_clips(moody):
    noisy = "audio + 0.01 * np.random.randn(len(audio))"
    first = moody(noisy)
    assert np.array_equal(moody(noisy), first) and not np.array_equal(first, SOURCE)


def test_a_class_is_made_once_with_its_options_and_device(load):
    Path("codecs.py").write_text(  # named like a module that is loaded already
        "class Gain:\n"
        "    def __init__(self, kbps, sign, device):\n"
        "        open('made', 'a').write(device)\n"
        "        self.gain = sign * kbps / 10\n"
        "    def __call__(self, audio):\n"
        "        return audio * self.gain\n"
    )
    codec = load("MINE@5", options={"sign": -1}, python="codecs.py:Gain")
    assert snr_db(-0.5 * SOURCE, codec.resynthesize(SOURCE, RATE)) > 100 and Path("made").read_text() == "cpu"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent_package", r"raised ModuleNotFoundError \(No module named 'absent_package'\) at .*mine.py"),
        ("def f(:", "raised SyntaxError"),
        ("f = 3", "names f, but .*mine.py has no such function"),
        ("def f(audio, rate): ...", "cannot be called .*'rate'"),
        ("def f(audio): ...\nf.sample_rate = 8000", "runs at 8000 Hz, but its entry says 16000"),
    ],
)
def test_code_that_cannot_be_loaded_is_named(load, code, message):
    Path("mine.py").write_text(code)
    with pytest.raises(SascfError, match=f"Codec MINE {message}"):
        load(python="mine.py:f")


def test_its_files_are_found_without_running_any(choose, tmp_path):
    sources = {
        "mine.py": "import numpy, helper\nfrom lab import model",
        "helper.py": "",
        "unused.py": "",
        "lab/__init__.py": "",
        "lab/model.py": "from . import layers",
        "lab/layers.py": "",
        "data/a.bin": "",
        "data/.DS_Store": "",
    }
    for name, text in sources.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"open('ran', 'w')\n{text}")

    def files(**entry):
        return {file.name for file in choose(**entry).source.files(tmp_path)}

    package = {"lab/__init__.py", "lab/model.py", "lab/layers.py"}
    assert files(python="mine.py:f", files="data") == package | {"mine.py", "helper.py", "data/a.bin"}
    assert files(python="lab.model:f") == package and not Path("ran").exists()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(package, code)` is what pip leaves of a package that registers the codec `half`."""

    def write(package, code):
        (record := tmp_path / f"site/{package}-1.2.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {package}\nVersion: 1.2\nLicense-Expression: 0BSD\n")
        (record / "entry_points.txt").write_text(f"[sascf.codecs]\nhalf = {package}:roundtrip\n")
        (tmp_path / f"site/{package}.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path / "site")
        entry_points._plugins.cache_clear()

    yield write
    entry_points._plugins.cache_clear()


def test_a_package_registers_a_codec(install, choose, tmp_path):
    install("halver", "def roundtrip(audio, kbps=1):\n    return audio / kbps\nroundtrip.sample_rate = 24000")
    variant = choose("HALF", python="other.py:f")
    assert (variant.spec.name, variant.spec.licence) == ("halver 1.2: halver:roundtrip", "0BSD")
    assert [file.name for file in variant.source.files(tmp_path)] == ["halver.py"]
    codec = sascf.load_codec("half@2", device="cpu")
    assert codec.sample_rate == 24000 and snr_db(SOURCE / 2, codec.resynthesize(SOURCE, RATE)) > 40
    assert "halver" not in sys.modules
    with pytest.raises(SascfError, match=r"Choose from .* OPUS, HALF"):
        sascf.load_codec("third")


def test_a_packages_codec_needs_a_rate_and_a_name_of_its_own(install):
    install("halver", "def roundtrip(audio): ...")
    with pytest.raises(SascfError, match="Codec HALF does not state its rate"):
        sascf.load_codec("half")
    install("rival", "")
    with pytest.raises(SascfError, match="halver and rival both register HALF"):
        sascf.load_codec("half")
