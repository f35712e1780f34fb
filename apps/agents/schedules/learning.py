from datetime import timedelta

from apps.agents.learning.nightly import learn_tonight
from apps.core.periodic import periodic

periodic(every=timedelta(minutes=15))(learn_tonight)
