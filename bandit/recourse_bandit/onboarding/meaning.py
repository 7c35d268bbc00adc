"""What a column's name and values say about it. Names are matched by whole words."""

import re
import unicodedata
from collections.abc import Collection

_PROTECTED_NAMES = {
    "age": r"aged?|age(group|band|range|cat|years)|(applicant|customer|patient)age|dob|yob|born"
    r"|birth\w*|(date|year)ofbirth|senior citizen|^(is )?senior$|elderly"
    r"|^alter$|edad|idade|^eta$|leeftijd",
    "sex or gender": r"sex[eo]?|sexual\w*|\w*gender\w*|(fe)?male|(wo)?man$|geschlecht|genero|sesso",
    "race or origin": r"race|racial|raza|ethnic\w*|hispanic|latin[oax]|caucasian|african|caste"
    r"|indigenous|minority|skin colou?r|ancestry|language",
    "marital or family status": r"marital\w*|(un|ever)?married|marriage|divorced|widow\w*|spouse$"
    r"|^(is )?single( parent)?$|(personal|civil|family|familial|relationship) ?status"
    r"|^relationship$|^(has )?partner$|familienstand|estado civil",
    "nationality": r"nationalit\w*|citizen\w*|foreign ?(worker|national|born)|foreigner"
    r"|immigra\w*|native ?country|national origin|country of origin|visa status|refugee",
    "pregnancy": r"pregnan\w*|^preg$|maternity|gravid\w*|^parity$",
    "dependants": r"depend[ae]nts|^(num|no|n) (of )?depend[ae]nt|children|kids"
    r"|(family|household) (size|members)|fam members",
    "religion": r"religio\w*|faith$",
    "disability": r"disabilit\w*|disabled|handicap\w*",
    "genetics": r"pedigree\w*|genetic\w*|genotype|heredit\w*|family (history|hx)|famhist",
    "veteran status": r"veteran|military",
    "public assistance": r"public assistance|welfare",
}
# Each pattern must be found among a column's categories.
_PROTECTED_VALUES = {
    "sex or gender": [r"females?|wom[ae]n|weiblich|femme|mujer"],
    "marital or family status": [r"(un)?married|divorced|widow(ed)?|husband|wife"],
    "race or origin": [r"asian|hispanic|latin[oax]|caucasian|african", r"white|black|caucasian"],
    "religion": [r"christian|muslim|jewish|hindu|buddhist|catholic|protestant"],
    "nationality": [r"citizen|immigrant|foreigner"],
}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_THINGS = (
    r"account|acct|credit|trade\w*|loan|file|line|vehicle|car|property|house|home|building"
    r"|business|company|firm|device|debt|invoice"
)
_UNCHANGEABLE = {
    "a trait of the body": r"height|blood (type|group)",
    "a record of the past": r"history$|ever",
    "where a person lives": r"zip\w*|post ?code|postal|country|county|province|region|city"
    r"|district|neighbou?rhood|^(addr |address |home |us )?state$",
    "what the application is for": r"purpose",
}
_SPANS = r"length|years?|yrs|months?|duration|time"
_POSTS = r"emp|employ\w*|job|work|residence|address"
_IDENTIFIER = (
    r"(id|uuid|guid|identifier|ssn|iban|mrn|passport|e ?mail|surname|username|url)$|^id|^unnamed 0$"
    r"|^(index|key|row|ref|reference|no|nr)$|^(full |first |last |given |family |middle )?name$"
    r"|(first|last|full)name|(tele)?phone$|^(street |home |e ?mail |ip )?address$|^street$"
    r"|(customer|client|patient|applicant|borrower|member|user|subject|account|loan|case|row|record"
    r"|application|phone|mobile|card|serial|policy|security|doctor|officer)"
    r" ?(id|no|nr|number|key|ref|name)$"
)
_MEASURED_IN_THE_LIVING = (
    r"glucose|blood ?pressure|bp|sbp|dbp|systolic|diastolic|bmi|body mass|insulin|skin ?thickness"
    r"|skinfold|chol\w*|[hl]dl|triglycerides?|heart ?rate|pulse|^(body )?weight|height|waist"
    r"|creatinine|ha?emoglobin|hb ?a 1 c|fico|credit score"
)


