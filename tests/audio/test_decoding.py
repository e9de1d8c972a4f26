"""Users' files and streams. libsndfile is the reference wherever it reads a file whole."""

import io
import os
import socket
import struct
import threading

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sascf.audio import decoding
from sascf.audio.decoding import NotAudio
from sascf.audio.pcm import raw_layout
from sascf.audio.signal import UnusableAudio, as_mono
from tests.signals import encoded, lag_samples, noise, snr_db, voice

RATE = 16000
SOUND = voice(1.5, RATE)
LONG = voice(9, RATE, seed=1)
LOSSLESS = [
    *((kind, depth) for kind in ("WAV", "WAVEX", "RF64") for depth in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32")),
    *((kind, depth) for kind in ("WAV", "WAVEX", "RF64") for depth in ("FLOAT", "DOUBLE")),
    *(("FLAC", depth) for depth in ("PCM_S8", "PCM_16", "PCM_24")),
    *((kind, "PCM_16") for kind in ("AIFF", "AU", "CAF", "NIST", "W64", "IRCAM")),
]


def written(sound=SOUND, kind="WAV", subtype=None, rate=RATE, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, sound, rate, subtype, format=kind, **options)
    return buffer.getvalue()


def by_libsndfile(content):
    return as_mono(soundfile.read(io.BytesIO(content), dtype="float32")[0])


def patched(content, offset, form, value):
    return content[:offset] + struct.pack(form, value) + content[offset + struct.calcsize(form) :]


def without_length(flac):
    """An encoder that writes to a pipe cannot go back to fill in the length and checksum."""
    return flac[:22] + bytes(20) + flac[42:]


def streamed(content, raw=None):
    with decoding.open_stream(io.BufferedReader(io.BytesIO(content)), raw) as recording:
        return np.concatenate(list(recording.chunks()))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoding")

    def store(content, name="a.wav"):
        (folder / name).write_bytes(content)
        return folder / name

    return store


@pytest.fixture(scope="module")
def read(stored):
    return lambda content, name="a.wav": decoding.read(stored(content, name), longest_s=60)[0]


@pytest.mark.parametrize(("kind", "subtype"), LOSSLESS)
@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_lossless_files_give_libsndfiles_samples(stored, kind, subtype, channels):
    content = written(noise(0.6 * channels, RATE, level=0.2).reshape(-1, channels), kind, subtype)
    with decoding.open_audio(stored(content)) as recording:
        assert (recording.rate, recording.lossy) == (RATE, False)
        assert np.array_equal(np.concatenate(list(recording.chunks())), by_libsndfile(content))
    if kind in ("WAV", "WAVEX", "RF64", "FLAC"):
        assert np.array_equal(streamed(content), by_libsndfile(content))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(written(endian="BIG"), id="big-endian"),
        pytest.param(patched(written(kind="WAVEX", subtype="PCM_32"), 38, "<H", 24), id="24 bits in 32"),
        pytest.param(patched(written(kind="WAVEX", subtype="PCM_24"), 38, "<H", 16), id="16 bits in 24"),
        pytest.param(patched(written(), 32, "<H", 4), id="a stereo frame size in a mono file"),
        pytest.param(written()[:36] + b"JUNK" + struct.pack("<I", 99_000) + bytes(99_000) + written()[36:], id="junk"),
        pytest.param(written() + b"LIST" + struct.pack("<I", 9000) + bytes(range(250)) * 36, id="a chunk after"),
        pytest.param(written(SOUND[:999], subtype="PCM_U8") + b"id3 \0\x20\0\0" + b"x" * 8192, id="after odd data"),
        pytest.param(written() + b"ID3\3\0\0\0\0\x40\0" + b"x" * 8192, id="a tag after"),
        pytest.param(written() + bytes(300), id="filler"),
        pytest.param(written()[:30_001], id="cut off"),
        pytest.param(written(noise(20, RATE).reshape(-1, 100)), id="100 channels"),
        pytest.param(written(kind="CAF", subtype="ALAC_24"), id="ALAC"),
        pytest.param(written(subtype="ULAW"), id="µ-law"),
        pytest.param(written(kind="FLAC") + b"TAG" + bytes(125), id="FLAC with a tag after"),
    ],
)
def test_unusual_files_give_libsndfiles_samples(read, content):
    assert np.array_equal(read(content), by_libsndfile(content))
    assert content.startswith(b"caff") or np.array_equal(streamed(content), by_libsndfile(content))


