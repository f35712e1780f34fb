from datetime import timedelta

from apps.agents.outcomes.labelling import label_due
from apps.agents.outcomes.reviews import start_waiting_reviews
from apps.core.periodic import periodic

periodic(every=timedelta(seconds=15))(label_due)
periodic(every=timedelta(minutes=1))(start_waiting_reviews)
