# Features, the classifier study, and the detectors.


wildcard_constraints:
    without=r"[^/]+",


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
        tables=lambda w: wiring.sampled_tables(cfg.tasks[w.task], w.features),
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
        unpack(lambda w: wiring.entries(cfg.tasks[w.task])),
        plan=lambda w: layout.plan(cfg.tasks[w.task]),
        rounds=lambda w: wiring.rounds(cfg.tasks[w.task]),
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
        "job {log:q} study.detector {params:q} --plan {input.plan:q} --rounds {input.rounds:q} --out {output:q} "
        "--samples {input.samples:q} --trials {input.trials:q} --test-tables {input.test_tables:q} "
        "--neural-trial {input.neural_trial:q} --neural-detector {input.neural_detector:q} "
        "--neural-scores {input.neural_scores:q}"


rule transfer:
    """Each task's detectors on the other task's test split."""
    input:
        **wiring.transfer_inputs(),
    output:
        layout.transfer,
    log:
        layout.log("transfer"),
    benchmark:
        layout.timing("transfer")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        recipe=recipe("transfer"),
    shell:
        "job {log:q} study.transfer {params:q} --plans {input.plans:q} --summaries {input.summaries:q} "
        "--detectors {input.detectors:q} --test-tables {input.test_tables:q} "
        "--neural-scores {input.neural_scores:q} --out {output:q}"


# With `hold_out: each`, a further round searches and chooses a model without each codec.


use rule trial as trial_without with:
    output:
        layout.trial("{task}", "{features}", "{model}", "{without}"),
    log:
        layout.log("trial", "{task}/without-{without}/{features}-{model}"),
    benchmark:
        layout.timing("trial", "{task}/without-{without}/{features}-{model}")


rule unseen:
    """Refits the best models of one round, and scores the codec that it lacks."""
    input:
        unpack(lambda w: wiring.entries(cfg.tasks[w.task], w.without)),
    output:
        wiring.round_rows("{task}", "{without}"),
    log:
        layout.log("unseen", "{task}/{without}"),
    benchmark:
        layout.timing("unseen", "{task}/{without}")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(8000),
        runtime=growing(240),
    params:
        recipe=recipe("unseen"),
    shell:
        "job {log:q} study.unseen {params:q} --out {output:q} "
        "--samples {input.samples:q} --trials {input.trials:q} --test-tables {input.test_tables:q} "
        "--neural-trial {input.neural_trial:q} --neural-detector {input.neural_detector:q} "
        "--neural-scores {input.neural_scores:q}"
