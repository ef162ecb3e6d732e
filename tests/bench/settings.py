"""What the variables of `make bench` ask for. make passes them on in the environment."""

import os

QUICK = os.environ.get("QUICK", "0") != "0"
WITH_PEERS = os.environ.get("PEERS", "1") != "0"
SOAK_MINUTES = float(os.environ.get("MINUTES", 30))
ASPROF = os.environ.get("ASPROF")


def usually(full: int, quick: int) -> int:
    return quick if QUICK else full
