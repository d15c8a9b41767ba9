"""What is known about each provider before the first request. docs/providers.md gives the sources."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from designer.llm.dialects import Dialect

SLOW_SERVER_SECONDS = 1_800


@dataclass(frozen=True)
class Preset:
    label: str
    base_url: str = ""
    address: str = ""  # a pattern for HOST:PORT, by which a connection from the environment is recognised
    model: str = ""  # offered in the form
    hint: str = ""
    needs_key: bool = True
    has_responses: bool = False  # the Responses API, with its web search
    priced_as: str = ""  # the provider in the price list
    reserves_reply: bool = False  # counts a request's `max_tokens` against the token limit
    patience: int | None = None  # the stall timeout in seconds, for a server that may be slow
    slots: int | None = None
    context_tokens: int | None = None  # set where the server fixes the context size, whatever the model supports
    dialect: Dialect = field(default_factory=Dialect)


PRESETS = {
    "openai": Preset(
        "OpenAI",
        "https://api.openai.com/v1",
        r"(\w+\.)?api\.openai\.com:.*",
        "gpt-6-luna",
        "Make a key at platform.openai.com, under API keys.",
        has_responses=True,
        priced_as="openai",
        reserves_reply=True,
        dialect=Dialect(cap="max_completion_tokens", thinks="perhaps"),
    ),
    "azure": Preset(
        "Azure OpenAI",
        "https://RESOURCE.openai.azure.com/openai/v1",
        r".*\.(openai|cognitiveservices|services\.ai)\.azure\.com:.*",
        hint="Put your resource’s name in the address. The model is the name of your deployment.",
        has_responses=True,
        priced_as="azure",
        reserves_reply=True,
        dialect=Dialect(cap="max_completion_tokens", thinks="perhaps"),
    ),
    "anthropic": Preset(
        "Anthropic",
        "https://api.anthropic.com/v1",
        r"api\.anthropic\.com:.*",
        "claude-haiku-5-5",
        "Make a key in the Claude Console.",
        priced_as="anthropic",
        dialect=Dialect(format="prompt", thinks="perhaps", steering="anthropic"),
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        r"generativelanguage\.googleapis\.com:.*",
        "gemini-flash-latest",
        "Make a key in Google AI Studio.",
        priced_as="google",
        dialect=Dialect(temperature=False, thinks="by_default"),
    ),
    "openrouter": Preset(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        r"openrouter\.ai:.*",
        "openai/gpt-6-luna",
        "Models are named PUBLISHER/MODEL.",
        priced_as="openrouter",
        dialect=Dialect(thinks="perhaps", steering="openrouter"),
    ),
    "ollama": Preset(
        "Ollama",
        "http://localhost:11434/v1",
        r".*:11434",
        "qwen3:4b-instruct",
        "Ollama cuts prompts to its own context length. Raise OLLAMA_CONTEXT_LENGTH, and give the same size here.",
        needs_key=False,
        patience=SLOW_SERVER_SECONDS,
        slots=2,
        context_tokens=4_096,
        dialect=Dialect(tools="without_schema", thinks="perhaps"),
    ),
    "vllm": Preset(
        "vLLM",
        "http://localhost:8000/v1",
        hint="Give the server’s --max-model-len as the context size.",
        needs_key=False,
        patience=SLOW_SERVER_SECONDS,
        dialect=Dialect(tools="without_schema", thinks="perhaps", steering="template"),
    ),
    "other": Preset("Other", hint="Any server that speaks OpenAI’s chat completions API.", needs_key=False),
}


def recognise(base_url: str) -> str:
    address = urlsplit(base_url)
    place = f"{address.hostname}:{address.port}"
    return next((name for name, preset in PRESETS.items() if re.fullmatch(preset.address, place)), "other")
