# Mixing the passes into shards, and the card.


rule mix:
    """One shard of one condition and codec."""
    input:
        plan=build.plan,
        passes=lambda w: sum(build.parts_of(shard_of(w)).values(), []),
    output:
        build.shard_file(Shard("{condition}", "{codec}", "{name}")),
    log:
        build.logs / "mix/{condition}/{codec}/{name}.log",
    wildcard_constraints:
        condition="|".join(CONDITIONS),
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(build.shard_minutes(0.002)),
    params:
        recipe=lambda w: recipes.shard(w.condition),
    shell:
        "job {log:q} shards.shard {wildcards.condition} {wildcards.codec} {wildcards.name}"


rule card:
    """Lists the shards that load."""
    input:
        shards=build.shard_files("codec"),
        health=build.health_of(*build.codecs),
    output:
        manifest=build.manifest("codec"),
        card=build.card,
    log:
        build.logs / "card/codec.log",
    conda:
        CPU_ENV
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        recipe=recipes.card("codec"),
    shell:
        "job {log:q} cards.card codec"
