"""Importing this loads the services and their compiled kernels."""

import barncast_services.embedded.driver
import barncast_services.kafka.app  # noqa: F401
from barncast.pipeline import STAGES
from barncast_services.jobs import Job, Quarantine
from rigs.logs import recorded_log

Job(STAGES, Quarantine()).feed([(0, value) for _, value in recorded_log(seed=0, days=0.05, farms=1)])
