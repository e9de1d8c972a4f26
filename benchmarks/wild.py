"""The neural detector on generators that it never heard, and after lossy channels.

The recipe was chosen on every other source, in the order of their names. The remaining ones are for reporting.
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch

from benchmarks.common import header, row
from sascf.audio.channels import degrade
from sascf.dataset.labelled import LabelledAudio, open_labelled
from sascf.detectors.detector import Detector
from sascf.detectors.neural import head
from sascf.detectors.neural.backbone import Parts, open_backbone
from sascf.detectors.neural.choosing import grouped_folds
from sascf.detectors.neural.embedding import Embeddings, embed
from sascf.detectors.neural.settings import DEFAULT_BACKBONE
from sascf.detectors.neural.training import fit
from sascf.evaluation.figures import Bootstrap
from sascf.evaluation.formatting import eer_text, percent
from sascf.evaluation.metrics import Flags
from sascf.storage.pretrained import find_pretrained

LEFT_OUT = 1e-9  # the share of a part that is to have no say
TIMED_CLIPS = 20


def report(name: str, clips: pd.DataFrame, *, calibrated: bool = True) -> None:
    figures = Bootstrap(clips, 1000, 0, by=["source"]).figures(clips)
    rates = (percent(rate if calibrated else None) for rate in (figures.false_alarm_rate, figures.miss_rate))
    row(name, f"{figures.genuine}, {figures.spoof}", eer_text(figures), *rates)


def scored(embeddings: Embeddings, chosen: Flags, score_rows) -> pd.DataFrame:
    clips = map(embeddings.read, np.flatnonzero(chosen))
    return embeddings.rows[chosen].assign(score=[np.average(score_rows(c.values), weights=c.weights) for c in clips])


def cross_validation(embeddings: Embeddings, choosing: set[str]) -> None:
    """As `sascf train --group source` does it."""
    folds = grouped_folds(embeddings.rows["source"], embeddings.rows["label"].to_numpy(bool), seed=0)
    clips = fit(embeddings, folds, trained_on="wild").held_out_clips
    report("Cross-validated: all sources", clips)
    report("Cross-validated: choosing sources", clips[clips["source"].isin(choosing)])
    report("Cross-validated: reporting sources", clips[~clips["source"].isin(choosing)])
    for kind in sorted(set(clips.loc[clips["label"] == 0, "kind"])):
        report(f"Cross-validated: {kind} fakes", clips[(clips["label"] == 1) | (clips["kind"] == kind)])


def trained_on(embeddings: Embeddings, heard: Flags) -> Detector:
    """Other clips inform neither its head nor its threshold."""
    folds = grouped_folds(embeddings.rows["source"], embeddings.rows["label"].to_numpy(bool), seed=0)
    folds = [(train & heard, test & heard) for train, test in folds]
    return fit(embeddings, folds, train=heard, trained_on="half of wild").detector


def ablation(embeddings: Embeddings, heard: Flags, unheard: Flags) -> None:
    for part in Parts._fields:
        alone = Parts(*(1.0 if name == part else LEFT_OUT for name in Parts._fields))
        for name, shares in {f"{part} alone": alone, f"no {part}": head.SHARES._replace(**{part: LEFT_OUT})}.items():
            with mock.patch.object(head, "SHARES", shares):
                report(name, scored(embeddings, unheard, head.fit_head(embeddings, heard).score), calibrated=False)


def channels(detector: Detector, data: LabelledAudio) -> None:
    for channel in ("mp3", "opus", "telephone"):
        scores = [detector.score(degrade(audio, rate, channel), rate, require_speech=False) for audio, rate in data]
        report(f"After {channel}", data.rows.assign(score=scores))


def speed(detector: Detector, data: LabelledAudio) -> None:
    """In this thread's CPU time, which other processes disturb least."""
    clips, delays_ms = [data.read(position) for position in range(min(TIMED_CLIPS, len(data)))], []
    for audio, rate in clips:
        stream = detector.stream(rate)
        for chunk in audio[: len(audio) // rate * rate].reshape(-1, rate):
            started = time.thread_time()
            stream.push(chunk)
            delays_ms.append(1000 * (time.thread_time() - started))
    started = time.thread_time()
    for audio, rate in clips:
        detector.score(audio, rate)
    times_real = sum(len(audio) / rate for audio, rate in clips) / (time.thread_time() - started)
    median, slow = np.percentile(delays_ms, [50, 95])
    print(f"Live: {median:.0f} ms a block, and 95 % within {slow:.0f} ms. Files: {times_real:.1f} times real time.")


def main() -> None:
    steps = ("folds", "parts", "channels", "speed")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="a table with path, label, source and kind")
    parser.add_argument("--cache", type=Path, required=True, help="as for sascf train")
    parser.add_argument("--weights", type=Path, default=Path("weights"))
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    parser.add_argument("--every", type=int, default=8, help="the channels take all genuine clips, and each nth fake")
    options = parser.parse_args()
    data = open_labelled(options.labels)
    embeddings = embed(data, open_backbone(find_pretrained(DEFAULT_BACKBONE, options.weights)), options.cache)
    torch.set_num_threads(1)
    choosing = set(sorted(set(data.rows["source"]))[::2])
    is_choosing = data.rows["source"].isin(choosing).to_numpy()
    heard, unheard = is_choosing & embeddings.usable, ~is_choosing & embeddings.usable

    header("Clips", "Genuine, fake", "EER", "False alarms", "Misses")
    if "folds" in options.steps:
        cross_validation(embeddings, choosing)
    detector = trained_on(embeddings, heard)
    report("Trained on choosing, scored on reporting", scored(embeddings, unheard, detector.score_rows_in_clips))
    if "parts" in options.steps:
        ablation(embeddings, heard, unheard)
    if "channels" in options.steps:
        thinned = unheard & (data.rows["label"].to_numpy(bool) | (np.arange(len(data)) % options.every == 0))
        report("Before any channel", scored(embeddings, thinned, detector.score_rows_in_clips))
        channels(detector, data.only(thinned))
    if "speed" in options.steps:
        speed(detector, data.only(unheard))


if __name__ == "__main__":
    main()
