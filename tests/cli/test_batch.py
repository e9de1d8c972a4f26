"""What `resynthesize` and `convert` read, write and refuse to touch."""

import shutil

import numpy as np
import pytest
import soundfile

from tests.signals import encoded, save, voice

SOUND = voice(0.3, 16000)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in/take1.wav", SOUND, 16000)
    save(tmp_path / "in/day2/take1.wav", SOUND[::-1], 16000)


@pytest.fixture
def resynthesize(command):
    return lambda *words: command("resynthesize", "--codec", "opus", *words)


@pytest.fixture
def refused(command, tmp_path):
    def run(*words, name=("resynthesize", "--codec", "opus")):
        before = contents(tmp_path)
        status, output = command(*name, *words)
        assert status == 1 and contents(tmp_path) == before
        return output

    return run


def test_a_folder_of_all_kinds_of_file(tmp_path, resynthesize):
    save(tmp_path / "in/a b.wav", np.stack([voice(0.5, 44100)] * 2, 1), 44100)
    save(tmp_path / "in/deep/c.ogg", voice(0.4, 16000), 16000)
    (tmp_path / "in/memo.m4a").write_bytes(encoded(SOUND, 16000, "ipod", "aac"))
    shutil.copy("in/take1.wav", "in/unnamed")
    for name in ("bad.flac", "take1.txt", "LICENSE"):
        (tmp_path / "in" / name).write_text("no")
    status, output = resynthesize("in", "out")
    assert status == 1 and "bad.flac is unreadable" in output
    assert "Wrote 6 of 7 files to out. Skipped as not audio: 2." in output
    infos = [soundfile.info(tmp_path / "out" / name) for name in ("a b.wav", "deep/c.ogg.wav", "unnamed.wav")]
    assert [(info.frames, info.samplerate) for info in infos] == [(22050, 44100), (6400, 16000), (4800, 16000)]
    assert soundfile.info("out/memo.m4a.wav").duration == pytest.approx(0.3, abs=0.03)
    assert "LICENSE is not audio" in resynthesize("in/LICENSE", "out")[1]


@pytest.mark.parametrize("overwrite", [(), ("--overwrite",)])
@pytest.mark.parametrize(
    "paths",
    [("in", "in/day2"), ("in", "in"), ("in", "link"), ("link", "in/day2"), ("in", "hard"), ("in/take1.wav", "in")],
)
def test_no_input_is_ever_replaced(tmp_path, refused, paths, overwrite):
    (tmp_path / "link").symlink_to("in")
    (tmp_path / "hard").mkdir()
    (tmp_path / "hard/take1.wav").hardlink_to("in/take1.wav")
    assert "would overwrite an input" in refused(*overwrite, *paths)


def test_a_hidden_recording_under_in_is_never_replaced(tmp_path, refused):
    save(tmp_path / "in/.kept/take1.wav", SOUND, 16000)
    assert "would overwrite an input" in refused("--overwrite", "in", "in/.kept")


def test_in_inside_out(tmp_path, refused):
    assert "in/take1.wav is not a file that sascf wrote" in refused("in/day2", "in")
    save(tmp_path / "in/day2/day2/take1.wav", SOUND, 16000)
    assert "in/day2/take1.wav would overwrite an input" in refused("--overwrite", "in/day2", "in")


def test_swapped_arguments(resynthesize, refused):
    assert resynthesize("in", "out")[0] == 0
    assert "is not a file that sascf wrote, and would be replaced, as would 1 more" in refused("out", "in")


@pytest.mark.parametrize("paths", [("in", "out"), ("in", "in/fakes"), ("in/take1.wav", "a.flac"), ("ogg", "ogg")])
def test_the_same_command_twice(tmp_path, resynthesize, paths):
    save(tmp_path / "ogg/a.ogg", SOUND, 16000)
    assert resynthesize(*paths)[0] == 0
    first = contents(tmp_path)
    assert resynthesize("--kbps", 6, *paths)[0] == 0
    assert contents(tmp_path).keys() == first.keys() and contents(tmp_path) != first


def test_a_recording_among_the_outputs_is_an_input(tmp_path, resynthesize):
    resynthesize("in", "in/fakes")
    save(tmp_path / "in/fakes/mine.wav", SOUND, 16000)
    assert (
        "Wrote 3 of 3 files to in/fakes. Skipped as the output of an earlier run: 2."
        in resynthesize("in", "in/fakes")[1]
    )


def test_an_edited_output_needs_overwrite(tmp_path, resynthesize, refused):
    resynthesize("in", "out")
    fake = (tmp_path / "out/take1.wav").read_bytes()
    save(tmp_path / "out/take1.wav", SOUND / 2, 16000)
    assert "--overwrite" in refused("in", "out")
    assert resynthesize("--overwrite", "in", "out")[0] == 0 and (tmp_path / "out/take1.wav").read_bytes() == fake


def test_overwriting_a_link_spares_what_it_points_to(tmp_path, resynthesize, refused):
    original = save(tmp_path / "elsewhere.wav", SOUND, 16000).read_bytes()
    (tmp_path / "a.wav").symlink_to("elsewhere.wav")
    assert "--overwrite" in refused("in/take1.wav", "a.wav")
    assert resynthesize("--overwrite", "in/take1.wav", "a.wav")[0] == 0
    assert (tmp_path / "elsewhere.wav").read_bytes() == original != (tmp_path / "a.wav").read_bytes()


def test_two_inputs_with_one_output(tmp_path, refused):
    save(tmp_path / "in/a.ogg", SOUND, 16000)
    save(tmp_path / "in/a.ogg.wav", SOUND, 16000)
    assert "in/a.ogg and in/a.ogg.wav would both be written to out/a.ogg.wav" in refused("--overwrite", "in", "out")


@pytest.mark.parametrize("output", ["speaker/a.wav", "voice.wav", "weights/RVC/shared.wav"])
def test_convert_spares_its_other_inputs(tmp_path, refused, output):
    for name in ("speaker/a.wav", "voice.wav", "weights/RVC/shared.wav"):
        save(tmp_path / name, SOUND, 16000)
    (tmp_path / "voice.pth").symlink_to("voice.wav")
    convert = ("convert", "--voice", "voice.pth", "--target-speech", "speaker", "--overwrite")
    assert "would overwrite an input" in refused("in/take1.wav", output, name=convert)


def test_convert_reads_gsm_and_runs_twice(standins, rvc_weights, tmp_path, command):
    save(tmp_path / "calls/a.wav", voice(0.48, 8000), 8000, subtype="GSM610")
    model = standins("rvc-v1-32k") / "rvc-v1-32k/voice.pth"
    words = ("convert", "--voice", model, "--weights", rvc_weights, "--target-speech", "calls", "calls", "calls/fakes")
    assert [command(*words)[0] for _ in range(2)] == [0, 0]
    assert soundfile.info("calls/fakes/a.wav").duration == 0.48 and not (tmp_path / "calls/fakes/fakes").exists()
