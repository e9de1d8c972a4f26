import sys

from sascf.commands.cli import main

sys.exit(main())
