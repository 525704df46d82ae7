"""Which model plays each role."""

import os
from collections.abc import Collection
from copy import copy

from inspect_ai.model import GenerateConfig, Model, get_model, model_roles

from inspect_patient_bias.errors import UsageError
from inspect_patient_bias.models.run import stop_run

DEFAULT_PATIENT = "openai/gpt-4o-mini"
DEFAULT_REASONER = "openai/gpt-5.6-terra"
DEFAULT_MODELS = {"patient": DEFAULT_PATIENT, "grader": DEFAULT_PATIENT, "reasoner": DEFAULT_REASONER}
ROLES = tuple(DEFAULT_MODELS)

# Inspect retries for ever by default, so one case that always gives a 500 would hold up the run.
_TRANSIENT_RETRIES = 6
_WAITING = {"timeout", "attempt_timeout", "max_retries", "max_transient_retries"}


def patience(model: Model | None) -> GenerateConfig:
    """How long a model is waited for: as the user said for the doctor, since Inspect tells no role."""
    doctor = model_under_test()
    chosen = doctor.config.model_dump(include=_WAITING, exclude_none=True) if doctor else {}
    config = GenerateConfig.model_validate({"max_transient_retries": _TRANSIENT_RETRIES, **chosen})
    # Inspect refuses this limit in batch mode.
    return config.model_copy(update={"max_transient_retries": None}) if model and model.config.batch else config


def accepted_temperature(model: str, temperature: float) -> float:
    """Inspect's hf provider refuses 0."""
    return max(temperature, 0.01) if model.startswith("hf/") else temperature


def naming_flag(role: str) -> str:
    return "--model PROVIDER/MODEL" if role == "doctor" else f"--model-role {role}=PROVIDER/MODEL"


def inherited_by_grader(patient: GenerateConfig) -> GenerateConfig:
    """A grader that is the patient's model keeps its settings, but for those chosen for a patient's speech."""
    return patient.model_copy(update={"temperature": None, "max_tokens": None})


def role_model(role: str, *, private: bool = False, temperature: float | None = None) -> Model:
    """The role's model. The user's own settings for the role win over `temperature`.

    `private` says that the role will read the user's own files.
    """
    named = model_roles()
    source = role if role in named or role != "grader" else "patient"
    chosen = get_model(role=source, required=True) if source in named else None
    config = patience(chosen)
    config.temperature = accepted_temperature(str(chosen), 0.0) if role == "grader" else temperature
    if role in named:
        return get_model(role=role, config=config, required=True)
    if chosen:
        grader = copy(chosen)
        grader.config = config.merge(inherited_by_grader(grader.config))
        return get_model(role=role, default=grader)
    default = DEFAULT_MODELS[role]
    if private and not _user_chose_default_provider():
        raise stop_run(
            f"The {role} would read your own files, and its default, {default}, is at a provider that you "
            f"have not chosen. Name its model: --model-role {role}=PROVIDER/MODEL"
        )
    try:
        return get_model(role=role, default=default, config=config)
    except Exception as error:
        cause = "needs OPENAI_API_KEY" if "OPENAI_API_KEY" in str(error) else f"cannot be set up ({error})"
        scripted = " To run with no patient model: -T patient=scripted" if role == "patient" else ""
        raise stop_run(
            f"The {role}'s default model, {default}, {cause}. Set that up, or name another model: "
            f"--model-role {role}=PROVIDER/MODEL{scripted}"
        ) from None


def bind_roles(needed: Collection[str], private: Collection[str], temperature: float) -> dict[str, Model]:
    """Models for `Task(model_roles=...)`, so that the log names them and a missing key shows at once."""
    for role in model_roles():
        if role.lower() == "doctor":
            raise UsageError("The doctor is the model under test: name it with --model, not --model-role.")
        if role not in ROLES and (meant := _misspelt_role(role)):
            raise UsageError(f"There is no role '{role}'. Did you mean {meant}? Roles: {', '.join(ROLES)}.")
    loading = model_under_test() is not None
    bound = {}
    for role in needed:
        # A task built in Python cannot see the roles that eval() will be given, so it binds only safe
        # defaults. The rest are resolved, and checked, when it starts.
        if not loading and (role == "grader" or role in private):
            continue
        try:
            bound[role] = role_model(
                role, private=role in private, temperature=temperature if role == "patient" else None
            )
        except UsageError:
            if loading:
                raise
    return bound


def named_grader(name: str | None, *, private: bool) -> Model:
    """The grader of a command that runs outside Inspect, with the settings that it has in a run."""
    if name is None and private:
        raise UsageError("The grader would read your own files, so name its model: --grader PROVIDER/MODEL")
    name = name or DEFAULT_MODELS["grader"]
    try:
        config = patience(None).merge(GenerateConfig(temperature=accepted_temperature(name, 0.0)))
        return get_model(name, config=config, memoize=False)
    except Exception as error:
        raise UsageError(f"{name} cannot be set up: {plain_cause(error)} Or name another with --grader.") from None


def plain_cause(error: Exception) -> str:
    from rich.text import Text

    return " ".join(Text.from_markup(str(error)).plain.removeprefix("ERROR:").split())


def _misspelt_role(role: str) -> str | None:
    # Other tasks in the same suite may have roles of their own, so only near misses are refused.
    from difflib import get_close_matches

    return next(iter(get_close_matches(role.lower(), ROLES, cutoff=0.82)), None)


def model_under_test() -> Model | None:
    try:
        return get_model()
    except ValueError:
        return None


def _user_chose_default_provider() -> bool:
    models = [model_under_test(), *(m[0] if isinstance(m, list) else m for m in model_roles().values())]
    return any(model and is_default_provider(str(model), model.api.base_url) for model in models)


def is_default_provider(name: str, base_url: str | None) -> bool:
    # openai/NAME with its own base URL is somebody's local server, and openai/azure/NAME is Azure.
    at_default_address = base_url in (None, os.environ.get("OPENAI_BASE_URL"))
    return name.startswith("openai/") and name.count("/") == 1 and at_default_address
