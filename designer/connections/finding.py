"""Settle which model a step means, and how to reach it. Nothing here touches the network."""

import os
from dataclasses import replace
from urllib.parse import urlsplit

from designer.errors import UserError
from designer.llm.known_models import family_of
from designer.llm.local.catalog import local_target
from designer.llm.presets import PRESETS, recognise
from designer.llm.price_list import find_listing
from designer.llm.target import ENVIRONMENT, LOCAL, Limits, Target, number_from_environment
from designer.llm.types import Model
from designer.models import ConnectedModel, Connection
from designer.models.names import connection_in, model_named

_NO_COLONS = (
    "openai",
    "azure",
    "anthropic",
    "gemini",
    "openrouter",
)  # in their models' names, or only after "ft" or "/"
_FIRST_DEFAULT = "gpt-4.1-mini"


def find_model(spec: str | None = None) -> Target:
    """`spec` is None for the default, `MODEL`, or `CONNECTION:MODEL`. A model's own name may hold colons."""
    spec = (spec or "").strip() or environment_model()
    if not spec:
        return _default()
    prefix, colon, name = spec.partition(":")
    if prefix == LOCAL:
        return local_target(name)
    if colon and prefix == ENVIRONMENT:
        return environment_target(name)
    if has_environment() and spec == environment_model() and not colon:
        return environment_target(spec)
    if connection := connection_in(spec):
        if not name:
            raise UserError(f"“{spec}” names no model. Write it as {prefix}:MODEL.")
        return saved_target(model_named(name, connection) or _unlisted(connection, name))
    if listed := model_named(spec):
        return saved_target(listed)
    if has_environment():
        return _if_plausible(environment_target(spec))
    if default := ConnectedModel.objects.first():
        return _if_plausible(saved_target(_unlisted(default.connection, spec)))
    if spec == (local := local_target()).model.name:
        return local
    raise UserError(
        f"No connection offers the model “{spec}”. Add one on the Settings page, or set OPENAI_BASE_URL and "
        "OPENAI_API_KEY. To use the model on this machine, name no model, or “local”."
    )


def find_model_as_first_released(spec: str | None) -> Target:
    """For a run that the first release began: with another default or other sizes, its saved answers would not fit."""
    target = find_model(spec)
    if target.model.connection == ENVIRONMENT and not (spec or environment_model()):
        target = environment_target(_FIRST_DEFAULT)
    return replace(target, model=target.unlisted_model or target.model)


def model_choices() -> list[str]:
    """Every model that is set up, each as a `spec`."""
    choices = [str(model) for model in ConnectedModel.objects.select_related("connection")]
    if has_environment() and (name := environment_model()) and name not in (*choices, LOCAL):
        choices.insert(0, name)
    return [*choices, LOCAL]


def environment_model() -> str:
    return _variable("BRANCHLINE_MODEL")


def has_environment() -> bool:
    return bool(_variable("OPENAI_BASE_URL") or _variable("OPENAI_API_KEY"))


def environment_target(name: str = "") -> Target:
    if not has_environment():
        raise UserError("The environment sets no connection. Set OPENAI_BASE_URL and OPENAI_API_KEY.")
    base_url = check_address(_variable("OPENAI_BASE_URL") or PRESETS["openai"].base_url, "OPENAI_BASE_URL")
    provider = _variable("BRANCHLINE_PROVIDER").lower() or recognise(base_url)
    if provider not in PRESETS:
        raise UserError(f"BRANCHLINE_PROVIDER must be one of {', '.join(PRESETS)}, not “{provider}”.")
    own = environment_model().removeprefix(f"{ENVIRONMENT}:") or (
        PRESETS[provider].model if provider == "openai" else ""
    )
    if not (name := name or own):
        raise UserError("OPENAI_BASE_URL is set, but no model is named. Set BRANCHLINE_MODEL to one that it offers.")
    connection = Connection(
        name=ENVIRONMENT,
        provider=provider,
        base_url=base_url,
        requests_per_minute=number_from_environment("BRANCHLINE_REQUESTS_PER_MINUTE"),
        tokens_per_minute=number_from_environment("BRANCHLINE_TOKENS_PER_MINUTE"),
        requests_at_once=number_from_environment("BRANCHLINE_REQUESTS_AT_ONCE"),
    )
    entry = _unlisted(connection, name)
    entry.context_tokens = number_from_environment("BRANCHLINE_CONTEXT_TOKENS")
    prices, sees = _environment_prices(), _environment_sees()
    if own in (name, ""):  # these describe one model, not the others at the same address
        (entry.prompt_price, entry.completion_price), entry.sees = prices, sees
    return _target(entry, check_key(_variable("OPENAI_API_KEY"), "OPENAI_API_KEY"))


