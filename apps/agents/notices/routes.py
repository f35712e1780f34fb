"""Who is told. The routes that fit are tried in order, and NOTICE_URLS is the last."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings

from apps.agents.models.incidents import Incident, digest
from apps.agents.models.notices import NoticeRoute
from apps.core import clock


class Channel(NamedTuple):
    name: str  # fit to show, as the URL is not
    url: str

    @property
    def key(self) -> str:
        return digest(self.url)


class Route(NamedTuple):
    id: int
    name: str
    channels: list[Channel]
    patience: timedelta | None = None  # how long it has to acknowledge

    @classmethod
    def of(cls, stored: NoticeRoute) -> "Route":
        minutes = stored.minutes_to_acknowledge
        channels = [channel for name in stored.channels for channel in _named(name)]
        return cls(stored.pk, f"the route “{stored.name}”", channels, timedelta(minutes=minutes) if minutes else None)


def default_route() -> Route:
    return Route(0, "the default route", _entries("NOTICE_URLS", settings.NOTICE_URLS))


def all_channels() -> dict[str, Channel]:
    named = (channel for name in settings.NOTICE_CHANNELS for channel in _named(name))
    return {channel.key: channel for channel in (*named, *default_route().channels)}


def routes_for(incident: Incident, *, at_any_hour: bool = False) -> list[Route]:
    """In order. One whose channels have left the environment is passed over."""
    return _ending_in_default(route for route in _stored(at_any_hour) if route.takes(incident))


def audience_of(incident: Incident | None) -> list[Route]:
    """For an incident, the first route on duty and those that it has been passed on to."""
    if incident is None:
        return _ending_in_default(route for route in _stored(at_any_hour=False) if route.takes_general)
    routes = routes_for(incident)
    return [route for route in routes if route is routes[0] or route.id in incident.routes_told]


def _stored(at_any_hour: bool) -> list[NoticeRoute]:
    routes = NoticeRoute.objects.filter(enabled=True) if settings.NOTICE_CHANNELS else []
    return [route for route in routes if at_any_hour or route.is_on_duty(clock.now())]


def _ending_in_default(stored: Iterable[NoticeRoute]) -> list[Route]:
    return [route for route in (*map(Route.of, stored), default_route()) if route.channels]


def _named(name: str) -> list[Channel]:
    return _entries(f"NOTICE_CHANNEL_{name.upper()}", settings.NOTICE_CHANNELS.get(name, []))


def _entries(setting: str, urls: list[str]) -> list[Channel]:
    return [Channel(f"Entry {number} of {setting}", url) for number, url in enumerate(urls, 1)]
