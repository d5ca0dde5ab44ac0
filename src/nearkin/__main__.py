"""`python -m nearkin`, which is also how torchrun starts it."""

from nearkin.cli import main

if __name__ == "__main__":
    main()