def saved_target(entry: ConnectedModel) -> Target:
    connection = entry.connection
    key = connection.read_key()
    if key is None:
        raise UserError(
            f"The key of “{connection.name}” can’t be read, because Branchline’s secret key has changed. "
            "Enter it again on the Settings page."
        )
    return _target(entry, key)


def describe(entry: ConnectedModel, *, listed_size: bool = True) -> Model:
    connection = entry.connection
    preset = PRESETS[connection.provider]
    family, listing = family_of(entry.name), find_listing(entry.name, preset.priced_as, connection.base_url)
    known_context, known_reply = (family.context_tokens, family.reply_tokens) if family else (None, None)
    given_context = (
        entry.context_tokens
        or preset.context_tokens
        or (listing.context_tokens if listing and listed_size else None)
        or known_context
        or number_from_environment("BRANCHLINE_CONTEXT_TOKENS")
    )
    context = given_context or Model.context_tokens
    prompt, completion = entry.prompt_price, entry.completion_price
    own_prices = None if prompt is None or completion is None else (prompt, completion)
    return Model(
        connection=connection.name,
        endpoint=connection.base_url.partition("?")[0],
        name=entry.name,
        context_tokens=context,
        max_output_tokens=entry.max_output_tokens or min(known_reply or Model.max_output_tokens, context // 3),
        slots=connection.requests_at_once or preset.slots,
        prices=own_prices or (listing.prices if listing else None),
        listing=None if own_prices else listing,
        sees=bool(family and family.sees) if entry.sees is None else entry.sees,
        knows_context=bool(given_context),
        knows_output_limit=bool(entry.max_output_tokens or family),
        provider=connection.provider,
    )


def check_address(url: str, subject: str) -> str:
    """The base URL, also when the full address of the chat route was pasted."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise UserError(f"{subject} must be a web address, such as https://api.openai.com/v1.")
    if parts.username or parts.password:
        raise UserError(f"{subject} must not hold a name or password. Give the secret as the API key.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions"), fragment="").geturl()


def check_key(key: str, subject: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{subject} holds a character that no key has. Copy it again from your provider.")
    return key


def _default() -> Target:
    # Many people have OPENAI_API_KEY set for other programs: without a model beside it, Settings comes first.
    if default := ConnectedModel.objects.first():
        return saved_target(default)
    return environment_target() if has_environment() else local_target()


def _if_plausible(target: Target) -> Target:
    """A mistyped connection, or one from another installation, must not send its rows to the default provider."""
    prefix, colon, rest = target.model.name.partition(":")
    if not colon or prefix == "ft" or "/" in prefix:
        return target
    # Elsewhere a colon may set off a tag, as in qwen3:4b, but a tag is not itself a model's name.
    names_a_model = family_of(rest) or rest == environment_model() or ConnectedModel.objects.filter(name=rest).exists()
    if recognise(target.model.endpoint) in _NO_COLONS or (names_a_model and target.model.name != environment_model()):
        raise UserError(
            f"There is no connection named “{prefix}”. Add it on the Settings page, or choose another model than "
            f"“{target.model.name}”."
        )
    return target


def _unlisted(connection: Connection, name: str) -> ConnectedModel:
    return ConnectedModel(connection=connection, name=name)


def _target(entry: ConnectedModel, key: str) -> Target:
    connection = entry.connection
    limits = Limits(connection.requests_per_minute, connection.tokens_per_minute, connection.requests_at_once)
    unlisted = describe(entry, listed_size=False)
    return Target(describe(entry), connection.base_url, key, PRESETS[connection.provider], limits, unlisted)


def _environment_prices() -> tuple[float, float] | tuple[None, None]:
    if not (written := _variable("BRANCHLINE_PRICES")):
        return None, None
    try:
        prompt, completion = map(float, written.split(","))
        if 0 <= prompt < 1e9 and 0 <= completion < 1e9:
            return prompt, completion
    except ValueError:
        pass
    raise UserError(f"BRANCHLINE_PRICES must be two prices per million tokens, such as 0.40,1.60, not “{written}”.")


def _environment_sees() -> bool | None:
    answers = {"": None, "yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
    if (written := _variable("BRANCHLINE_MODEL_SEES").lower()) not in answers:
        raise UserError(f"BRANCHLINE_MODEL_SEES must be yes or no, not “{written}”.")
    return answers[written]


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
