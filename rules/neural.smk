# The neural detector, which `detection.backbone` enters in each study.

from sascf.pipeline.resources import BACKBONE_COST, embedding_minutes

BACKBONE = {
    "backbone": cfg.detection.backbone,
    "weights": cfg.weights,
    "checksums": layout.checksums(layout.backbone.stem),
}


rule backbone:
    """Runs on the submitting host, since compute nodes often have no network."""
    output:
        files=layout.backbone,
    log:
        layout.log("backbone"),
    benchmark:
        layout.timing("backbone")
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(120),
    params:
        recipe=recipe("backbone"),
        options=options(**BACKBONE),
    shell:
        "job {log:q} neural.fetch {params:q} --files {output.files:q}"


rule neural:
    """Passes a capped share of the clips through the backbone, then cross-validates, fits and calibrates a head."""
    input:
        unpack(lambda w: wiring.neural_inputs(cfg.tasks[w.task], w.get("without"))),
    output:
        detector=wiring.neural_detector("{task}"),
        trial=wiring.neural_trial("{task}"),
    log:
        layout.log("neural", "{task}"),
    benchmark:
        layout.timing("neural", "{task}")
    conda:
        MODEL_ENV
    threads: GPU_THREADS
    resources:
        mem_mb=growing(GPU_MEMORY_MB if GPUS else 8000),
        runtime=growing(lambda w: embedding_minutes(cfg, w.task)),
        gpu=int(bool(GPUS)),
    params:
        recipe=recipe("neural"),
        options=options(**BACKBONE, machine=MACHINE, cache=lambda w: wiring.neural_cache(w.task)),
    shell:
        "job {log:q} neural.train {params:q} --surveyed {input.surveyed:q} --plan {input.plan:q} "
        "--shards {input.shards:q} --after {input.after:q} --detector {output.detector:q} --trial {output.trial:q}"


rule neural_scores:
    """The saved detector on one test shard."""
    input:
        detector=lambda w: wiring.neural_detector(w.task, w.get("without")),
        shard=layout.shard("{condition}", "{codec}", "{name}"),
    output:
        wiring.neural_scores("{task}", "{condition}", "{codec}", "{name}"),
    log:
        layout.log("neural_scores", "{task}/{condition}/{codec}/{name}"),
    benchmark:
        layout.timing("neural_scores", "{task}/{condition}/{codec}/{name}")
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(4000 if GPUS else 2000),
        runtime=growing(shard_minutes(cfg, BACKBONE_COST)),
        gpu=int(bool(GPUS)),
    params:
        recipe=recipe("neural_scores"),
        options=options(machine=MACHINE),
    shell:
        "job {log:q} neural.score {params:q} --detector {input.detector:q} --shard {input.shard:q} --out {output:q}"


# With `hold_out: each`, every round has a head of its own.


use rule neural as neural_without with:
    output:
        detector=wiring.neural_detector("{task}", "{without}"),
        trial=wiring.neural_trial("{task}", "{without}"),
    log:
        layout.log("neural", "{task}/without-{without}"),
    benchmark:
        layout.timing("neural", "{task}/without-{without}")


use rule neural_scores as neural_scores_without with:
    output:
        wiring.neural_scores("{task}", "{condition}", "{codec}", "{name}", "{without}"),
    log:
        layout.log("neural_scores", "{task}/without-{without}/{condition}/{codec}/{name}"),
    benchmark:
        layout.timing("neural_scores", "{task}/without-{without}/{condition}/{codec}/{name}")
