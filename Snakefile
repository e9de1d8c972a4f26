# sascf: corpora → plan → codec passes → mixes → features → detectors → report.
#
# results/plan.csv                    which utterance meets which scene
# results/work/passes/<codec>/        each recording through each codec, once
# results/dataset/<condition>/<codec> Parquet shards, beside their card
# results/features/<set>/             one table of blocks per shard
# results/detectors/<task>/           the study's tables and the best detector
# results/report.html

from snakemake.utils import min_version

min_version("9.27")


configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=True)


include: "rules/common.smk"
include: "rules/corpora.smk"
include: "rules/codecs.smk"
include: "rules/dataset.smk"
include: "rules/rvc.smk"
include: "rules/detection.smk"


rule all:
    default_target: True
    input:
        [build.shard_files(task) for task in build.tasks],
        [build.manifest(task) for task in build.tasks],
        build.card,
        [build.feature_files("study", task) for task in build.tasks],
        [build.detector_files(task) for task in build.studied_tasks],
        build.report,


rule dataset:
    input:
        build.shard_files("codec"),
        rules.card.output,


rule rvc:
    input:
        lambda _: or_exit(build.require_rvc) or build.shard_files("rvc"),
        rules.rvc_card.output,


rule features:
    input:
        [build.manifest(task) for task in build.tasks],
        [build.feature_files(name, task) for task in build.tasks for name in build.config.detection.feature_tables],


rule detectors:
    input:
        [build.manifest(task) for task in build.tasks],
        [build.detector_files(task) for task in build.studied_tasks],


rule report:
    input:
        rules.page.output,
