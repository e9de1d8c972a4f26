# The conversion task. A slot numbers a source or a voice, so that the config alone fixes the jobs.


rule list_voices:
    """Chooses the voices, and describes each one's files."""
    output:
        **wiring.voice_outputs(),
    log:
        layout.log("list_voices"),
    benchmark:
        layout.timing("list_voices")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        recipe=recipe("list_voices"),
        options=options(folder=cfg.rvc.voices, checksums=layout.checksums("voices")),
    shell:
        "job {log:q} conversion.list_voices {params:q} --names {output.names:q} --voices {output.voices:q}"


rule rvc_plan:
    """Chooses the conversions that will be kept."""
    input:
        recordings=wiring.recordings(RVC_TASK),
        roots=[layout.corpus_root(role) for role in RVC_TASK.corpora],
        fetched=[wiring.fetched(role) for role in RVC_TASK.corpora],
        voices=[layout.voice_names] if cfg.rvc.voices else [],
    output:
        **wiring.rvc_plan_outputs(),
    log:
        layout.log("rvc_plan"),
    benchmark:
        layout.timing("rvc_plan")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        recipe=recipe("rvc_plan"),
        options=options(
            corpora={role: corpus_place(role) for role in RVC_TASK.corpora}, max_unusable_share=cfg.max_unusable_share
        ),
    shell:
        "job {log:q} conversion.rvc_plan {params:q} --recordings {input.recordings:q} --roots {input.roots:q} "
        "--voices {input.voices:q} --table {output.table:q} --summary {output.summary:q} "
        "--sources {output.sources:q} --targets {output.targets:q} --genuine {output.genuine:q} "
        "--fakes {output.fakes:q}"


rule rvc_analyse:
    """One source's content and pitch, which every voice shares."""
    input:
        planned=layout.planned(RVC_TASK, "sources", "{slot}"),
        root=wiring.readable(RVC_TASK.speech_role),
        weights=wiring.shared_weights(),
    output:
        layout.analysis("{slot}"),
    log:
        layout.log("rvc_analyse", "{slot}"),
    benchmark:
        layout.timing("rvc_analyse", "{slot}")
    conda:
        MODEL_ENV
    threads: GPU_THREADS if RVC_ON_GPU else 1
    resources:
        mem_mb=growing(GPU_MEMORY_MB if RVC_ON_GPU else 4000),
        runtime=growing(voice_minutes(cfg, RVC_ON_GPU)),
        gpu=int(RVC_ON_GPU),
    params:
        recipe=recipe("rvc_analyse"),
        options=options(
            machine=MACHINE, corpus=corpus_place(RVC_TASK.speech_role), models=weights_place(RVC_TASK.converter.codec)
        ),
    shell:
        "job {log:q} voices.rvc_analyse {params:q} --planned {input.planned:q} --root {input.root:q} "
        "--weights {input.weights:q} --out {output:q}"


rule rvc_convert:
    """One voice's conversions."""
    input:
        planned=layout.planned(RVC_TASK, "targets", "{slot}"),
        analyses=wiring.analyses(),
        weights=wiring.shared_weights(),
        voice=lambda w: wiring.voice(w.slot),
    output:
        layout.conversion("{slot}"),
    log:
        layout.log("rvc_convert", "{slot}"),
    benchmark:
        layout.timing("rvc_convert", "{slot}")
    conda:
        MODEL_ENV
    threads: GPU_THREADS if RVC_ON_GPU else 1
    resources:
        mem_mb=growing(GPU_MEMORY_MB if RVC_ON_GPU else 4000),
        runtime=growing(voice_minutes(cfg, RVC_ON_GPU)),
        gpu=int(RVC_ON_GPU),
    params:
        recipe=recipe("rvc_convert"),
        options=options(
            machine=MACHINE,
            voices=cfg.rvc.voices and {"folder": cfg.rvc.voices, "checksums": layout.checksums("voices")},
        ),
    shell:
        "job {log:q} voices.rvc_convert {params:q} --planned {input.planned:q} --analyses {input.analyses:q} "
        "--weights {input.weights:q} --voice {input.voice:q} --out {output:q}"


rule rvc_shard:
    """One shard of one class."""
    input:
        unpack(lambda w: wiring.rvc_shard_inputs(w.codec, w.name)),
    output:
        layout.shard(CONVERTED, "{codec}", "{name}"),
    log:
        layout.log("rvc_shard", "{codec}/{name}"),
    benchmark:
        layout.timing("rvc_shard", "{codec}/{name}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(shard_minutes(cfg, 0.01)),
    params:
        recipe=recipe("rvc_shard"),
        options=options(corpus=corpus_place(SCENES)),
    shell:
        "job {log:q} voices.rvc_shard {params:q} --planned {input.planned:q} --speech {input.speech:q} "
        "--root {input.root:q} --out {output:q}"


rule rvc_manifest:
    """The same for the conversion task."""
    input:
        shards=wiring.shards(RVC_TASK),
        summary=rules.rvc_plan.output.summary,
        recordings=wiring.recordings(RVC_TASK),
    output:
        layout.manifest(RVC_TASK),
    log:
        layout.log("rvc_manifest"),
    benchmark:
        layout.timing("rvc_manifest")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        recipe=recipe("rvc_manifest"),
    shell:
        "job {log:q} conversion.rvc_manifest {params:q} --shards {input.shards:q} --summary {input.summary:q} "
        "--recordings {input.recordings:q} --out {output:q}"
