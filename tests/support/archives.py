import io
import zipfile


def zip_bytes(files, compression=zipfile.ZIP_DEFLATED):
    """`files` maps each name, or ZipInfo, to its text or bytes."""
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return result.getvalue()
