import sys

from seedcrawl.cli.main import main

sys.exit(main())
