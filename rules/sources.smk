# What a build is made from: corpora and weights, each described by its checksums.


rule download_corpus:
    """Runs on the submitting host, since compute nodes often have no network."""
    output:
        marker=layout.fetched_marker("{folder}"),
    log:
        layout.log("download_corpus", "{folder}"),
    benchmark:
        layout.timing("download_corpus", "{folder}")
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(720),
    params:
        recipe=recipe("download_corpus"),
    shell:
        "job {log:q} sources.download_corpus {params:q} --marker {output.marker:q}"


rule scan:
    """Decodes every recording once, and lists the unusable ones."""
    input:
        lambda w: wiring.fetched(w.role),
    output:
        **wiring.scan_outputs("{role}"),
    log:
        layout.log("scan", "{role}"),
    benchmark:
        layout.timing("scan", "{role}")
    conda:
        CPU_ENV
    threads: 4
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        recipe=recipe("scan"),
        options=options(
            folder=lambda w: layout.corpus_folder(cfg.corpora[w.role]),
            checksums=lambda w: layout.checksums(w.role),
            findings=lambda w: layout.findings(w.role),
            results=cfg.results,
        ),
    shell:
        "job {log:q} sources.scan {params:q} --table {output.table:q} --root {output.root:q} "
        "--unusable {output.unusable:q}"


rule download_weights:
    """Runs on the submitting host, since compute nodes often have no network."""
    output:
        files=layout.weights("{model}"),
    log:
        layout.log("download_weights", "{model}"),
    benchmark:
        layout.timing("download_weights", "{model}")
    wildcard_constraints:
        model=any_of(*cfg.models),
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(120),
    params:
        recipe=recipe("download_weights"),
        options=options(weights=lambda w: cfg.models[w.model].as_json(), checksums=lambda w: layout.checksums(w.model)),
    shell:
        "job {log:q} sources.download_weights {params:q} --files {output.files:q}"
