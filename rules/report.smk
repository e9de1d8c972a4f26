# The report.


rule page:
    """The report."""
    input:
        manifests=[layout.manifest(task) for task in TASKS],
        examples=[wiring.shards(task, "test") for task in TASKS],
        summaries=[layout.study_files(task.name, [SUMMARY]) for task in cfg.studied_tasks],
        transfer=layout.transfer,
    output:
        report=report(layout.report, category="Report"),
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
        "--summaries {input.summaries:q} --transfer {input.transfer:q} --report {output.report:q}"
