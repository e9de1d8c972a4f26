# snakemake --profile profiles/slurm --configfile presets/sascf.yaml
executor: slurm
jobs: 500
local-cores: 4
retries: 2        # each retry asks for more memory and time
latency-wait: 60
# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu
# set-resources:    # every rule that asks for a GPU under `device: cuda`
#   health: {slurm_partition: gpu}
#   gpu_passes: {slurm_partition: gpu}
#   neural: {slurm_partition: gpu}         # these two only with `detection.backbone`
#   neural_scores: {slurm_partition: gpu}
#   neural_without: {slurm_partition: gpu} # and these two with `hold_out: each` as well
#   neural_scores_without: {slurm_partition: gpu}
#   rvc_analyse: {slurm_partition: gpu}    # these three only with `converter: rvc`
#   rvc_health: {slurm_partition: gpu}
#   rvc_convert: {slurm_partition: gpu}
#   rvc_match: {slurm_partition: gpu}      # and this one with `voices: base` as well
