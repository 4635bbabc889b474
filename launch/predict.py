"""The same as `jaxsod predict`."""

import sys

from jaxsod.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
