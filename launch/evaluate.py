"""The same as `jaxsod evaluate`."""

import sys

from jaxsod.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
