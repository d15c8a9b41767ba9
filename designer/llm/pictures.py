"""Pictures in a message, for a model that `sees`."""

import base64
import io
import re

from designer.llm.types import Json

# Providers count a picture differently. Anthropic's rate is the highest of the usual ones, and Gemini's is flat.
_PIXELS_A_TOKEN, _LEAST_TOKENS = 750, 1_100
_HEADER_CHARACTERS = 64_000
REFUSAL = re.compile(r"image|vision|multi.?modal|mmproj|content.{0,30}must be a string", re.I)


def picture_message(text: str, *pictures: bytes) -> Json:
    """A user's message with PNG or JPEG pictures. An endpoint that refuses them raises `PicturesRefused`."""
    return {"role": "user", "content": [{"type": "text", "text": text}, *map(_part, pictures)]}


def pictures_in(message: Json) -> list[str]:
    """Their data URLs."""
    content = message.get("content")
    parts = content if isinstance(content, list) else ()
    return [part["image_url"]["url"] for part in parts if isinstance(part, dict) and part.get("type") == "image_url"]


def picture_tokens(url: str) -> int:
    width, height = _size(url)
    return max(_LEAST_TOKENS, width * height // _PIXELS_A_TOKEN)


def in_words(message: Json) -> Json:
    """For the trace, which would otherwise store each picture as megabytes of text."""
    if not (urls := pictures_in(message)):
        return message
    texts = [part["text"] for part in message["content"] if part["type"] == "text"]
    captions = ["[A picture of {} × {} pixels]".format(*_size(url)) for url in urls]
    return message | {"content": "\n".join([*texts, *captions])}


def _part(picture: bytes) -> Json:
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return {"type": "image_url", "image_url": {"url": f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"}}


def _size(url: str) -> tuple[int, int]:
    from PIL import Image

    start = url.index(",") + 1
    try:
        with Image.open(io.BytesIO(base64.b64decode(url[start : start + _HEADER_CHARACTERS]))) as picture:
            return picture.size
    except OSError:  # a photo's metadata can be longer than the part that was read
        with Image.open(io.BytesIO(base64.b64decode(url[start:]))) as picture:
            return picture.size
