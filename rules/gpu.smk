# Codec passes on a GPU. Starting a card takes as long as a pass, so one job makes all of a codec's that are due.


rule gpu_passes:
    """Stages each pass as it is finished, so that a killed run loses at most one."""
    input:
        lambda w: wiring.inputs_of_all_passes(w.codec),
    output:
        done=temp(layout.gpu_marker("{codec}", "{lane}")),
    log:
        layout.log("gpu_passes", "{codec}-{lane}"),
    benchmark:
        layout.timing("gpu_passes", "{codec}-{lane}")
    conda:
        MODEL_ENV
    threads: GPU_THREADS
    resources:
        mem_mb=growing(GPU_MEMORY_MB),
        runtime=growing(lambda w: gpu_minutes(cfg, cfg.codec(w.codec).spec.cost)),
        gpu=1,
    params:
        recipe=recipe("gpu_passes"),
        options=options(**CODEC_OPTIONS, results=cfg.results),
    shell:
        "job {log:q} codecs.gpu_passes {params:q} --done {output.done:q}"


rule gpu_pass:
    """Takes the place of `codec_pass`, so that passes are still scheduled and regenerated one by one."""
    input:
        unpack(lambda w: wiring.pass_inputs(w.codec, w.part, w.name)),
        staged=lambda w: wiring.gpu_marker(w.codec, w.part, w.name, cards=GPUS),
    output:
        layout.codec_pass("{codec}", "{part}", "{name}"),
    log:
        layout.log("gpu_pass", "{codec}/{part}-{name}"),
    wildcard_constraints:
        codec=any_of(*GPU_CODECS),
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(200),
        runtime=growing(10),
    params:
        recipe=recipe("codec_pass"),
        options=PASS_OPTIONS,
    shell:
        "job {log:q} collecting.gpu_pass {params:q} --planned {input.planned:q} --weights {input.weights:q} "
        "--health {input.health:q} --root {input.root:q} --speech {input.speech:q} --scenes {input.scenes:q} "
        "--repeated-speech {input.repeated_speech:q} --repeated-scenes {input.repeated_scenes:q} --out {output:q}"


ruleorder: gpu_pass > codec_pass
