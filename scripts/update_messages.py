"""Update webapp/translations/th.po with the messages in the source. New messages are left untranslated."""

import re
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).parent.parent
THAI_CATALOG_PATH = ROOT / "webapp" / "translations" / "th.po"
_EXTRACTORS = {"webapp": ("**.py", "python"), "templates": ("**.html", "jinja2"), "static": ("**.js", "javascript")}
# Babel's default header has timestamps, which would change with every run.
_HEADER = r"""# Naam in Thai. It is machine-written: corrections are welcome.
msgid ""
msgstr ""
"Language: th\n"
"Content-Type: text/plain; charset=utf-8\n"
"Plural-Forms: nplurals=1; plural=0;\n"

"""


def extract_messages() -> Catalog:
    # An error's message is its first argument.
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "webapp").rglob("*.py"))
    keywords = DEFAULT_KEYWORDS | dict.fromkeys(re.findall(r"^class (\w+Error)\(", sources, re.MULTILINE))
    catalog = Catalog("th")
    for directory, (pattern, extractor) in _EXTRACTORS.items():
        options = {pattern: {"silent": "false", "parse_template_string": "true"}}
        for path, _, message, _, context in extract_from_dir(
            ROOT / directory, [(pattern, extractor)], options, keywords
        ):
            catalog.add(message, locations=[(f"{directory}/{Path(path).as_posix()}", None)], context=context)
    return catalog


def read_thai_catalog() -> Catalog:
    with THAI_CATALOG_PATH.open("rb") as file:
        return read_po(file, "th")


def write_thai_catalog(catalog: Catalog) -> None:
    with THAI_CATALOG_PATH.open("wb") as file:
        file.write(_HEADER.encode())
        write_po(file, catalog, width=0, omit_header=True, sort_by_file=True)


def main() -> None:
    catalog, existing = extract_messages(), read_thai_catalog()
    for message in catalog:
        if message.id and (translated := existing.get(message.id, message.context)):
            message.string = translated.string
    write_thai_catalog(catalog)


if __name__ == "__main__":
    main()
