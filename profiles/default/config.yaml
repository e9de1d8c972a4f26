# Snakemake loads this by itself, also beside another profile.
scheduler: greedy                            # jobs are alike, so solving for the best order only costs time
rerun-triggers: [mtime, params, input, code] # not the environment: changing the device rebuilds nothing
rerun-incomplete: true                       # after a kill, the same command resumes
nolock: true                                 # sascf locks the results folder itself, in a way that a kill releases
keep-going: true                             # one broken codec does not stop the others
