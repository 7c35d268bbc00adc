"""Every key of a row, every mark and every key in Redis is built here, and nowhere else.

A *token* is a keyed hash that stands for text which must not be stored, such as a subject's id.
Ids sort by time. The commonest prefixes are short, since each decision repeats them.
"""

from typing import NamedTuple

from recourse_bandit.records.decision import Decision, State
from recourse_bandit.records.identity import id_floor

META, API_KEYS, PROBE, STUDY = "meta", "keys", "probe", "study"
NOBODY = "-"  # the token of a person without a subject id

# Marks that end in a decision's id.
KEPT, ERASED = "kept/", "erased/"  # by whether its personal part is still there
DUE = "due/"  # open plans, by deadline
# Marks that end in the key of a row.
DOCUMENTS, HELD, VERSIONS = "document/", "held/", "version/"


def in_redis(namespace: str, deployment: str, part: str) -> str:
    """The braces keep all of a namespace in one slot."""
    return f"{{{namespace}}}:2:{deployment}:{part}"


def deployments_in_redis(namespace: str) -> str:
    return f"{{{namespace}}}:2:deployments"


def decision(id: str) -> str:
    return f"d/{id}"


def particulars(id: str) -> str:
    return f"p/{id}"


def subject(token: str) -> str:
    return f"s/{token}"


def news(id: str) -> str:
    return f"n/{id}"


def retry(token: str) -> str:
    return f"retry/{token}"


def document(kind: str, token: str = "") -> str:
    return f"{DOCUMENTS}{kind}/{token}"


def version(name: str) -> str:
    return f"{VERSIONS}{name}"


def version_files(name: str) -> str:
    return f"{VERSIONS}{name}/files"


def piece(digest: str) -> str:
    """The row of one piece of a file, which versions may share."""
    return f"{VERSIONS}piece/{digest}"


def spent(token: str) -> str:
    """The row of a signed token that has been used."""
    return f"spent/{token}"


def spent_until(moment: float, row: str) -> str:
    return spent(f"{id_floor(moment)}/{id_in(row)}")


def snapshot(fold: str, fingerprint: str) -> str:
    return f"snapshot/{fold}/{fingerprint}"


def in_state(state: State) -> str:
    return DUE if state in ("pending", "expired") else f"{state}/"


def state_mark(made: Decision) -> str:
    """List an open plan by its deadline, and any other decision by its state."""
    if (stage := made.stage) == "pending":
        return f"{DUE}{id_floor(made.deadline or 0)}/{made.id}"
    return f"{stage}/{made.id}"


def earlier_decisions(token: str) -> str:
    """Prefixes the ids of a subject's decisions that their own row no longer lists."""
    return f"subject/{token}/"


def belongings(token: str) -> str:
    return f"owns/{token}/"


class Holder(NamedTuple):
    """Whose a private row is, and since when it has been kept. Decisions need none."""

    subject: str  # a token
    since: str  # from `id_floor`

    def marks(self, key: str) -> list[str]:
        by_age = f"{HELD}{self.since}/{self.subject}/{key}"
        if self.subject == NOBODY:
            return [by_age]
        return [by_age, f"{belongings(self.subject)}{self.since}/{key}"]


def held_row(mark: str) -> tuple[Holder, str]:
    """Read either of a holder's marks."""
    _, first, second, key = mark.split("/", 3)
    return Holder(second, first) if mark.startswith(HELD) else Holder(first, second), key


def id_in(mark: str) -> str:
    return mark.rpartition("/")[2]


def is_news(key: str) -> bool:
    return key.startswith(news(""))


def under(prefix: str) -> tuple[str, str]:
    """Return the range of the marks that start with `prefix`."""
    return prefix, f"{prefix}\x7f"
