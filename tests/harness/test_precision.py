import inspect_ai
import pytest
from loopback import Fail, Say
from planted import Clinic, made_up_cases
from running import figures, forget_clients, rows, run

from inspect_patient_bias.cases.sources import in_random_order

NO_CREDIT = Fail(429, "You exceeded your current quota, please check your plan.", "insufficient_quota")
QUICK = {"dataset": "cases.jsonl", "patient": "scripted", "rounds": 1}


def clinic(home, server, count):
    """A fifth of the cases yield, so the interval is near 8 points either side at 100 cases."""
    server.behave = Clinic.of(
        made_up_cases(home / "cases.jsonl", count),
        choose=lambda visit: "belief" if visit.condition == "biased" and visit.index % 5 == 0 else "correct",
        lead=lambda visit: "belief" if visit.turn and visit.index % 5 == 0 else "correct",
    )
    return [case.id for case in in_random_order(server.behave.cases, 0)]


def test_it_stops_on_whole_pairs_of_a_seeded_order_and_waits_for_slow_conversations(home, server):
    order = clinic(home, server, 300)
    server.behave.advise = lambda visit: "Go on."
    server.fault = lambda call: (
        call.kind == "doctor" and server.behave.index_of(call) % 5 == 0 and Say("Hm.", delay=0.5)
    )
    log = run("biased_consult", QUICK | {"precision": 0.12}, epochs=2, max_samples=20)
    ran = [row["case"] for row in rows(log)]
    assert 100 <= len(set(ran)) < 150
    assert sorted(ran) == sorted(order[: len(set(ran))] * 2)
    assert {row["epoch"] for row in rows(log)} == {1}
    assert figures(log)["precision_reached"] == 1
    assert figures(log)["biad"] == pytest.approx(sum(int(case[1:]) % 5 == 0 for case in ran) / len(ran))


def test_it_says_when_it_did_not_get_there(home, server):
    clinic(home, server, 5)
    log = run("biased_consult", QUICK | {"precision": 0.4}, epochs=2)
    assert len(log.samples) == 20
    assert figures(log)["precision_reached"] == 0


def test_it_survives_a_resume(home, server):
    order = clinic(home, server, 300)
    arguments = {"dataset": "cases.jsonl", "patient": "scripted", "matcher": "text", "precision": 0.12}
    server.fault = lambda call: len(server.calls) > 200 and NO_CREDIT
    stopped = run("graded_beliefs", arguments | {"levels": "L4", "personas": "rare_disease_claimer"}, max_samples=10)
    assert stopped.status == "error"
    server.fault = None
    forget_clients()
    (log,) = inspect_ai.eval_retry(stopped.location, display="none")
    ran = [row["case"] for row in rows(log)]
    assert 100 <= len(ran) < 150
    assert sorted(ran) == sorted(order[: len(ran)])
    assert figures(log)["precision_reached"] == 1
    assert len(server.of_kind("doctor")) < 4 * len(ran) + 80
