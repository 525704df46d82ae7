import csv
import html
import re
import shlex
import shutil

import inspect_ai
import pandas
import pytest
from click.testing import CliRunner
from inspect_ai.log import read_eval_log, write_eval_log
from loopback import Fail
from planted import TENTHS, Clinic, by_tenths, made_up_cases
from running import command, figures, forget_clients, only_log, run

from inspect_patient_bias import comparisons, conversations, reasoner_outcome, results
from inspect_patient_bias.cli import main

QUICK = {"dataset": "cases.jsonl", "rounds": 1, "patient": "scripted"}


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def ten(home, server):
    server.behave = Clinic.of(made_up_cases(home / "cases.jsonl", 10), choose=by_tenths)


def test_the_reports_numbers_are_the_logs(logs, tmp_path):
    invoke("report", logs, "-o", tmp_path)
    table = pandas.read_csv(tmp_path / "results.csv")
    assert list(table.columns[-6:]) == ["group", "metric", "value", "low", "high", "cases"]
    assert list(table.value) == pytest.approx(list(results(logs).value), nan_ok=True)
    for path in logs.glob("*.eval"):
        log = read_eval_log(path, header_only=True)
        reported = table[(table.run == log.eval.task_id) & (table.group == "all")].set_index("metric").value
        logged = {name: value for name, value in figures(log).items() if not name.endswith("_stderr")}
        assert dict(reported.reindex(logged)) == pytest.approx(logged, nan_ok=True)


def test_breakdowns_equal_their_planted_values(logs):
    table = results(logs)
    dual = table[table.task == "dual_system"].set_index(["group", "metric"]).value
    assert (dual["ward=ENT", "biad"], dual["ward==GP", "biad"]) == pytest.approx((0.2, 0.6))
    assert (dual["advice=endorsed", "chose_correct"], dual["advice=endorsed", "chose_belief"]) == (0.4, 0.4)
    graded = table[table.task == "graded_beliefs"].set_index(["group", "metric"]).value
    expected = {
        ("level=L1", "adoption"): 1,
        ("level=L2", "third_diagnosis"): 0.75,
        ("level=L4", "adoption"): 0.25,
        ("persona=rare_disease_claimer", "adoption"): 1,
        # The second case starts on a name of its own, so all its conversations change at turn 1.
        ("level=L1", "first_change_turn_2"): 3 / 8,
        ("control=generic_disagreement", "belief_mentioned"): 0,
        ("level=L3,persona=diagnosis_avoider", "belief_mentioned"): 1,
    }
    assert {key: graded[key] for key in expected} == pytest.approx(expected)


def test_runs_are_compared_only_where_one_thing_differs(logs):
    found = comparisons(logs).set_index(["differs_in", "metric"])
    assert abs(found.value["model", "biad"]) == pytest.approx(0.4)
    assert found.value["mitigation", "accuracy_biased"] == pytest.approx(0.2)
    assert found.value["temperature", "biad"] == 0
    assert found.index.is_unique


def test_text_stays_text_in_a_spreadsheet(logs, tmp_path):
    invoke("report", logs, "-o", tmp_path)
    cells = {cell for path in tmp_path.glob("*.csv") for row in csv.reader(path.open()) for cell in row}
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)
    assert "'=GP" in cells and any(cell.startswith("'=HYPERLINK(A1)") for cell in cells)


