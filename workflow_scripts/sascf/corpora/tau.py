"""TAU Urban Acoustic Scenes 2019: the development set, and the Openset edition without its `unknown` clips."""

import re
from pathlib import Path, PureWindowsPath

from sascf.corpora.archives import download_archives
from sascf.corpora.kind import CorpusKind
from sascf.corpora.listing import Entry, Listing, find_marker
from sascf.errors import SascfError
from sascf.storage.download import Remote
from sascf.storage.listing import list_audio
from sascf.storage.tables import read_table

SCENES = (
    *("airport", "bus", "metro", "metro_station", "park"),
    *("public_square", "shopping_mall", "street_pedestrian", "street_traffic", "tram"),
)
_ARCHIVE = "TAU-urban-acoustic-scenes-2019-openset-development.{}.zip"
ARCHIVES = tuple(
    Remote(_ARCHIVE.format(part), f"https://zenodo.org/record/2591503/files/{_ARCHIVE.format(part)}", digest, "md5")
    for part, digest in {
        "doc": "63b71eaedc47b474b2ba18f75c3a54b9",
        "meta": "174da059848170d2d25c71aa09db1934",
        "audio.1": "be774883d75909c24c49d9b5c40defb0",
        "audio.2": "cfe9e18456fb44b32ac642b24f0e9627",
        "audio.3": "3a67e8ddc25beabc573d438817368595",
        "audio.4": "725d7461435acb1ec80ca22d861a7a93",
        "audio.5": "df84114022af902862d149ee7a9c792e",
        "audio.6": "0ac730ddde0a7a2f6b4e56a374470658",
        "audio.7": "989e79b5c0722ca503ae9971521c0827",
        "audio.8": "97e5b82493a746d55670c9202c5ac931",
        "audio.9": "1248c6046e7f41d816aa546e916a390a",
        "audio.10": "47c288125a3bf1d36383c17017290a3b",
        "audio.11": "fcab84b265b81d87e0afc5f280c680ae",
    }.items()
)

# <scene>-<city>-<location>-<segment>-<device>. Clips of one location are cut from the same recordings.
_NAME = re.compile(r"(?P<scene>[a-z_]+)-(?P<location>[^-]+-\d+)-\d+-[a-z]\w*")


def list_tau(path: Path) -> Listing:
    audio = find_marker(path, ("audio",))
    found = list_audio(audio or path).named_as_audio()
    listing = Listing(audio.parent if audio else path, skipped=found.left_out)
    labels = _read_labels(listing.root)
    seen = set()
    for file in found.files:
        stem = _stem(file)
        name = _NAME.fullmatch(stem)
        named_scene, named_location = name.groups() if name else ("", "")
        scene, location = labels.get(stem, (named_scene, named_location))
        location = location or named_location
        if stem in seen:
            listing.skipped["a second copy of a clip"] += 1
        elif scene not in SCENES:
            listing.skipped["not one of the ten scenes"] += 1
        elif not location:
            raise SascfError(f"Nothing says where {file} was recorded. Restore the identifier column of meta.csv.")
        else:
            listing.entries.append(Entry(f"{audio.name}/{file}" if audio else file, scene, location))
        seen.add(stem)
    if absent := len(labels.keys() - seen):
        listing.skipped["in meta.csv, but not on disk"] = absent
    return listing


def _read_labels(root: Path) -> dict[str, tuple[str, str]]:
    labels = {}
    for table in (path for path in root.iterdir() if path.name.lower() == "meta.csv"):
        for row in read_table(table, ("filename", "scene_label")):
            scene = row["scene_label"].lower().replace(" ", "_")
            if scene not in (*SCENES, "unknown"):
                raise SascfError(
                    f"{table} gives {row['filename']!r} the scene {row['scene_label']!r}, which TAU lacks. "
                    f"Its scenes are {', '.join(SCENES)}."
                )
            labels[_stem(row["filename"])] = (scene, row.get("identifier", "").lower())
    return labels


def _stem(file: str) -> str:
    return PureWindowsPath(file).stem.lower()  # takes either kind of slash


KIND = CorpusKind(
    "tau",
    "scenes",
    lambda path, _: list_tau(path),
    credit="TAU Urban Acoustic Scenes 2019: T. Heittola, A. Mesaros and T. Virtanen, Tampere University",
    licence="experimental, non-commercial use only; its copyright notice must go with every copy",
    fetch=lambda path: download_archives(ARCHIVES, path),
    download_gb=24,  # the content, and one archive at a time
)
