import sys

from sascf.pipeline.job import main

sys.exit(main())
