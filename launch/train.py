"""The same as `jaxsod train`."""

import sys

from jaxsod.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
