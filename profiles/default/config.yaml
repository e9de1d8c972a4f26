# Snakemake loads this by itself, also beside another profile.
scheduler: greedy       # jobs are alike, so solving for the best order only costs time
ignore-incomplete: true # files appear only when whole, and sascf's records say which are finished
drop-metadata: true     # those records, in the results folder, also decide what is made again
nolock: true            # sascf locks the results folder itself, in a way that a kill releases
keep-going: true        # one broken codec does not stop the others
