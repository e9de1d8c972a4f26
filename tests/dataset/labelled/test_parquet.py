"""Reading one cell of a Parquet file gives what pyarrow wrote, however it was laid out."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sascf.audio.signal import UnusableAudio
from sascf.dataset.labelled import open_labelled, parquet_store
from sascf.errors import SascfError
from tests.dataset.labelled.layouts import write_parquet
from tests.signals import noise

PLAIN = {"compression": "none", "use_dictionary": False}
LAYOUTS = st.fixed_dictionaries(
    {
        "compression": st.sampled_from(["none", "none", "snappy"]),
        "use_dictionary": st.sampled_from([False, False, True]),
        "data_page_version": st.sampled_from(["1.0", "2.0"]),
        "row_group_size": st.sampled_from([3, 7, 1000]),
        "data_page_size": st.sampled_from([1, 5000, 1 << 20]),
        "write_batch_size": st.sampled_from([1, 4, 1024]),
        "write_statistics": st.booleans(),
        "write_page_checksum": st.booleans(),
    }
)


def written(path, cells, shape, options):
    kind = pa.struct([("path", pa.string()), ("bytes", pa.binary())]) if shape == "struct" else pa.binary()
    audio = [{"bytes": cell} for cell in cells] if shape == "struct" else cells
    schema = pa.schema([("label", pa.string()), pa.field("audio", kind, nullable=shape != "required")])
    pq.write_table(pa.table([["real"] * len(cells), audio], schema=schema), path, **options)
    return open_labelled(path).stores[0]


@settings(max_examples=60)
@given(st.integers(1, 260), st.sampled_from(["struct", "binary", "required"]), st.booleans(), LAYOUTS)
def test_any_layout_in_any_order(tmp_path_factory, rows, shape, has_null, options):
    random = np.random.default_rng(rows)
    cells = [random.bytes(random.choice([0, 3, 3000])) for _ in range(rows)]
    if has_null and shape != "required":
        cells[rows // 2] = None
    store = written(tmp_path_factory.mktemp("layout") / "clips.parquet", cells, shape, options)
    for index in [*random.permutation(rows)[:15].tolist(), rows // 2, rows - 1]:
        if cells[index] is None:
            with pytest.raises(UnusableAudio, match="without its audio"):
                store.encoded(index)
        else:
            assert store.encoded(index) == cells[index]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("shape", ["struct", "required"])
def test_plain_audio_is_read_without_its_neighbours(tmp_path, monkeypatch, built, shape, version):
    monkeypatch.delattr(parquet_store, "_scanner")
    cells = [bytes([number]) * 900 for number in range(30)]
    options = PLAIN | {
        "row_group_size": 20,
        "data_page_size": 2000,
        "write_batch_size": 1,
        "data_page_version": version,
    }
    store = written(tmp_path / "clips.parquet", cells, shape, options)
    assert [store.encoded(index) for index in range(30)] == cells
    assert len(open_labelled(built.dataset).read(3)[0]) == 32000


@pytest.mark.parametrize("channels", [1, 2])
def test_a_window_is_that_part_of_the_whole(tmp_path, channels):
    audio = noise(channels, 16000).reshape(-1, channels)
    data = open_labelled(write_parquet(tmp_path / "clips.parquet", [audio], {"label": ["real"]}, **PLAIN))
    whole, _ = data.read(0)
    for start, stop in [(0, 800), (4097, 12000), (15000, 18000), (17000, 18000)]:
        assert np.array_equal(data.window(0, start / 16000, (stop - start) / 16000)[0], whole[start:stop])
    assert np.array_equal(data.read(0, first_s=0.5)[0], whole[:8000])


def test_damage_is_named(tmp_path):
    path = write_parquet(tmp_path / "clips.parquet", [noise(2, 16000)], {"label": ["real"]}, **PLAIN)
    content = path.read_bytes()
    path.write_bytes(content[:20000] + bytes(50) + content[20050:])
    for read in (lambda data: data.read(0), lambda data: data.window(0, 0.25, 1)):
        with pytest.raises(UnusableAudio, match=r"clips\.parquet, row 0, is unreadable"):
            read(open_labelled(path))
    path.write_bytes(content[:4] + b"\xff" * 50 + content[54:])
    with pytest.raises(UnusableAudio, match="its file is damaged"):
        open_labelled(path).read(0)
    path.write_bytes(content[:9999])
    with pytest.raises(SascfError, match="truncated"):
        open_labelled(path)
    pq.write_table(pa.table({"audio": [[0.5, 0.25]], "label": ["real"]}), path)
    with pytest.raises(SascfError, match="lacks a column `audio` with the bytes"):
        open_labelled(path)
