# Voice conversion. A slot numbers a source or a voice, so that the config alone fixes the jobs.


rule rvc_plan:
    """Chooses the conversions that will be kept."""
    input:
        [build.recordings(role) for role in build.roles("rvc")],
    output:
        plan=build.plan_of("rvc"),
        cast=build.cast,
    log:
        build.logs / "rvc/plan.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(20),
    params:
        recipe=lambda _: recipes.rvc_plan(),
    shell:
        "job {log:q} voices.rvc_plan"


rule rvc_analyse:
    """One source's content and pitch, which every voice shares."""
    input:
        plan=rules.rvc_plan.output,
        sources=build.recordings(build.rvc_role),
        weights=[build.weights_marker("RVC")] if build.config.rvc.voices else [],
    output:
        build.analysis_file("{slot}"),
    log:
        build.logs / "rvc/analyse-{slot}.log",
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(build.rvc_minutes),
        gpu=int(GPUS and build.config.rvc.converter == "rvc"),
    params:
        recipe=lambda _: recipes.analysis(),
    shell:
        "job {log:q} voices.analyse {wildcards.slot}"


rule rvc_convert:
    """One voice's conversions."""
    input:
        plan=rules.rvc_plan.output,
        analyses=build.rvc_parts_of("real"),
    output:
        build.conversion_file("{slot}"),
    log:
        build.logs / "rvc/convert-{slot}.log",
    conda:
        MODEL_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(build.rvc_minutes),
        gpu=int(GPUS and build.config.rvc.converter == "rvc"),
    params:
        recipe=lambda w: recipes.conversion(int(w.slot)),
    shell:
        "job {log:q} voices.convert {wildcards.slot}"


rule rvc_shard:
    """One shard of one class."""
    input:
        plan=rules.rvc_plan.output.plan,
        sources=[build.recordings(role) for role in build.roles("rvc")],
        speech=lambda w: build.rvc_parts_of(w.codec),
    output:
        build.shard_file(Shard("rvc", "{codec}", "{name}")),
    log:
        build.logs / "rvc/{codec}/{name}.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(build.shard_minutes(0.01)),
    params:
        recipe=recipes.shard("rvc"),
    shell:
        "job {log:q} voices.rvc_shard {wildcards.codec} {wildcards.name}"


rule rvc_card:
    """Adds the rvc config to the card."""
    input:
        build.shard_files("rvc"),
    output:
        build.manifest("rvc"),
    log:
        build.logs / "card/rvc.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        recipe=recipes.card("rvc"),
    shell:
        "job {log:q} cards.card rvc"
