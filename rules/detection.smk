# Features, the classifier study, and the detectors.


rule extract:
    """One shard's blocks, measured."""
    input:
        shard=layout.shard("{condition}", "{codec}", "{name}"),
    output:
        layout.feature_table("{table}", "{condition}", "{codec}", "{name}"),
    log:
        layout.log("extract", "{table}/{condition}/{codec}/{name}"),
    benchmark:
        layout.timing("extract", "{table}/{condition}/{codec}/{name}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(shard_minutes(cfg, 0.02)),
    params:
        recipe=recipe("extract"),
    shell:
        "job {log:q} features.extract {params:q} --shard {input.shard:q} --out {output:q}"


rule sample:
    """The seeded, capped share of the blocks that every model learns from."""
    input:
        plan=lambda w: layout.plan(cfg.tasks[w.task]),
        tables=lambda w: wiring.feature_tables(cfg.tasks[w.task], cfg.tables_of(w.features)),
    output:
        layout.sample("{task}", "{features}"),
    log:
        layout.log("sample", "{task}/{features}"),
    benchmark:
        layout.timing("sample", "{task}/{features}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        recipe=recipe("sample"),
    shell:
        "job {log:q} study.sample {params:q} --plan {input.plan:q} --tables {input.tables:q} --out {output:q}"


rule trial:
    """One classifier's search and cross-validation."""
    input:
        sample=rules.sample.output,
    output:
        layout.trial("{task}", "{features}", "{model}"),
    log:
        layout.log("trial", "{task}/{features}-{model}"),
    benchmark:
        layout.timing("trial", "{task}/{features}-{model}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(240),
    params:
        recipe=recipe("trial"),
    shell:
        "job {log:q} study.trial {params:q} --sample {input.sample:q} --out {output:q}"


rule detector:
    """Refits the best model, calibrates it, and scores the test split once."""
    input:
        samples=[layout.sample("{task}", features) for features in cfg.detection.feature_sets],
        trials=[layout.trial("{task}", *entrant) for entrant in cfg.detection.entrants],
        test_tables=lambda w: wiring.test_tables(cfg.tasks[w.task]),
    output:
        layout.study_files("{task}"),
    log:
        layout.log("detector", "{task}"),
    benchmark:
        layout.timing("detector", "{task}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(8000),
        runtime=growing(240),
    params:
        recipe=recipe("detector"),
    shell:
        "job {log:q} study.detector {params:q} --samples {input.samples:q} --trials {input.trials:q} "
        "--test-tables {input.test_tables:q} --out {output:q}"
