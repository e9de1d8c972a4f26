"""From a listing to the table of usable recordings, by decoding each file once."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tqdm import tqdm

from sascf.concurrency import map_in_threads
from sascf.corpora.duplicates import without_copies
from sascf.corpora.findings import Finding, Span, examine, remembered, samples_at
from sascf.corpora.listing import Entry, Listing
from sascf.corpora.official import require_disjoint
from sascf.corpora.recordings import Recording, RecordingTable, Unusable
from sascf.errors import SascfError
from sascf.storage.checksums import Checksums, Memo
from sascf.storage.listing import NOT_AUDIO, describe_left_out

_OVERSHOOT_S = 0.5  # a segment may end this far past its file, as in Kaldi
_UNPRINTABLE = re.compile("[\\x00-\\x1f\\ud800-\\udfff]")
_NAMES_SHOWN = 4


class Scan(NamedTuple):
    table: RecordingTable
    skipped: Counter[str]  # files that are no recordings of the corpus, by reason

    def summary(self) -> str:
        """The counts and a few names, so that a misread layout shows at once."""
        recordings = self.table.recordings
        speakers_or_scenes = {recording.group for recording in recordings}
        if locations := {recording.location for recording in recordings} - {""}:
            found = f"{_counted(speakers_or_scenes, 'scenes')} at {_counted(locations, 'locations')}"
        else:
            found = _counted(speakers_or_scenes, "speakers")
        skipped = describe_left_out(self.skipped)
        counts = f"{len(recordings)} usable recordings of {found}, {len(self.table.unusable)} unusable."
        return counts + skipped + self._what_tables_add()

    def _what_tables_add(self) -> str:
        recordings, text = self.table.recordings, ""
        if sizes := Counter(recording.split for recording in recordings if recording.split):
            text += f" Official splits: {', '.join(f'{split} {size}' for split, size in sorted(sizes.items()))}."
        if recordings and (columns := recordings[0].extras):
            text += f" Extra columns: {', '.join(columns)}."
        return text


def _counted(names: set[str], noun: str) -> str:
    shown = [name if len(name) <= 32 else f"{name[:31]}…" for name in sorted(names)[:_NAMES_SHOWN]]
    return f"{len(names)} {noun} ({', '.join(shown)}{', …' if len(names) > len(shown) else ''})"


def scan(listing: Listing, checksums: Checksums, findings: Memo) -> Scan:
    """Only content that `findings` does not know yet is decoded."""
    root = listing.root
    outcomes = {file: remembered(root / file, _spans(own), checksums, findings) for file, own in _files(listing)}
    unknown = [file for file, outcome in outcomes.items() if outcome is None]
    work = ((root / file, _spans(own)) for file, own in _files(listing) if outcomes[file] is None)
    examined = map_in_threads(lambda job: examine(*job, checksums, findings), work)
    outcomes.update(zip(unknown, tqdm(examined, "Reading", len(unknown), delay=10, mininterval=10), strict=True))

    recordings, unusable, skipped = [], [], listing.skipped.copy()
    for file, entries in _files(listing):
        checksum, finding = outcomes.pop(file) or ("", Finding())
        if finding.problem == NOT_AUDIO and not listing.is_explicit:
            skipped[NOT_AUDIO] += 1
            continue
        for judged in _judged(entries, checksum, finding):
            if isinstance(judged, Unusable):
                unusable.append(judged)
            else:
                recordings.append(judged)

    distinct = without_copies(recordings)
    if copies := len(recordings) - len(distinct):
        skipped["an identical copy of another recording"] = copies
        require_disjoint(distinct, f"{root}, where names that have the same recordings count as one")
    _require_every_split(listing, distinct, unusable)
    checksums.keep_only(root / file for file, _ in _files(listing))
    return Scan(RecordingTable(distinct, unusable), skipped)


def _require_every_split(listing: Listing, usable: Sequence[Recording], unusable: Sequence[Unusable]) -> None:
    """The plan would take an emptied split for one that the corpus lacks, and fill it from train."""
    if emptied := {entry.split for entry in listing.entries if entry.split} - {each.split for each in usable}:
        entry = next(entry for entry in listing.entries if entry.split in emptied)
        reason = dict(unusable).get(_title(entry), "a copy of another recording")
        raise SascfError(
            f"No recording of the official {entry.split} split is usable. The first, {listing.root / _title(entry)}, "
            f"is {reason}. Correct them, or remove their rows."
        )


def _files(listing: Listing) -> Iterator[tuple[str, list[Entry]]]:
    return ((file, list(entries)) for file, entries in groupby(listing.entries, key=lambda entry: entry.file))


def _spans(entries: Sequence[Entry]) -> list[Span]:
    """Of one file's entries. Files without segments need none."""
    has_segments = any(entry.is_segment for entry in entries)
    return [(entry.start_s, entry.end_s) for entry in entries] if has_segments else []


def _judged(entries: Sequence[Entry], checksum: str, finding: Finding) -> Iterator[Recording | Unusable]:
    """Each of one file's entries. A segment that takes the whole file is that file."""
    silent = set(finding.silent_spans)
    numbers: dict[tuple[str, float, float], int] = {}  # so that a repeated row moves no other
    counts: Counter[str] = Counter()
    for index, entry in enumerate(entries):
        if (bounds := (entry.group, entry.start_s, entry.end_s)) not in numbers:
            numbers[bounds] = counts[entry.group]
            counts[entry.group] += 1
        if problem := _problem(entry, finding) or ("silent" if index in silent else ""):
            yield Unusable(_title(entry), problem)
            continue
        start = samples_at(entry.start_s, finding.rate)
        frames = min(samples_at(entry.end_s, finding.rate), finding.frames) - start
        yield Recording(
            entry.file,
            entry.group,
            entry.location,
            frames,
            finding.rate,
            checksum,
            split=entry.split,
            offset=start if frames < finding.frames else None,
            number=numbers[bounds],
            extras_json=entry.extras_json,
        )


def _problem(entry: Entry, finding: Finding) -> str:
    if _UNPRINTABLE.search(entry.file):
        return "named with control characters, or not in UTF-8"
    if finding.problem:
        return finding.problem
    file_s = finding.frames / finding.rate
    if entry.start_s >= file_s or file_s + _OVERSHOOT_S < entry.end_s < math.inf:
        return f"past the end of its file, at {file_s:.2f} s"
    return ""


def _title(entry: Entry) -> str:
    name = _UNPRINTABLE.sub("?", entry.file)
    if not entry.is_segment:
        return name
    return f"{name} from {entry.start_s:.9g} s" + (f" to {entry.end_s:.9g} s" if entry.end_s < math.inf else "")
