"""`python -m prep_assets` is `prep`."""

from prep_assets.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
