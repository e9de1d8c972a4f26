# Each recording, and each genuine mix, through each codec once.


rule download_weights:
    """Runs on the submitting host, since compute nodes often have no network."""
    output:
        build.weights_marker("{model}"),
    log:
        build.logs / "weights/{model}.log",
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(120),
    shell:
        "job {log:q} codecs.weights {wildcards.model}"


rule health:
    """A codec proves itself on a few utterances before hours are spent on it."""
    input:
        speech=build.recordings("speech"),
        weights=build.weights_marker("{codec}"),
    output:
        build.health("{codec}"),
    log:
        build.logs / "health/{codec}.log",
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(3000),
        runtime=growing(10),
        gpu=lambda w: int(GPUS and CODECS[w.codec].uses_engine),
    params:
        recipe=lambda w: recipes.health(w.codec),
    shell:
        "job {log:q} codecs.health {wildcards.codec}"


rule genuine_pass:
    """Resamples the planned recordings."""
    input:
        plan=build.plan,
        sources=build.recordings("{part}"),
    output:
        build.pass_file("real", "{part}", "{name}"),
    log:
        build.logs / "passes/real/{part}-{name}.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(build.shard_minutes(0.01)),
    params:
        recipe=lambda w: recipes.codec_pass("real", w.part),
    shell:
        "job {log:q} codecs.genuine_pass {wildcards.part} {wildcards.name}"


rule codec_pass:
    """One thread a job is the fastest use of a CPU, and makes the output independent of the core count."""
    input:
        plan=build.plan,
        health=lambda w: build.health_of(w.codec),
        sources=lambda w: build.sources_of(w.part, w.name),
    output:
        build.pass_file("{codec}", "{part}", "{name}"),
    log:
        build.logs / "passes/{codec}/{part}-{name}.log",
    wildcard_constraints:
        codec="|".join(CODECS),
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(lambda w: 3000 if CODECS[w.codec].uses_engine else 1000),
        runtime=growing(lambda w: build.shard_minutes(CODECS[w.codec].cost)),
        gpu=lambda w: int(GPUS and CODECS[w.codec].uses_engine),
    params:
        recipe=lambda w: recipes.codec_pass(w.codec, w.part),
    shell:
        "job {log:q} codecs.codec_pass {wildcards.codec} {wildcards.part} {wildcards.name}"