@pytest.mark.parametrize("stated_bytes", [0, 2048, 3001, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_header_does_not_decide_the_length(stored, read, stated_bytes):
    content = patched(patched(written(), 40, "<I", stated_bytes), 4, "<I", (stated_bytes + 36) % 2**32)
    expected = by_libsndfile(written())
    assert np.array_equal(read(content), expected) and np.array_equal(streamed(content), expected)
    with decoding.open_audio(stored(content)) as recording:
        assert all(np.array_equal(recording.read(at, at + 3000), expected[at : at + 3000]) for at in (9000, 500))


def test_flac_written_to_a_pipe(read):
    content = written(kind="FLAC")
    assert np.array_equal(read(without_length(content)), by_libsndfile(content))


@given(st.integers(300, len(SOUND)), st.sampled_from([16000, 44100]), st.sampled_from(["OGG", "MP3"]))
def test_lossy_files_have_their_exact_length(read, samples, rate, kind):
    content = written(SOUND[:samples], kind, rate=rate)
    assert snr_db(by_libsndfile(content), read(content)) > 90


def test_vbr_mp3_without_a_xing_frame(read):
    uneven = np.concatenate([noise(1, RATE), np.zeros(3 * RATE, np.float32), SOUND])
    content = written(uneven, "MP3", bitrate_mode="VARIABLE")
    sound = read(content[content.index(content[:2], content.index(b"Xing") + 150) :], "a.mp3")
    late = lag_samples(uneven, sound)
    assert 0 < late < 2000 and snr_db(SOUND, sound[late + 4 * RATE :][: len(SOUND)]) > 15


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([written(kind="MP3")] * 3, id="MP3"),
        pytest.param([encoded(SOUND, RATE, "mp3", "libmp3lame") + b"TAG" + bytes(125)] * 3, id="MP3 with tags"),
        pytest.param([written(sound, "MP3") for sound in (SOUND, np.c_[SOUND, SOUND], SOUND)], id="mono and stereo"),
        pytest.param([written(kind="OGG") for _ in range(3)], id="Ogg"),
    ],
)
def test_joined_files_are_read_to_the_end(read, parts):
    sound = read(b"".join(parts))
    last = sound[-len(SOUND) - 2500 :]
    assert 4.5 <= len(sound) / RATE < 4.9 and snr_db(SOUND, last[lag_samples(SOUND, last) :][: len(SOUND)]) > 15


def test_gsm_in_wav(stored):
    content = written(kind="WAV", subtype="GSM610", rate=8000)
    expected = soundfile.read(io.BytesIO(content), frames=len(SOUND), dtype="float32")[0]
    with decoding.open_audio(stored(content)) as recording:
        assert recording.lossy and np.array_equal(recording.read(9000, 99_000), expected[9000:])


@pytest.mark.parametrize(
    ("container", "codec", "name"),
    [
        ("ipod", "aac", "a.m4a"),
        ("mp4", "aac", "a.mp4"),
        ("webm", "libopus", "a.webm"),
        ("ipod", "aac", "m4a.wav"),
        ("mp3", "libmp3lame", "no extension"),
        ("ogg", "libopus", os.fsdecode(b"caf\xe9 %d.dat")),
    ],
)
def test_the_content_decides_the_format(stored, container, codec, name):
    sound = voice(1, 48000)
    with decoding.open_audio(stored(encoded(sound, 48000, container, codec), name)) as recording:
        assert recording.lossy and recording.rate == 48000 and snr_db(sound, recording.read(0, 48000)) > 12


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(written(np.c_[LONG, LONG / 2], subtype="PCM_24"), id="WAV"),
        *(pytest.param(written(LONG, kind), id=kind) for kind in ("FLAC", "AIFF", "AU", "CAF", "NIST", "W64")),
        pytest.param(without_length(written(LONG, "FLAC")), id="piped FLAC"),
        *(pytest.param(written(LONG, kind), id=kind) for kind in ("MP3", "OGG")),
        pytest.param(encoded(LONG, RATE, "ipod", "aac"), id="M4A"),
    ],
)
@given(windows=st.lists(st.tuples(st.integers(0, len(LONG) + 9000), st.integers(0, 90_000)), min_size=1, max_size=3))
def test_a_window_is_that_slice_of_the_whole(stored, content, windows):
    path = stored(content)
    whole = decoding.read(path, longest_s=60)[0]
    with decoding.open_audio(path) as recording:
        for start, samples in windows:
            assert np.array_equal(recording.read(start, start + samples), whole[start : start + samples])
        assert np.array_equal(np.concatenate(list(recording.chunks())), whole)


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
def test_a_late_window_reads_little_of_the_file(stored, monkeypatch, kind):
    class Counting(io.BytesIO):
        taken = 0

        def read1(self, size):
            self.taken += len(data := super().read1(size))
            return data

    file = Counting(written(noise(300, RATE), kind))
    size, path = len(file.getvalue()), stored(b"")
    monkeypatch.setattr(type(path), "open", lambda *_: file)
    with decoding.open_audio(path) as recording:
        assert len(recording.read(280 * RATE, 281 * RATE)) == RATE
    assert 0 < file.taken < size / 4


