"""`python -m nablab`, for where the `nablab` command isn't on the path, as in some notebooks."""

from nablab.cli import app

if __name__ == "__main__":
    app(prog_name="nablab")
