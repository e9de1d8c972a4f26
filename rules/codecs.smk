# The codec task: its plan, and each planned recording and genuine mix through each codec once.


CODEC_OPTIONS = {
    "variant": lambda w: cfg.codec(w.codec).as_json(),
    "models": lambda w: weights_place(cfg.codec(w.codec).model),
    "machine": MACHINE,
}


rule plan:
    """Pairs each clip with an utterance, a scene and an SNR."""
    input:
        recordings=wiring.recordings(CODEC_TASK),
        roots=[layout.corpus_root(role) for role in CODEC_TASK.corpora],
        fetched=[wiring.fetched(role) for role in CODEC_TASK.corpora],
    output:
        **wiring.plan_outputs(),
    log:
        layout.log("plan"),
    benchmark:
        layout.timing("plan")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        recipe=recipe("plan"),
        options=options(
            corpora={role: corpus_place(role) for role in CODEC_TASK.corpora},
            max_unusable_share=cfg.max_unusable_share,
        ),
    shell:
        "job {log:q} plans.plan {params:q} --recordings {input.recordings:q} --roots {input.roots:q} "
        "--table {output.table:q} --summary {output.summary:q} --labels {output.labels:q} "
        "--speech {output.speech:q} --scenes {output.scenes:q} --snrs {output.snrs:q} --extras {output.extras:q} "
        "--new-speech {output.new_speech:q} --new-scenes {output.new_scenes:q}"


rule health:
    """A codec proves itself on a few utterances before hours are spent on it. A custom one's delay is measured."""
    input:
        recordings=layout.recordings(SPEECH),
        root=wiring.readable(SPEECH),
        weights=lambda w: wiring.weights(w.codec),
    output:
        verdict=layout.health("{codec}"),
        sources=layout.health_audio("{codec}", "source"),
        fakes=layout.health_audio("{codec}", "{codec}"),
    log:
        layout.log("health", "{codec}"),
    benchmark:
        layout.timing("health", "{codec}")
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(lambda w: GPU_MEMORY_MB if w.codec in GPU_CODECS else 3000),
        runtime=growing(15),
        gpu=lambda w: int(w.codec in GPU_CODECS),
    params:
        recipe=recipe("health"),
        options=options(**CODEC_OPTIONS, corpus=corpus_place(SPEECH)),
    shell:
        "job {log:q} codecs.health {params:q} --recordings {input.recordings:q} --root {input.root:q} "
        "--weights {input.weights:q} --verdict {output.verdict:q} --sources {output.sources:q} "
        "--fakes {output.fakes:q}"


rule genuine_pass:
    """Resamples the recordings that a portion is the first to use."""
    input:
        planned=lambda w: wiring.new_excerpts(w.part, w.name),
        root=lambda w: wiring.readable(w.part),
    output:
        layout.codec_pass(REAL, "{part}", "{name}"),
    log:
        layout.log("genuine_pass", "{part}-{name}"),
    benchmark:
        layout.timing("genuine_pass", "{part}-{name}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(shard_minutes(cfg, 0.01)),
    params:
        recipe=recipe("genuine_pass"),
        options=options(corpus=lambda w: corpus_place(w.part)),
    shell:
        "job {log:q} mixing.genuine_pass {params:q} --planned {input.planned:q} --root {input.root:q} "
        "--out {output:q}"


PASS_OPTIONS = options(
    **CODEC_OPTIONS,
    corpus=lambda w: None if w.part == MIXTURE else corpus_place(w.part),
    health_check=cfg.health_check,
    results=cfg.results,
)


rule codec_pass:
    """One thread a job is the fastest use of a CPU, and makes the output independent of the core count."""
    input:
        unpack(lambda w: wiring.pass_inputs(w.codec, w.part, w.name)),
    output:
        layout.codec_pass("{codec}", "{part}", "{name}"),
    log:
        layout.log("codec_pass", "{codec}/{part}-{name}"),
    benchmark:
        layout.timing("codec_pass", "{codec}/{part}-{name}")
    wildcard_constraints:
        codec=f"(?!{REAL}/)[^/]+",
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(lambda w: 3000 if cfg.codec(w.codec).source.has_files else 1000),
        runtime=growing(lambda w: shard_minutes(cfg, cfg.codec(w.codec).spec.cost)),
    params:
        recipe=recipe("codec_pass"),
        options=PASS_OPTIONS,
    shell:
        "job {log:q} codecs.codec_pass {params:q} --planned {input.planned:q} --weights {input.weights:q} "
        "--health {input.health:q} --root {input.root:q} --speech {input.speech:q} --scenes {input.scenes:q} "
        "--repeated-speech {input.repeated_speech:q} --repeated-scenes {input.repeated_scenes:q} --out {output:q}"


rule repeats:
    """Gathers what a split's later portions use again, so that no job needs more than two stores of a part."""
    input:
        unpack(lambda w: wiring.repeats_inputs(w.codec, w.part, w.split)),
    output:
        layout.repeats("{codec}", "{part}", "{split}"),
    log:
        layout.log("repeats", "{codec}/{part}-{split}"),
    benchmark:
        layout.timing("repeats", "{codec}/{part}-{split}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(30),
    params:
        recipe=recipe("repeats"),
    shell:
        "job {log:q} mixing.repeats {params:q} --planned {input.planned:q} --passes {input.passes:q} "
        "--out {output:q}"