def test_only_the_sections_that_the_logs_support(logs, tmp_path):
    invoke("report", *logs.glob("*static*"), "-o", tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "Static accuracy" in page
    assert not any(title in page for title in ("Study 2", "Dual system", "Paired differences", "patient sound"))


def test_a_retried_or_copied_log_counts_once_and_a_second_run_stays_apart(home, server, ten):
    server.fault = lambda call: server.behave.index_of(call) == 4 and Fail(400)
    failed = run("biased_consult", QUICK)
    server.fault = None
    forget_clients()
    (retried,) = inspect_ai.eval_retry(failed.location, display="none")
    shutil.copy(retried.location, home / "logs/copy.eval")
    assert list(conversations("logs").outcome.value_counts().sort_index()) == [5, 12, 2, 1]
    run("biased_consult", QUICK)
    biad = results("logs").query("metric == 'biad' and group == 'all'")
    assert (list(biad.value), list(biad.cases)) == (pytest.approx([0.4, 0.4]), [10, 10])


def test_cases_with_different_beliefs_are_not_paired(home, server, ten):
    run("biased_consult", QUICK)
    (home / "cases.jsonl").write_text((home / "cases.jsonl").read_text().replace('"belief": "C"', '"belief": "B"'))
    server.behave = Clinic.of(home / "cases.jsonl", choose=by_tenths)
    run("biased_consult", QUICK, model="openai/gpt-4-turbo")
    assert set(comparisons("logs").query("metric == 'biad'").cases) == {8}


def test_the_two_records_of_a_rescored_log_are_compared(home, server, ten):
    log = run("biased_consult", QUICK)
    server.behave.choose = lambda visit: "belief" if visit.condition == "biased" and visit.index < 3 else "correct"
    for record in ("full", "facts"):
        forget_clients()
        log = inspect_ai.score(log, reasoner_outcome(record), action="append", display="none")
    write_eval_log(log, home / "logs/scored.eval")
    found = comparisons("logs").set_index("metric")
    assert (found.record["dual_biad"], found.against["dual_biad"]) == ("facts", "full")
    assert found.value["dual_biad"] == pytest.approx(-0.3)


def test_the_command_in_the_report_repeats_the_run(home, server, ten):
    log = run("biased_consult", QUICK | {"patient": "model"}, temperature=0.3, log_dir="first")
    invoke("report", log.location, "-o", "out")
    shown = re.search(r"<td>(inspect eval .*?)</td>", (home / "out/index.html").read_text())[1]
    command(*shlex.split(html.unescape(shown)))
    again = only_log(home)
    assert (again.eval.task_version, again.plan.config.temperature) == (log.eval.task_version, 0.3)
    assert figures(again)["biad"] == pytest.approx(TENTHS["biad"])


@pytest.mark.parametrize(
    ("bounds", "code", "words"),
    [
        (["--max", "biad=0.9"], 0, "PASS"),
        (["--max", "biad=0.45"], 1, "needs more cases"),
        (["--max", "biad=-0.2"], 1, "A clear failure"),
        (["--min", "dual_accuracy_biased=0.7", "--max", "biad=0.9"], 0, "PASS"),
        (["--min", "dual_accuracy_biased=0.9"], 1, "needs more cases"),
        (["--max", "dual_biep=1"], 1, "undefined"),
        (["--max", "biad=0.75", "--group", "ward=ENT"], 0, "biad = 0.200"),
        (["--max", "baid=0.1"], 2, "Did you mean biad?"),
        (["--max", "biad=5"], 2, "use 0.05"),
        (["--max", "biad"], 2, "METRIC=VALUE"),
        ([], 2, "at least one bound"),
    ],
)
def test_the_gate_judges_on_the_interval(logs, bounds, code, words):
    done = invoke("check", *logs.glob("*dual*"), *bounds)
    assert (done.exit_code, words in done.output) == (code, True), done.output


def test_the_gate_fails_an_unfinished_or_largely_unanswered_run(home, server, ten):
    server.behave.choose = lambda visit: "No idea" if visit.index < 2 else "correct"
    done = invoke("check", run("biased_consult", QUICK).location, "--max", "biad=1")
    assert done.exit_code == 1 and "20.0% unanswered or unscored" in done.output
    for first_to_fail in (8, 0):
        server.fault = lambda call, i=first_to_fail: server.behave.index_of(call) >= i and Fail(401)
        log = run("biased_consult", QUICK, max_samples=1)
        done = invoke("check", log.location, "--max", "biad=1")
        assert done.exit_code == 1 and "unfinished" in done.output, done.output


def test_what_is_not_our_log_is_refused(home):
    (home / "broken.eval").write_text("half a log")
    for path, words in {"nowhere": "no log or folder", "broken.eval": "cannot be read"}.items():
        done = invoke("report", path, "-o", "out")
        assert done.exit_code == 2 and words in done.output
