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
        options=options(folder=cfg.rvc.voice_folder, checksums=layout.checksums("voices")),
    shell:
        "job {log:q} conversion.list_voices {params:q} --names {output.names:q} --voices {output.voices:q}"


rule rvc_plan:
    """Chooses the conversions that will be kept."""
    input:
        recordings=wiring.recordings(RVC_TASK),
        roots=[layout.corpus_root(role) for role in RVC_TASK.corpora],
        fetched=[wiring.fetched(role) for role in RVC_TASK.corpora],
        voices=[layout.voice_names] if cfg.rvc.voice_folder else [],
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
        "--fakes {output.fakes:q} --references {output.references:q}"


rule rvc_analyse:
    """Some sources' content and pitch, which every voice shares."""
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


rule rvc_match:
    """How far some of the base model's speaker ids are from each target."""
    input:
        planned=rules.rvc_plan.output.targets,
        analyses=wiring.analyses(),
        voice=lambda w: wiring.voice(w.slot),
    output:
        layout.id_distances("{slot}"),
    log:
        layout.log("rvc_match", "{slot}"),
    benchmark:
        layout.timing("rvc_match", "{slot}")
    conda:
        MODEL_ENV
    threads: GPU_THREADS if RVC_ON_GPU else 1
    resources:
        mem_mb=growing(GPU_MEMORY_MB if RVC_ON_GPU else 4000),
        runtime=growing(voice_minutes(cfg, RVC_ON_GPU)),
        gpu=int(RVC_ON_GPU),
    params:
        recipe=recipe("rvc_match"),
        options=options(machine=MACHINE, voices=wiring.voices_place()),
    shell:
        "job {log:q} voices.rvc_match {params:q} --planned {input.planned:q} --analyses {input.analyses:q} "
        "--voice {input.voice:q} --out {output:q}"


rule rvc_assign:
    """Gives each target a speaker id of its own."""
    input:
        wiring.id_distances(),
    output:
        layout.speaker_ids,
    log:
        layout.log("rvc_assign"),
    benchmark:
        layout.timing("rvc_assign")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        recipe=recipe("rvc_assign"),
    shell:
        "job {log:q} voices.rvc_assign {params:q} --distances {input:q} --out {output:q}"


VOICE_OPTIONS = options(
    machine=MACHINE,
    models=weights_place(RVC_TASK.converter.codec),
    voices=wiring.voices_place(),
    health_check=cfg.health_check,
    results=cfg.results,
)


rule rvc_health:
    """A voice proves itself on a few utterances before it converts the rest."""
    input:
        unpack(lambda w: wiring.voice_inputs(w.slot)),
    output:
        verdict=layout.voice_health("{slot}"),
        source=layout.voice_health_audio("{slot}", "source"),
        fake=layout.voice_health_audio("{slot}", "fake"),
    log:
        layout.log("rvc_health", "{slot}"),
    benchmark:
        layout.timing("rvc_health", "{slot}")
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(GPU_MEMORY_MB if RVC_ON_GPU else 4000),
        runtime=growing(15),
        gpu=int(RVC_ON_GPU),
    params:
        recipe=recipe("rvc_health"),
        options=VOICE_OPTIONS,
    shell:
        "job {log:q} voices.rvc_health {params:q} --planned {input.planned:q} --analyses {input.analyses:q} "
        "--voice {input.voice:q} --matches {input.matches:q} --verdict {output.verdict:q} "
        "--source {output.source:q} --fake {output.fake:q}"


rule rvc_convert:
    """One voice's conversions."""
    input:
        unpack(lambda w: wiring.voice_inputs(w.slot)),
        weights=wiring.shared_weights(),
        health=lambda w: wiring.voice_health(w.slot),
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
        options=VOICE_OPTIONS,
    shell:
        "job {log:q} voices.rvc_convert {params:q} --planned {input.planned:q} --analyses {input.analyses:q} "
        "--weights {input.weights:q} --voice {input.voice:q} --matches {input.matches:q} --health {input.health:q} "
        "--out {output:q}"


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
        options=options(corpus=corpus_place(SCENES) if cfg.rvc.mix_scenes else None),
    shell:
        "job {log:q} voices.rvc_shard {params:q} --planned {input.planned:q} --speech {input.speech:q} "
        "--root {input.root:q} --out {output:q}"


rule rvc_manifest:
    """The same for the conversion task."""
    input:
        shards=wiring.shards(RVC_TASK),
        summary=rules.rvc_plan.output.summary,
        recordings=wiring.recordings(RVC_TASK),
        matches=wiring.matches(),
        health=wiring.voice_health(*range(RVC_TASK.target_count)),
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
        options=options(results=cfg.results),
    shell:
        "job {log:q} conversion.rvc_manifest {params:q} --shards {input.shards:q} --summary {input.summary:q} "
        "--recordings {input.recordings:q} --matches {input.matches:q} --health {input.health:q} --out {output:q}"
