"""Admin pages that are declared beside what they edit."""

import apps.agents.notices.admin  # noqa: F401
