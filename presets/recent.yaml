# Codecs and vocoders that SAS-CF lacks, through transformers: a test of how a detector generalises.
# Only MIMI has met its real weights. The others have run only as small models with seeded weights, so their Hub names,
# delays and quality are unchecked until your health check passes. See docs/custom-codecs.md.
speech: {corpus: vctk}
scenes: {corpus: tau}
clips: 3000
codecs: [MIMI@1.1, WAVTOKENIZER, XCODEC@4, HIFIGAN, UNIVNET]
custom_codecs:
  MIMI: {transformers: kyutai/mimi, licence: CC BY 4.0}
  WAVTOKENIZER: {transformers: swiss-ai/wavtokenizer-large-unify-40token, licence: "the original's is MIT"}
  XCODEC: {transformers: hf-audio/xcodec-hubert-librispeech, licence: unverified}
  HIFIGAN: {transformers: microsoft/speecht5_hifigan, licence: MIT}
  UNIVNET: {transformers: dg845/univnet-dev, licence: unverified}
