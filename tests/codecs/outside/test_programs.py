"""`command` entries, and Codec2 as the manual gives it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml
from scipy import signal

from sascf import SascfError
from sascf.codecs import health
from tests.builds import ROOT
from tests.codecs.outside.test_functions import has_ended
from tests.signals import lag_samples, snr_db, voice

RATE = 16000
SOURCE = voice(0.5, RATE)


@pytest.fixture
def program(load):
    def loaded(script, *words, name="MINE", **keys):
        Path("my codec.sh").write_text(f"#!/bin/sh\n{script}\n")
        Path("my codec.sh").chmod(0o755)
        return load(name, command=["./my codec.sh", "{input}", "{output}", *words], delay_ms=0, **keys)

    return loaded


def test_words_reach_it_as_they_stand(program):
    words = ["$(touch x); *", "{other}", "--rate={kbps}k", 7]
    codec = program('cp "$1" "$2"; shift 2; printf "%s\\n" "$@" > words', *words, name="MINE@1.50")
    assert np.array_equal(codec.resynthesize(SOURCE, RATE), SOURCE)
    assert Path("words").read_text().splitlines() == ["$(touch x); *", "{other}", "--rate=1.5k", "7"]


@pytest.mark.parametrize(("wav", "subtype"), [("float32", "FLOAT"), ("pcm16", "PCM_16")])
def test_a_loud_clip_is_not_clipped_on_its_way(program, wav, subtype):
    codec = program('cp "$1" "$2"; cp "$1" given.wav', wav=wav)
    assert snr_db(5 * SOURCE, codec.resynthesize(5 * SOURCE, RATE)) > 70
    assert soundfile.info("given.wav").subtype == subtype


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo no model >&2; exit 3", 'exited with status 3. It said: "no model".*wav: pcm16'),
        ("printf '\\377\\n'; kill -SEGV $$", r"crashed \(Segmentation fault"),
        ("echo done", 'wrote no file at {output}. It said: "done"'),
        (': > "$2"', "wrote a file that is"),
        ('echo text > "$2"', "wrote a file that is"),
        ('head -c 4000 "$1" > "$2"', "(returned .* s of audio|wrote a file that is)"),
        ('cp nan.wav "$2"', "wrote a file that is not finite"),
    ],
)
def test_a_fault_is_named(program, script, message):
    soundfile.write("nan.wav", np.full(RATE, np.nan), RATE, "FLOAT")
    with pytest.raises(SascfError, match=f"Codec MINE {message}"):
        program(script).resynthesize(SOURCE, RATE)


def test_a_hang_is_stopped_with_what_it_started(program):
    with pytest.raises(SascfError, match="Codec MINE did not answer within 1 s"):
        program("sleep 60 & echo $! > child; wait", timeout_s=1).resynthesize(SOURCE, RATE)
    assert has_ended(int(Path("child").read_text()))


def test_a_script_with_windows_line_ends_is_explained(program):
    codec = program("")
    Path("my codec.sh").write_bytes(b'#!/bin/sh\r\ncp "$1" "$2"\r\n')
    with pytest.raises(SascfError, match=r"could not start .* must end as on Unix"):
        codec.resynthesize(SOURCE, RATE)


def test_files_among_its_words_count_as_its_own(choose, tmp_path):
    for name in ("run.py", "helper.py", "model.bin"):
        Path(name).write_text("import helper")
    variant = choose(command=["sh", "run.py", f"--model={tmp_path}/model.bin", "{input}", "{output}"])
    assert {file.name for file in variant.source.files(tmp_path)} == {"sh", "run.py", "helper.py", "model.bin"}
    assert variant.spec.name == "Command: sh run.py --model=model.bin {input} {output}"


@pytest.mark.skipif(not (shutil.which("c2enc") and shutil.which("ffmpeg")), reason="codec2 or ffmpeg is not installed")
def test_the_manuals_codec2(real_data, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = re.search(r"^```sh\n(cat > c2\.sh.*?)^```", (ROOT / "docs/custom-codecs.md").read_text(), re.S | re.M)[1]
    subprocess.run(["bash", "-e", "-c", script], check=True)
    assert "C2" in yaml.safe_load(Path("mine.yaml").read_text())["custom_codecs"]
    file = min(real_data.glob("librispeech/*/*/*/*.flac"))
    status, printed = command("resynthesize", "--configfile", "mine.yaml", "--codec", "C2@3.2", file, "fake.wav")
    assert status == 0 and 15 < float(re.search(r"a delay of ([\d.]+) ms", printed)[1]) < 25

    (source, rate), (fake, _) = (soundfile.read(each, dtype="float32") for each in (file, "fake.wav"))
    band = signal.butter(4, [300, 3400], "bandpass", fs=rate, output="sos")
    envelopes = [np.convolve(signal.sosfiltfilt(band, x) ** 2, np.hanning(rate // 25)) ** 0.5 for x in (source, fake)]
    assert len(fake) == len(source) and abs(lag_samples(*(x - x.mean() for x in envelopes))) <= 0.002 * rate
    assert health.similarity(source, fake, rate) > health.PASS_MARK
