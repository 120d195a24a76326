import sys

from exdet.cli import main

sys.exit(main())
