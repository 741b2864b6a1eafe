import sys

from navsim.cli.main import program_main

if __name__ == "__main__":
    sys.exit(program_main())
