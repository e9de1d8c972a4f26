# snakemake --profile profiles/slurm --configfile presets/sascf.yaml
executor: slurm
jobs: 500
local-cores: 4
retries: 2        # each retry asks for more memory and time
latency-wait: 60
# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu
# set-resources:
#   codec_pass: {slurm_partition: gpu}
#   health: {slurm_partition: gpu}
