"""Ordinary life, written into a script: nothing here is anyone's fault."""

from random import Random
from typing import Any

from apps.simulator.script import Campaign, Disruption, Release, RuleChange, Script, Span
from apps.simulator.world import names
from apps.simulator.world.calendar import DAY, HOUR, MINUTE
from apps.simulator.world.secrets import KEY_VALUE

CONFIG_TYPES = ("parameter", "emv_config")
LAST_CAMPAIGN_DAYS = 5  # every model's current templates go out in these last days, after all profiles
# Each parameter that changes concerns the connection, so any version is a believable suspect in an outage.
SETTINGS: dict[str, dict[str, tuple[Any, ...]]] = {
    "parameter": {
        "keepalive_s": (20, 45, 90, 600),
        "apn": ("pos.m2m", "pay.iot", "retail.data"),
        "tls_min": ("1.2", "1.3"),
        "dns_server": ("10.20.0.53", "10.20.1.53", "10.44.0.2", "172.16.8.53"),
        "use_proxy": (False, True),
        "gateway_port": (7001, 7443, 9100),
    },
    "emv_config": {"cvm_limit": (50, 100, 250), "tac_denial": ("0010000000", "0000000000"), "capk_set": (11, 12, 14)},
}


def write_routine(script: Script) -> None:
    random = script.world.random("routine")
    for part in (_stray_outages, _model_templates, _profiles, _releases, _housekeeping):
        part(script, random)


def some_change(random: Random, config_type: str = "parameter") -> dict[str, Any]:
    """Harmful and harmless versions draw alike, so that a diff gives nothing away."""
    settings = SETTINGS[config_type]
    return {key: random.choice(settings[key]) for key in random.sample(list(settings), 2)}


def first_content(config_type: str) -> dict[str, Any]:
    content = {key: values[0] for key, values in SETTINGS.get(config_type, {}).items()}
    return content | ({"receipt_note": "Thank you · Merci · Спасибо"} if config_type == "parameter" else {})


def revised(content: dict[str, Any], change: dict[str, Any], config_type: str) -> dict[str, Any]:
    """A setting that was drawn at the value that it has takes the next, so that no version equals the one before."""
    revision = content | change
    for key, values in SETTINGS.get(config_type, {}).items():
        if key in change and change[key] == content[key]:
            revision[key] = values[(values.index(change[key]) + 1) % len(values)]
    return revision


def stray_length(random: Random) -> int:
    return 2 * MINUTE + min(int(random.lognormvariate(7, 1.1)), 10 * HOUR)


def flap_length(random: Random) -> int:
    return random.randint(40, 400)


def _stray_outages(script: Script, random: Random) -> None:
    world, calendar = script.world, script.world.calendar
    first, terminals = calendar.at(0), world.terminals
    for _ in range(round(len(terminals) * calendar.today * world.habits.stray_outages_per_terminal_day)):
        start = random.randrange(first, calendar.now)
        length = stray_length(random)
        script.strays[random.choice(terminals)].append(Span(start, start + length))
    for flapper in random.sample(terminals, len(terminals) // 200):
        starts = (random.randrange(first, calendar.now) for _ in range(3 * calendar.today))
        script.strays[flapper] += [Span(start, start + flap_length(random)) for start in starts]
    for retired in random.sample(terminals, 0 if world.habits.is_tidy else len(terminals) // 250):
        script.strays[retired].append(Span(random.randrange(first, calendar.now), calendar.now + DAY))


def _model_templates(script: Script, random: Random) -> None:
    world, calendar = script.world, script.world.calendar
    long_ago, last_round = calendar.at(-40, 9), calendar.today - LAST_CAMPAIGN_DAYS
    for model in world.models:
        fleet = [terminal for terminal in world.terminals if terminal.model == model.name]
        for config_type in CONFIG_TYPES:
            name = f"{model.name} {'base settings' if config_type == 'parameter' else 'card kernel'}"
            days = (random.randrange(1, last_round - 1), last_round + random.randrange(3))
            rounds = [(long_ago, []), *((calendar.at(day, random.uniform(8.2, 9.2)), fleet) for day in days)]
            script.campaigns += [
                Campaign(name, config_type, at, targets, some_change(random, config_type), model.vendor, model.name)
                for at, targets in rounds
            ]
    for vendor in dict.fromkeys(model.vendor for model in world.models):
        keys = {"master_key": f"{KEY_VALUE}{random.getrandbits(64):016X}", "slot": 1}
        script.campaigns.append(Campaign(f"{vendor} key set", "keys_config", long_ago, [], keys, vendor))


def _profiles(script: Script, random: Random) -> None:
    world, calendar = script.world, script.world.calendar
    script.campaigns += [Campaign(name, "parameter", calendar.at(-30, 9), [], {}) for name in names.PROFILES]
    for day in random.sample(range(1, calendar.today - LAST_CAMPAIGN_DAYS), calendar.today // 4):
        area, at = random.choice(world.areas), calendar.at(day, random.uniform(8.2, 9.5))
        targets = [terminal for terminal in world.terminals if terminal.area == area and random.random() < 0.4]
        script.campaigns.append(Campaign(random.choice(names.PROFILES), "parameter", at, targets, some_change(random)))


def some_release(script: Script, random: Random, day: int) -> Release:
    terminals = script.world.terminals
    targets = random.sample(terminals, int(len(terminals) * random.uniform(0.3, 0.55)))
    script.releases.append(Release(script.world.calendar.at(day, random.uniform(19, 19.5)), targets))
    return script.releases[-1]


def _releases(script: Script, random: Random) -> None:
    for day in range(1, script.world.calendar.today - 1, 7):
        some_release(script, random, day)


def _housekeeping(script: Script, random: Random) -> None:
    world, calendar = script.world, script.world.calendar
    for day in random.sample(range(calendar.today), calendar.today // 7):
        script.group_changes.append((calendar.at(day, random.uniform(8, 18)), random.choice(world.groups)))
    for rule in random.sample(world.risk_rules, 3):
        at = calendar.at(random.randrange(1, 7), random.uniform(9, 17))
        script.rule_changes.append(RuleChange(at, rule, rule.threshold - rule.threshold // 8, rule.threshold))
    for day in random.sample(range(calendar.today), calendar.today // 10):
        script.disruptions[day] = Disruption(has_harmless_retry=True)
