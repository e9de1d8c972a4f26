# The full SAS-CF build: 1.15 million clips, and RVC fakes. Give speech and scenes a path to use copies that you already have.
speech: {corpus: vctk}
scenes: {corpus: tau}
clips: 15109
codecs: [A, B1, B2, B3, C, D1, D2, D3, E, F1, F2, F3, F4, F5, F6]
rvc: {converter: rvc, voices: base, sources: all, targets: 50, clips: 11000}
detection:
  backbone: facebook/wav2vec2-base-960h
  trials: 3
  search:
    xgboost: {n_estimators: [400]}
    random_forest: {n_estimators: [200]}
    lightgbm: {n_estimators: [400]}
    catboost: {iterations: [500], depth: [6, 4, 8]}
