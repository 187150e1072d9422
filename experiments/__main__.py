import sys

from experiments.main import main

sys.exit(main())
