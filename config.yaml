# The default config, which builds the demo. An overlay (--configfile mine.yaml) needs only what differs.
results: results            # every output goes under this folder
seed: 0

speech:
  corpus: sample            # sample | vctk | folder (one subfolder per speaker) | table | kaldi | lhotse; see docs/corpora.md
  path: null                # the folder, table or manifest; without it vctk is downloaded
  microphone: mic1          # VCTK 0.92: mic1 | mic2
  official_splits: true     # keep the splits that a table, Kaldi or lhotse corpus names; false draws new ones
  credit: null              # for the card: whose recordings these are, and
  licence: null             # their terms. sample, vctk and tau state their own
scenes:                     # unused if no condition has a scene
  corpus: sample            # sample | tau | folder (one subfolder per scene, and in it one per location) | table | kaldi | lhotse
  path: null                # without it tau is downloaded
  official_splits: true
  credit: null
  licence: null
max_unusable_share: 0.01    # stop if more of a corpus is unreadable, empty, silent or not finite

clips: 24                   # per condition and codec
splits: {train: 0.7, validation: 0.1, test: 0.2}
shard_size: 1000            # clips per shard, and so per job
conditions: [M_rr, M_ff, M_rf, M_fr, m_f, env_fake]  # also speech_real, speech_fake, env_real
codecs: [GL, OPUS]          # A, B1-B3, C, D1-D3, E, F1-F6, L, GL, OPUS, or your own; E@6 sets a bitrate
codec_options: {}           # such as {E: {kbps: 6}}
custom_codecs: {}           # such as {MINE: {python: "mine.py:roundtrip", sample_rate: 24000}}; see docs/custom-codecs.md
mix:
  sample_rate: 16000
  speech_dbfs: -20          # RMS, over the utterance's own length
  scene_dbfs: -30
  snr_db: null              # replaces scene_dbfs: 5, [0, 10, 20] or {min: 0, max: 20}, dealt out evenly
  peak: 0.99
  seconds: 10

weights: weights            # <weights>/<ID>/<the publisher's file names>; what is missing is downloaded
device: auto                # auto | cpu | cuda | cuda:N
health_check: true          # false only for stand-in weights; the dataset card then says so
check_disk_space: true      # false starts a build that seems not to fit
overwrite: false            # true replaces files under results that sascf did not write

rvc:
  enabled: true
  converter: knn            # knn (no weights) | rvc | one that a package registers
  voices: null              # for rvc: base (the VCTK voices of its base model), or a folder of NAME.pth, NAME.zip or NAME/, each named after its speaker
  sources: targets          # targets: they convert each other | all: every speaker, into the targets of its own split
  targets: 4                # a count, or names
  clips: 24                 # per class, or as many as the speakers' recordings allow
  speech: null              # another corpus than the speech above, such as {corpus: folder, path: talks}
  mix_scenes: false         # mix both classes into the scenes above
  semitones: auto           # a number, or auto: shift each source to the target's median pitch
  index_rate: 0.75          # the share of retrieved features
  protect: 0.33             # the share of them in unvoiced frames; 0.5 turns protection off
  rms_mix: 0.25             # 0 follows the source's loudness over time, and 1 leaves the voice's own

detection:
  models: [xgboost, random_forest, lightgbm, catboost, svm, sgd, logistic_regression, ridge, knn] # on the 37 features
  fine_models: [logistic_regression]  # on the fine features; [] leaves those out
  augment: []               # also train the fine models on audio degraded by: mp3, opus, telephone
  backbone: null            # a Hub name or a folder, such as facebook/wav2vec2-base-960h: also train the neural detector
  neural: {max_clips: 20000}  # a seeded cap on the clips that it learns from
  hold_out: []              # codecs that inform no training (E covers E@6 too); or each, which repeats the study per codec
  attribute: false          # also name the codec of a fake, and say whether its speech or its scene is fake
  folds: 10                 # or as many as the speakers allow
  trials: 2                 # settings tried per model: the first of each list below, then seeded draws
  search_folds: 3           # the folds that compare them
  max_blocks: 1500000       # a seeded cap on the blocks that a study reads; a third of it for the fine features
  resamples: 1000           # for confidence intervals
  search:                   # max_rows caps each fit; the rest are the libraries' own parameters
    xgboost: {max_rows: 500000, n_estimators: [150], max_depth: [5, 3, 7], learning_rate: [0.2, 0.1, 0.3]}
    random_forest: {max_rows: 100000, n_estimators: [60], max_features: [0.15, 0.3], min_samples_leaf: [2, 1, 5]}
    lightgbm: {max_rows: 500000, n_estimators: [150], num_leaves: [31, 15, 63], learning_rate: [0.2, 0.1, 0.3]}
    catboost: {max_rows: 500000, iterations: [150], depth: [5, 4, 6], learning_rate: [0.2, 0.1, 0.3]}
    svm: {max_rows: 20000, C: [10, 1, 100], gamma: [1, 0.3, 3]}   # gamma is divided by the number of features
    sgd: {max_rows: 500000, alpha: [0.001, 0.0001, 0.01]}
    logistic_regression: {max_rows: 500000, C: [0.03, 1, 100]}
    ridge: {max_rows: 500000, alpha: [1, 100, 10000]}
    knn: {max_rows: 20000, n_neighbors: [5, 15, 45]}
