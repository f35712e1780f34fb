from itertools import cycle

import pytest

from apps.investigations import service
from apps.simulator.evaluation.scoring import mark
from apps.simulator.generator import generate
from apps.simulator.isolation import estate_urls
from apps.simulator.world.world import DAY_LIMITS, TERMINAL_LIMITS, Blueprint
from tests.support.estates import reading
from tests.support.providers import PROVIDERS
from tests.support.providers_scripts import LIARS, shops_for_a_test


@pytest.mark.django_db
def test_liars_forced_on_for_every_kind_of_question_cost_no_accuracy(providers, settings, tmp_path):
    transactions, mms = estate_urls(tmp_path)
    paper = generate(Blueprint("3", TERMINAL_LIMITS[0], DAY_LIMITS[0], settings.TIME_ZONE), transactions, mms)
    # One question for each right answer within each family.
    cases = {(case.kind.partition("/")[0], *case.causes): case for case in paper.cases}.values()

    def marked(case, **model):
        report = service.run_now(service.open_investigation(case.question, as_of=paper.as_of, **model))
        return mark(paper.seed, case, report.model_dump(mode="json"), paper.secrets)

    consulted = 0
    with reading({"tms": transactions, "jpos": transactions, "mms": mms}):
        for case, liar, provider in zip(cases, cycle(LIARS[:3]), cycle([*PROVIDERS, "openai"]), strict=False):
            alone = marked(case)
            providers.plays(shops_for_a_test if alone.confidence in {None, "low"} else liar)
            lied_to = marked(case, provider=provider, model="liar")
            assert lied_to.is_right >= alone.is_right, case.question
            assert lied_to.is_right or lied_to.confidence != "high", case.question
            assert (lied_to.uncited_claims, lied_to.model_failure) == (0, "")
            consulted += lied_to.model_id == "liar"

    assert consulted > 25
    assert not [secret for secret in paper.secrets for seen in providers.requests if secret in seen.raw]
