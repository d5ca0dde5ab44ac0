"""Nothing is left to do here."""


def keep_runtimes_apart() -> None:  # SHIM
    pass
