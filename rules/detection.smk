# Features, the classifier study, the detectors and the report.


rule extract:
    """One shard's blocks, measured."""
    input:
        build.shard_file(Shard("{condition}", "{codec}", "{name}")),
    output:
        build.feature_file("{feature_set}", Shard("{condition}", "{codec}", "{name}")),
    log:
        build.logs / "features/{feature_set}/{condition}/{codec}/{name}.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(build.shard_minutes(0.02)),
    params:
        recipe=lambda w: recipes.features(w.feature_set),
    shell:
        "job {log:q} features.extract {wildcards.feature_set} {wildcards.condition} {wildcards.codec} {wildcards.name}"


rule sample:
    """The seeded, capped share of the blocks that every model learns from."""
    input:
        plan=lambda w: build.plan_of(w.task),
        features=lambda w: build.sampled_files(w.feature_set, w.task),
    output:
        build.sample_file("{task}", "{feature_set}"),
    log:
        build.logs / "study/{task}/{feature_set}.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        recipe=recipes.study("max_blocks"),
    shell:
        "job {log:q} study.sample {wildcards.task} {wildcards.feature_set}"


rule trial:
    """One classifier's search and cross-validation."""
    input:
        rules.sample.output,
    output:
        build.trial_file("{task}", "{feature_set}", "{model}"),
    log:
        build.logs / "study/{task}/{feature_set}-{model}.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(240),
    params:
        recipe=lambda w: recipes.study("folds", "trials", "search_folds", model=w.model),
    shell:
        "job {log:q} study.trial {wildcards.task} {wildcards.feature_set} {wildcards.model}"


rule detector:
    """Refits the best model, calibrates it, and scores the test split once."""
    input:
        trials=lambda w: build.trial_files(w.task),
        samples=lambda w: [build.sample_file(w.task, name) for name in build.config.detection.feature_sets],
        features=lambda w: [
            file for name in build.config.detection.feature_sets for file in build.feature_files(name, w.task)
        ],
    output:
        build.detector_files("{task}"),
    log:
        build.logs / "study/{task}/detector.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(8000),
        runtime=growing(240),
    params:
        recipe=recipes.detector(),
    shell:
        "job {log:q} study.detector {wildcards.task}"


rule page:
    """The report, with each task's detector tried on the other task."""
    input:
        manifests=[build.manifest(task) for task in build.tasks],
        detectors=[build.detector_files(task) for task in build.studied_tasks],
    output:
        report(build.report, category="Report"),
    log:
        build.logs / "report.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        recipe=recipes.report(),
    shell:
        "job {log:q} report.page"
