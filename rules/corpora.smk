# From corpora to the plan.


rule download_corpus:
    """Runs on the submitting host, since compute nodes often have no network."""
    output:
        build.corpus_marker("{corpus}"),
    log:
        build.logs / "download/{corpus}.log",
    localrule: True
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(720),
    shell:
        "job {log:q} corpora.download {wildcards.corpus}"


rule scan:
    """Decodes every recording once, and lists the unusable ones."""
    input:
        lambda w: build.downloads_for(w.role),
    output:
        table=build.recordings("{role}"),
        unusable=build.unusable("{role}"),
    log:
        build.logs / "scan/{role}.log",
    conda:
        CPU_ENV
    threads: 4
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        recipe=lambda w: recipes.scan(w.role),
    shell:
        "job {log:q} corpora.scan {wildcards.role}"


rule plan:
    """Pairs each clip with an utterance and a scene."""
    input:
        speech=build.recordings("speech"),
        scenes=build.recordings("scenes"),
    output:
        build.plan,
    log:
        build.logs / "plan.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        recipe=recipes.plan(),
    shell:
        "job {log:q} corpora.plan"
