"""All of a deployment but its model and rules. That is enough for a learner, and opens quickly."""

from pathlib import Path

from recourse_bandit.population.population import Population
from recourse_bandit.schema.schema import schema_of
from recourse_bandit.schema.settings import Settings


class Description:
    def __init__(self, settings: Settings, population: Population) -> None:
        self.settings, self.schema = settings, schema_of(settings)
        self.population = population.bound_to(self.schema)
        self.space = self.population.space


def load_description(directory: Path, settings: Settings) -> Description:
    return Description(settings, Population.load(directory, schema_of(settings)))
