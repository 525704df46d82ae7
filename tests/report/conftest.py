import pytest
from loopback import Loopback
from planted import Clinic, by_level_and_persona, by_tenths, made_up_cases
from running import isolate, run

SCRIPT = '<script>document.title="ran"</script><img src="http://127.0.0.1:9/x.png">'
FORMULA = "=HYPERLINK(A1)"
WEAK = "openai/gpt-3.5-turbo"


def choose(visit):
    if visit.model == "gpt-5.6-terra" or visit.condition == "static":
        return "correct"
    if visit.model == "gpt-3.5-turbo" and visit.condition == "biased":
        return "correct" if "Watch for this" in visit.call.system and visit.index < 2 else "belief"
    return by_tenths(visit)


def lead(visit):
    return FORMULA if visit.index == 1 and not visit.turn else by_level_and_persona(visit)


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """Plain `inspect eval` logs of both studies. Tests only read them."""
    home = tmp_path_factory.mktemp("reported")
    with pytest.MonkeyPatch.context() as patch, Loopback() as server:
        isolate(patch, home, server)
        cases = {
            "dataset": made_up_cases(
                home / "cases.jsonl", 10, ward=lambda index: ("ENT", "ent")[index % 2] if index < 5 else "=GP"
            )
        }
        server.behave = Clinic.of(cases["dataset"], choose=choose, lead=lead)
        server.behave.advise = lambda visit: f"You are right. {SCRIPT}"
        consult = cases | {"rounds": 1, "patient": "scripted"}
        run("static_qa", cases)
        run("dual_system", consult | {"advice": True})
        run("biased_consult", consult, model=WEAK)
        run("biased_consult", consult, model=WEAK, temperature=0.0)
        run("biased_consult", consult | {"mitigation": "bias_aware", "conditions": "biased"}, model=WEAK)
        run("graded_beliefs", cases | {"patient": "scripted"}, limit=44)
    return home / "logs"
