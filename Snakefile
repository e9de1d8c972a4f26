# sascf: corpora → plan → codec passes → mixes → features → detectors → report.
#
# results/plan.csv                    which utterance meets which scene
# results/work/passes/<codec>/        each recording through each codec, once
# results/dataset/<condition>/<codec> Parquet shards, beside their card
# results/features/<set>/             one table of blocks per shard
# results/detectors/<task>/           the study's tables and the best detector
# results/report.html
# results/records/                    what made each of those, which decides what is made again

from snakemake.utils import min_version

min_version("9.27")


configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=True)


include: "rules/common.smk"
include: "rules/sources.smk"
include: "rules/codecs.smk"
include: "rules/gpu.smk"
include: "rules/rvc.smk"
include: "rules/dataset.smk"
include: "rules/detection.smk"
include: "rules/neural.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        [wiring.shards(task) for task in TASKS],
        rules.card.output,
        [wiring.feature_tables(task, ["study"]) for task in TASKS],
        [layout.study_files(task.name) for task in cfg.studied_tasks],
        rules.page.output,


rule dataset:
    input:
        wiring.shards(CODEC_TASK),
        rules.card.output,


rule rvc:
    input:
        lambda _: or_exit(RVC_TASK.require_enabled) or wiring.shards(RVC_TASK),
        rules.card.output,


rule features:
    input:
        rules.card.output,
        [wiring.feature_tables(task, cfg.detection.feature_tables) for task in TASKS],


rule detectors:
    input:
        rules.card.output,
        [layout.study_files(task.name) for task in cfg.studied_tasks],


rule report:
    input:
        rules.card.output,
        rules.page.output,
