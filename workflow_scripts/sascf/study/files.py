"""The names of the files that a study writes. Dry runs read them, so this imports nothing."""

NEURAL, AUDIO = "neural", "audio"  # the neural detector's model and features, in tables and in file names

BEST_DETECTOR = "best.detector"
STUDY_DETECTOR = "study.detector"  # the best model on the 37 features
NEURAL_DETECTOR = "neural.detector"
TEST_SCORES = "test_scores.tsv"
SUMMARY = "summary.json"
ATTRIBUTION_FILES = {"attribution_codec.csv": "codec", "attribution_part.csv": "part"}  # each with its question

# What `sascf study` writes. Someone else's table has no cues, scenes or codecs to compare, and not our 37 features.
TABLE_STUDY_FILES = (
    "leaderboard.csv",
    "correlation.csv",
    "pca.csv",
    "conditions.csv",
    "codecs.csv",
    TEST_SCORES,
    BEST_DETECTOR,
    SUMMARY,
)
# What the workflow writes for each task, always all of it.
STUDY_FILES = (
    "scenes.csv",
    "snr.csv",
    "hold_out.csv",
    *ATTRIBUTION_FILES,
    "codec_matrix.csv",
    "audit.csv",
    STUDY_DETECTOR,
    *TABLE_STUDY_FILES,
)