FLAC = written(kind="FLAC")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (written()[:44], "empty"),
        (b"<html>Not found</html>", "unreadable"),
        (bytes(9000), "unreadable"),
        (FLAC[:20_000], "unreadable"),
        (FLAC[:15_000] + b"xx" + FLAC[15_002:], "unreadable"),
        (FLAC[:9000] + bytes(9000) + FLAC[18_000:], "unreadable"),
        (encoded(SOUND, RATE, "ipod", "aac")[:5000], "unreadable"),
        (FLAC * 2, "several FLAC files joined"),
        (written() * 2, "several WAV files joined"),
        (written(kind="MP3") + written(kind="MP3", rate=22050), "parts at 16000 and 22050 Hz"),
        (written(kind="OGG") + written(kind="OGG", rate=22050), "parts that differ in rate"),
        (written(np.c_[SOUND, -SOUND]), "channels that cancel"),
        (written(np.c_[SOUND, noise(1.5, RATE, level=1e-3) - SOUND], "FLAC"), "channels that cancel"),
        (written(np.r_[SOUND, np.nan], subtype="FLOAT"), "not finite"),
        (written(rate=500), "sampled at 500 Hz"),
        (written(noise(61, 1000), rate=1000), "longer than the limit of 60 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(read, content, reason):
    with pytest.raises(UnusableAudio, match=rf"a\.wav is .*{reason}") as raised:
        read(content)
    assert not isinstance(raised.value, NotAudio)


def silent_video():
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as container:
        stream = container.add_stream("mpeg4", 10, width=16, height=16)
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode()])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"Please call Stella.\n" * 500, "transcript"),
        (b"", "done"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "cover.bin"),
        (np.random.default_rng(0).bytes(500_000), "a.pkf"),
        (noise(9, RATE).tobytes(), "features.f32"),
        (silent_video(), "a.mp4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_not_audio(read, content, name):
    with pytest.raises(NotAudio, match=f"{name} is not audio"):
        read(content, name)


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.wav"])
def test_a_playlist_opens_nothing(stored, read, monkeypatch, name):
    monkeypatch.chdir(stored(written(kind="MP3"), "other.mp3").parent)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for entry in ("other.mp3", f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.5,\n{entry}\n#EXT-X-ENDLIST\n"
            for playlist in (hls, f"ffconcat version 1.0\nfile {entry}\n"):
                with pytest.raises(UnusableAudio, match=r"not audio|no known audio format"):
                    read(playlist.encode(), name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


SMALL = [written(SOUND[:4000], kind) for kind in ("WAV", "WAVEX", "RF64", "FLAC", "MP3", "OGG", "AIFF")]


@pytest.mark.parametrize("content", SMALL, ids=lambda content: content[:4].hex())
@given(position=st.integers(0, 90), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_header_gives_audio_or_a_clear_error(read, content, position, byte, cut):
    try:
        sound = read(content[:position] + (b"" if cut else bytes([byte]) + content[position + 1 :]))
    except UnusableAudio as error:
        assert "a.wav is " in str(error)
    else:
        assert sound.dtype == np.float32 and sound.ndim == 1 and np.isfinite(sound).all()


@pytest.mark.parametrize(("encoding", "subtype"), [("u8", "PCM_U8"), ("s24le", "PCM_24"), ("f64le", "DOUBLE")])
def test_raw_pcm(encoding, subtype):
    channels = np.c_[SOUND, SOUND / 3]
    sound = streamed(written(channels, "RAW", subtype), raw_layout(encoding, RATE, 2))
    assert np.array_equal(sound, by_libsndfile(written(channels, "WAV", subtype)))


@pytest.mark.parametrize("header", [b"", patched(written()[:44], 40, "<I", 0xFFFFFFFF)], ids=["raw", "WAV"])
def test_a_stream_gives_every_sample_that_has_arrived(header):
    reading, writing = os.pipe()
    os.write(writing, header + written()[44:][:2001])
    giving_up = threading.Timer(10, os.close, [writing])
    giving_up.start()
    raw = None if header else raw_layout("s16le", RATE, 1)
    with os.fdopen(reading, "rb") as pipe, decoding.open_stream(pipe, raw) as recording:
        chunks, samples = recording.chunks(), 0
        while samples < 1000:
            samples += len(next(chunks))
    assert samples == 1000 and giving_up.is_alive()
    giving_up.cancel()
    os.close(writing)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG", "MP3"])
def test_ctrl_c_while_waiting_for_a_stream_gets_through(kind):
    class Interrupted(io.BytesIO):
        def read1(self, size):
            if data := super().read1(min(size, 4000)):
                return data
            raise KeyboardInterrupt

    content = written(LONG, kind)
    pipe = Interrupted(content[: len(content) * 3 // 4])
    with pytest.raises(KeyboardInterrupt), decoding.open_stream(pipe) as recording:
        list(recording.chunks())
