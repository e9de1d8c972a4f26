"""Runs that never took place."""

import socket

from sascf.pipeline.progress.journal import Outline, PlannedJob


def job(**changes):
    usual = {"rule": "mix", "name": "mix M_rr", "kind": "mix", "log": "logs/mix.log", "products": [], "needs": []}
    return PlannedJob(**usual | {"is_due": True, "guess_s": 1} | changes)


def outline(jobs, **changes):
    usual = {"started": 0, "host": socket.gethostname(), "targets": ["all"], "on_cluster": False, "slots": 1, "gpus": 0}
    return Outline(jobs=jobs, **usual | changes)
