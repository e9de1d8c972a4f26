import sys

from sascf.cli.main import main

sys.exit(main())
