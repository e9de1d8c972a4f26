# The report.


rule page:
    """The report, with each task's detector tried on the other task."""
    input:
        manifests=[layout.manifest(task) for task in TASKS],
        examples=[wiring.shards(task, "test") for task in TASKS],
        plans=[layout.plan(task) for task in cfg.studied_tasks],
        summaries=[layout.study_files(task.name, [SUMMARY]) for task in cfg.studied_tasks],
        detectors=[layout.study_files(task.name, [BEST_DETECTOR]) for task in cfg.studied_tasks],
        test_tables=[wiring.test_tables(task) for task in cfg.studied_tasks],
    output:
        report=report(layout.report, category="Report"),
        transfer=layout.transfer,
    log:
        layout.log("page"),
    benchmark:
        layout.timing("page")
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        recipe=recipe("page"),
        options=options(timings=layout.timings),
    shell:
        "job {log:q} report.page {params:q} --manifests {input.manifests:q} --examples {input.examples:q} "
        "--plans {input.plans:q} --summaries {input.summaries:q} --detectors {input.detectors:q} "
        "--test-tables {input.test_tables:q} --report {output.report:q} --transfer {output.transfer:q}"
