"""`python -m webapp` is `naam`, for where the scripts directory is not on the PATH."""

from webapp.cli import main

if __name__ == "__main__":
    main()
