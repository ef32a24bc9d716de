"""`python -m idps`, for when the scripts folder is not on the path."""

from idps.cli import main

if __name__ == "__main__":
    main()
