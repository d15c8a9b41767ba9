from django import template

from designer.formats.documents import file_type_of

register = template.Library()

_ICONS = {
    "file-spreadsheet": ("csv", "xlsx", "xls", "xlsb", "ods", "jsonl"),
    "file-text": ("pdf", "docx", "pptx", "md", "txt", "html", "eml", "msg"),
    "braces": ("json",),
    "image": ("png", "jpg", "jpeg", "gif", "svg", "tif", "tiff", "bmp", "webp"),
    "file-archive": ("zip",),
}


@register.filter
def file_type(name: str) -> str:
    return file_type_of(name).upper()


@register.filter
def file_icon(name: str) -> str:
    return next((icon for icon, types in _ICONS.items() if file_type_of(name) in types), "file")
