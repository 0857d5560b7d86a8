"""`python -m prep_assets` is `prep`."""

from prep_assets.cli.main import program

if __name__ == "__main__":
    program()
