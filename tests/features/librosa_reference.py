"""The 37 features as librosa computes them."""

import librosa
import numpy as np

RATE = 16000


def librosa_features(audio):
    """`[blocks, 37]` from one call per feature. For a single block this is the definition."""
    frames = {"hop_length": 10080, "center": False}
    spectral = {"y": audio, "sr": RATE, "n_fft": 16000, **frames}
    rows = [
        librosa.feature.chroma_stft(tuning=0, **spectral),
        librosa.feature.spectral_centroid(**spectral),
        librosa.feature.spectral_bandwidth(**spectral),
        librosa.feature.rms(y=audio, frame_length=16000, **frames),
        librosa.feature.spectral_rolloff(**spectral),
        librosa.feature.zero_crossing_rate(audio, frame_length=16000, **frames),
        librosa.feature.mfcc(n_mfcc=20, **spectral),
    ]
    return np.vstack(rows).T