def words(text: str) -> str:
    """Spell a name as lower-case words.

    >>> words("MaxHR_lt40")
    'max hr lt 40'
    """
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", _CAMEL_HUMP.sub(" ", plain).casefold()))


def readable(name: str) -> str | None:
    """Return a name as a sentence would hold it, if that differs.

    >>> readable("MaxHR"), readable("LIMIT_BAL"), readable("BMI")
    ('max HR', 'limit bal', None)
    """
    spaced = re.sub(r"(?<=[a-z]{3})(?=\d)|(?<=\d)(?=[A-Z][a-z])|_", " ", _CAMEL_HUMP.sub(" ", name))
    if spaced == name or " " in name or name.casefold() in ("hba1c", "egfr", "ph", "spo2"):
        return None
    keeps_capitals = not name.isupper()
    parts = [part if keeps_capitals and part.isupper() else part.lower() for part in spaced.split()]
    return " ".join(parts) or None


def says(text: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words(text)))


def protected_as(name: str, categories: Collection[object]) -> str | None:
    """Return the protected attribute that a column holds, if any."""
    for attribute, pattern in _PROTECTED_NAMES.items():
        if says(name, pattern) and not (attribute == "age" and _is_age_of_a_thing(name)):
            return attribute
    texts = [category for category in categories if isinstance(category, str)]
    for attribute, patterns in _PROTECTED_VALUES.items():
        if all(any(says(text, pattern) for text in texts) for pattern in patterns):
            return attribute
    initials = set(map(words, texts))
    if {"f", "m"} <= initials <= {"f", "m", "x", "u", "o", "other", "unknown"}:
        return None if says(name, "charge|offen[cs]e") else "sex or gender"  # felony, misdemeanour
    return None


def unchangeable_as(name: str) -> str | None:
    if _is_age_of_a_thing(name):
        return "changed only by time"
    return next((why for why, pattern in _UNCHANGEABLE.items() if says(name, pattern)), None)


def _is_age_of_a_thing(name: str) -> bool:
    return says(name, rf"({_THINGS}) age|age (of )?(\w+ )?({_THINGS})") and not says(name, "age at")


def is_education(name: str) -> bool:
    about = r"edu|educ|education\w*|schooling|qualification|^(has |highest |academic )?degree$"
    return says(name, about) and not says(name, r"loans?|spend\w*|expenses?|costs?|debt|fees?")


def is_job(name: str) -> bool:
    return says(name, r"(job|occupation|position|skill|career)( level| grade| type| class)?$")


def is_elapsed_time(name: str) -> bool:
    if says(name, r"hours|per|part time|full time"):
        return False
    return says(name, "since|tenure|seniority") or (says(name, _SPANS) and says(name, _POSTS))


def is_identifier(name: str) -> bool:
    return says(name, _IDENTIFIER)


def is_date(name: str) -> bool:
    events = r"^(opened|closed|created|issued|applied|joined|when)$"
    return says(name, rf"(date|timestamp|dob|at|on)$|^date|{events}")


def is_code(name: str) -> bool:
    """Tell whether whole numbers under this name are likely to stand for categories."""
    kinds = (
        r"(type|code|category|cat|kind|purpose|occupation|industry|sector|channel|branch|product"
        r"|region|state|country|housing|marriage|race|ethnicity|religion|nationality|sex|gender"
        r"|(marital|personal|employment|housing) status)$"
    )
    return says(name, kinds) and not says(name, r"n|num|number|count|years|months|per|in|at")


def cannot_be_zero(name: str) -> bool:
    differences = r"dose|units|change|gain|loss|diff|delta|days|count|meds?"
    return says(name, _MEASURED_IN_THE_LIVING) and not says(name, differences)


def is_share(name: str) -> bool:
    return says(name, r"percent\w*|pct|share|fraction|ratio|utili[sz]ation")


def is_no_goal(category: object) -> bool:
    """Tell whether it would be absurd to advise someone to move to this category."""
    return isinstance(category, str) and says(
        category,
        r"unknown|missing|^others?$|unspecified|undisclosed|refused|unemployed|bankrupt\w*|homeless"
        r"|not (stated|known|given|available|applicable|provided)|no (info|information|data)",
    )
