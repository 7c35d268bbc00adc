"""Which approved applications to verify."""

from collections.abc import Collection
from hashlib import sha256
from heapq import nsmallest


def draw_checks(applications: Collection[str], budget: int, seed: str) -> list[str]:
    """Return up to `budget` applications, each as likely as any other.

    They are those with the lowest SHA-256 of `seed:application`, so anyone can repeat the draw.
    Neither the order of the list nor repeats in it matter. The seed must stay unknown to
    applicants until the list is closed.
    """
    return nsmallest(
        budget, set(applications), key=lambda name: sha256(f"{seed}:{name}".encode()).digest()
    )
