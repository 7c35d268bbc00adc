"""From a real table to outcomes, over real HTTP."""

import pandas as pd
import pytest

from recourse_bandit import Deployment
from recourse_bandit.onboarding import read_history
from tests.support.data import TABLES, public_table
from tests.support.processes import Service
from tests.support.service import status, tell


@pytest.mark.parametrize("table", ["german_credit.csv", "heart.csv"])
def test_refused_people_get_approved_advice(recourse, tmp_path, store_url, table):
    (label, favourable), directory = TABLES[table], tmp_path / "deployment"
    options = "--dir", directory, "--label", label, "--favourable", favourable
    assert recourse("init", public_table(table), *options)[0] == 0
    deployment = Deployment.load(directory)
    schema, people = deployment.schema, read_history(deployment).people
    everyone = [schema.describe(people.person(place)) for place in range(len(people))]

    def approved(rows):
        verdicts = deployment.source.predict(pd.DataFrame(rows).fillna(float("nan")))
        return verdicts == deployment.settings.data.favourable

    refused = [each for each, ok in zip(everyone, approved(everyone), strict=True) if not ok]
    with Service(directory, store=store_url) as service:
        post = service.client.post
        answers = [post("/v1/recommendations", json={"features": each}).json() for each in refused]
        advised = [pair for pair in zip(refused, answers, strict=True) if pair[1]["changes"]]
        for _, answer in advised:
            assert tell(service.client, answer["id"]).status_code == 200
        assert status(service.client)["improved"] == len(advised)

    print(f"{table}: {len(advised)} of {len(refused)} advised")
    assert len(advised) >= 0.95 * len(refused)
    moves = [{each["feature"]: each["to"] for each in answer["changes"]} for _, answer in advised]
    assert approved([person | move for (person, _), move in zip(advised, moves, strict=True)]).all()
    settings = deployment.settings.features
    assert not [name for move in moves for name in move if settings[name].change == "frozen"]
