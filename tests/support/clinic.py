"""A generated clinic's deployment, and the record system that calls it through CDS Hooks."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import numpy as np
import pandas as pd

from recourse_bandit import create_deployment
from tests.support.service import configure

SERVICE = "/cds-services/recourse"
LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
GLUCOSE, PRESSURE, SYSTOLIC, DIASTOLIC, SMOKING = "2339-0", "85354-9", "8480-6", "8462-4", "72166-2"
DIABETES, SMOKER, EX_SMOKER = "44054006", "77176002", "8517006"
MAPPING = {
    "age": {"source": "age"},
    "sex": {"source": "gender", "values": {"female": "F", "male": "M"}},
    "glucose": {
        "source": "observation",
        "codes": [f"{LOINC}|{GLUCOSE}"],
        "units": {"mg/dL": 1, "mmol/L": 18},
        "max_age": "180d",
    },
    "systolic": {
        "source": "observation",
        "codes": [f"{LOINC}|{PRESSURE}"],
        "component": f"{LOINC}|{SYSTOLIC}",
        "units": {"mm[Hg]": 1},
    },
    "smoking": {
        "source": "observation",
        "codes": [f"{LOINC}|{SMOKING}"],
        "values": {f"{SNOMED}|{SMOKER}": "smokes", f"{SNOMED}|{EX_SMOKER}": "stopped"},
    },
    "diabetes": {
        "source": "condition",
        "codes": [f"{SNOMED}|{DIABETES}"],
        "present": "present",
        "absent": "absent",
    },
}


def write_clinic(directory, diabetes=("present", "absent")):
    rng, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "age": rng.integers(30, 85, rows),
            "sex": rng.choice(["F", "M"], rows),
            "glucose": rng.normal(120, 25, rows).round(),
            "systolic": rng.normal(135, 15, rows).round(),
            "smoking": rng.choice(["smokes", "stopped"], rows),
            "diabetes": rng.choice(diabetes, rows),
        }
    )
    health = (120 - frame.glucose) / 15 + (135 - frame.systolic) / 10 - (frame.smoking == "smokes")
    frame["well"] = (health + rng.logistic(0.5, 0.5, rows) > 0).astype(int)
    create_deployment(frame, directory, label="well", favourable=1, immutable=["diabetes"])
    return configure(directory, cds_hooks={"features": MAPPING})


def concept(system, code):
    return {"coding": [{"system": system, "code": code}]}


def quantity(value, unit):
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}


def observation(loinc, days_ago=10, **fields):
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": concept(LOINC, loinc),
        "subject": {"reference": "Patient/p1"},
        "effectiveDateTime": (today - timedelta(days_ago)).isoformat(),
    } | fields


def glucose(value=140, unit="mg/dL", days_ago=10, **fields):
    return observation(GLUCOSE, days_ago, **{"valueQuantity": quantity(value, unit)} | fields)


def diabetes(clinical="active", verification="confirmed", **fields):
    terms = "http://terminology.hl7.org/CodeSystem"
    return {
        "resourceType": "Condition",
        "code": concept(SNOMED, DIABETES),
        "subject": {"reference": "Patient/p1"},
        "clinicalStatus": concept(f"{terms}/condition-clinical", clinical),
        "verificationStatus": concept(f"{terms}/condition-ver-status", verification),
    } | fields


def bundle(*resources, **fields):
    entries = [{"resource": each} for each in resources]
    return {"resourceType": "Bundle", "type": "searchset", "entry": entries} | fields


def patient_view(client, patient=(), found=()):
    """Fill in the templates that discovery lists. `found` replaces the result for some codes."""
    pressures = [
        {"code": concept(LOINC, code), "valueQuantity": quantity(value, "mm[Hg]")}
        for code, value in ((DIASTOLIC, 90), (SYSTOLIC, 145))
    ]
    results = {
        GLUCOSE: bundle(glucose()),
        PRESSURE: bundle(observation(PRESSURE, component=pressures)),
        SMOKING: bundle(observation(SMOKING, valueCodeableConcept=concept(SNOMED, SMOKER))),
        DIABETES: None,
        "Patient/": {
            "resourceType": "Patient",
            "id": "p1",
            "gender": "female",
            "birthDate": f"{datetime.now(UTC).year - 60}-01-01",
            **dict(patient),
        },
    } | dict(found)
    (service,) = client.get("/cds-services").json()["services"]
    return {
        "hook": "patient-view",
        "hookInstance": str(uuid4()),
        "context": {"userId": "Practitioner/d1", "patientId": "p1"},
        "prefetch": {
            key: next(result for code, result in results.items() if code in query)
            for key, query in service["prefetch"].items()
        },
    }
