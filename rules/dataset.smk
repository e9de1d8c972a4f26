# The codec task's shards and manifest, and the one card.


rule mix:
    """One shard of one condition and codec."""
    input:
        unpack(lambda w: wiring.mix_inputs(w.condition, w.codec, w.name)),
    output:
        layout.shard("{condition}", "{codec}", "{name}"),
    log:
        layout.log("mix", "{condition}/{codec}/{name}"),
    benchmark:
        layout.timing("mix", "{condition}/{codec}/{name}")
    wildcard_constraints:
        condition=any_of(*CONDITIONS),
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(shard_minutes(cfg, 0.002)),
    params:
        recipe=recipe("mix"),
    shell:
        "job {log:q} mixing.mix {params:q} --planned {input.planned:q} --speech {input.speech:q} "
        "--scenes {input.scenes:q} --mixtures {input.mixtures:q} --repeated-speech {input.repeated_speech:q} "
        "--repeated-scenes {input.repeated_scenes:q} --out {output:q}"


rule manifest:
    """Lists the codec task's shards, and what their records say."""
    input:
        shards=wiring.shards(CODEC_TASK),
        summary=rules.plan.output.summary,
        recordings=wiring.recordings(CODEC_TASK),
        health=wiring.health(*CODEC_TASK.codecs),
    output:
        layout.manifest(CODEC_TASK),
    log:
        layout.log("manifest"),
    benchmark:
        layout.timing("manifest")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        recipe=recipe("manifest"),
        options=options(results=cfg.results),
    shell:
        "job {log:q} cards.manifest {params:q} --shards {input.shards:q} --summary {input.summary:q} "
        "--recordings {input.recordings:q} --health {input.health:q} --out {output:q}"


rule card:
    """Runs on the submitting host, which alone knows the targets, and so which tasks belong on the card."""
    input:
        manifests=lambda _: [layout.manifest(task) for task in this_run.tasks_on_card],
    output:
        card=layout.card,
        licence=layout.licence,
        settings=layout.settings,
    log:
        layout.log("card"),
    benchmark:
        layout.timing("card")
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        recipe=lambda _: recipes.of("card", tasks=" ".join(task.name for task in this_run.tasks_on_card)),
        options=options(config=cfg.model_dump(mode="json", exclude={"overwrite"})),
    shell:
        "job {log:q} cards.card {params:q} --manifests {input.manifests:q} --card {output.card:q} "
        "--licence {output.licence:q} --settings {output.settings:q}"
