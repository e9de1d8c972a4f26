# The conversion task. A slot numbers a source or a voice, so that the config alone fixes the jobs.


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
        "job {log:q} plans.rvc_plan {params:q} --recordings {input.recordings:q} --roots {input.roots:q} "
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
