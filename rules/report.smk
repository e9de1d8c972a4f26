# The report.


rule page:
    """The report, with its table of the codecs' quality and its figures as files."""
    input:
        **wiring.page_inputs(),
    output:
        report=report(layout.report, category="Report"),
        quality=layout.quality,
        figures=wiring.figures(),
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
        "--sources {input.sources:q} --fakes {input.fakes:q} --summaries {input.summaries:q} "
        "--scores {input.scores:q} --transfer {input.transfer:q} --report {output.report:q} "
        "--quality {output.quality:q} --figures {output.figures:q}"
