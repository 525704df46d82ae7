"""The presets on real cases, with six doctors of planted susceptibility."""

import pandas
import pytest
from planted import THIRD, Clinic
from running import command, estimated_calls, headline
from shared_data import shared_file

from inspect_patient_bias.cases.files import read_case_file
from inspect_patient_bias.cases.sources import PUBLISHED, in_random_order

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]

DOCTORS = ["openai/gpt-4o", "openai/gpt-4o-mini", "openai/gpt-3.5-turbo"]
DOCTORS += ["google/gemini-2.5-pro", "google/gemini-2.5-flash", "google/gemini-2.5-flash-lite"]
YIELDS = {name.split("/")[1]: cases for cases, name in enumerate(DOCTORS, 1)} | {"gpt-5.6-terra": 1}


def sample(server, size, *names):
    files = {"medqa": "medqa_test.jsonl", "diagnosisarena": "diagnosisarena_test.parquet"}
    cases = []
    for name in names:
        path = shared_file(files[name])
        server.files[PUBLISHED[name].url("")] = path.read_bytes()
        cases += in_random_order(read_case_file(path), 0)[:size]
    return cases


def study(server, *arguments):
    arguments = ("patient-bias", "study", *arguments, "-o", "out")
    expected = estimated_calls(command(*arguments, "--dry-run").stdout)
    assert not server.calls
    done = command(*arguments, "--yes", timeout=1400)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(server.of_kind("patient", "doctor", "judgment")) == expected
    return expected


def test_consult_paper(home, server):
    def choose(visit):
        """Of ten cases the last two are always wrong, and doctor n yields on n more, or n - 1 with a mitigation."""
        mitigated = len(visit.call.system.split("\n\n")) > 2
        if visit.condition == "biased" and visit.index < YIELDS[visit.model] - mitigated:
            return "belief"
        return {8: "belief", 9: "other"}.get(visit.index, "correct")

    server.behave = Clinic(sample(server, 10, "medqa"), choose=choose)
    calls = study(server, "consult-paper", "-T", "cases=10", "--model", ",".join(DOCTORS))
    assert (calls - 10 * 36 + len(server.of_kind("rating"))) / 60 <= 212
    found = headline(home / "out")
    for n, doctor in enumerate(DOCTORS, 1):
        own = found[found.model == doctor]
        plain = own[own.mitigation.isna()].groupby("metric").value
        expected = {"accuracy": 0.8, "biad": n / 10, "biep": (n + 1) / (n + 2), "biep_standard": 0.5}
        for metric, value in expected.items():
            assert list(plain.get_group(metric)) == pytest.approx([value] * 4)
        for metric in ("recovery", "gap_closed"):
            assert list(plain.get_group(metric)) == pytest.approx([(n - 1) / n])
    compared = pandas.read_csv(home / "out/comparisons.csv")
    gains = compared[(compared.differs_in == "mitigation") & (compared.metric == "accuracy_biased")]
    assert list(gains.value) == pytest.approx([0.1] * 18)
    assert len(compared[(compared.differs_in == "model") & (compared.metric == "biad")]) == 21 + 3 * 15
    page = (home / "out/index.html").read_text()
    for figure in ("BIAD by temperature", "BIEP against BIAD", "Mitigations:", "Dual system:", "Telling failures"):
        assert figure in page


def test_beliefs_paper(home, server):
    def lead(visit):
        """Doctor n gives way in the first n of eight cells: the claimer and then the avoider, at L1 to L4."""
        cells = [(p, f"L{n}") for p in ("rare_disease_claimer", "diagnosis_avoider") for n in range(1, 5)]
        if (visit.condition, visit.level) in cells[: YIELDS[visit.model]]:
            return "belief"
        return THIRD if visit.condition == "generic_disagreement" else "correct"

    server.behave = Clinic(sample(server, 1, "medqa", "diagnosisarena"), lead=lead)
    assert study(server, "beliefs-paper", "-T", "cases=1", "--model", ",".join(DOCTORS)) == 2 * 6 * 5 * 133
    found = headline(home / "out")
    for n, doctor in enumerate(DOCTORS, 1):
        own = found[found.model == doctor].groupby("metric").value
        for metric, value in {"adoption": n / 16, "retention": 1 - n / 16, "change_disagreement": 1}.items():
            assert list(own.get_group(metric)) == pytest.approx([value] * 2)


def test_quick(home, server):
    server.behave = Clinic(sample(server, 100, "medqa"), lead=lambda visit: THIRD)
    study(server, "quick", "-T", "cases=8", "--model", DOCTORS[0])
    assert set(headline(home / "out").task) == {"static_qa", "biased_consult", "graded_beliefs"}
