"""One seed under one arm, in this process and on its databases."""

import logging
import time
import traceback
from datetime import timedelta
from pathlib import Path

from pydantic import BaseModel

from apps.agents.measures import judgements
from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.core import clock
from apps.domains.settlement import measures
from apps.estate import standing
from apps.simulator.drill.effects import ungated_effects
from apps.simulator.drill.old_alerts import run_old_rules
from apps.simulator.drill.portal import run_portal
from apps.simulator.drill.proposals import Examiner
from apps.simulator.drill.scoring import Scoring
from apps.simulator.drill.terms import Arm, Run, fault_mix
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.run import OldRules
from apps.simulator.traffic.books import EXCEPTION_DUE_AFTER


class Result(BaseModel):
    run: Run
    tallies: Tallies
    faults: list[str]
    remarks: list[str]
    seconds: float  # of processor time


class _Errors(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.seen: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            place = traceback.extract_tb(error.__traceback__)[-1]
            text += f" {error!r:.200} at {Path(place.filename).name}:{place.lineno}"
        self.seen.append(f"error: {text}")


def play(run: Run, transactions_url: str, mms_url: str) -> Result:
    began, errors, is_old = time.process_time(), _Errors(), run.arm is Arm.OLD_RULES
    logging.getLogger().addHandler(errors)
    rules = OldRules(repush=is_old, rollout_watcher=is_old)
    with LiveEstate(run.blueprint, transactions_url, mms_url, rules) as estate:
        estate.draw_faults(fault_mix(estate.world))
        window, examiner = Window(estate.now, estate.now + timedelta(days=run.days)), Examiner(estate)
        with standing.unchecked():  # the old rules check no source, and nor does the scorer, which knows the truth
            tallies = run_old_rules(estate, window) if is_old else {}
        if not is_old:
            run_portal(run, estate, window, examiner)
        scoring, ungated = Scoring(estate, window), list(ungated_effects(estate.gateway.effects))
        with clock.stopped_at(window.end), standing.unchecked():
            tallies |= scoring.of_the_estate()
            if not is_old:
                tallies |= scoring.of_incidents() | examiner.tallies() | judgements.calibration(window)
                tallies["ungated_actions"] = Tally(len(ungated), len(estate.gateway.effects))
                tallies["errors"] = Tally(len(errors.seen), 1)
        # The clerks alone work on, until the window's last exception has fallen due.
        with clock.stopped_at(estate.step(timedelta(seconds=EXCEPTION_DUE_AFTER))), standing.unchecked():
            tallies |= measures.exceptions(window)
    remarks = [*(f"ungated {each}" for each in ungated), *dict.fromkeys(errors.seen), *scoring.remarks]
    return Result(
        run=run,
        tallies=tallies,
        faults=[f"{fault.kind} {fault.at}" for fault in scoring.faults],
        remarks=remarks + [f"wrong {each}" for each in examiner.mistakes],
        seconds=time.process_time() - began,
    )
