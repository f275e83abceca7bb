"""Build webapp/text/lexicon.npz from the word lists that come with PyThaiNLP.

    python scripts/build_lexicon.py TEXT_DIRECTORY

Words are clustered by their contexts in the directory's raw text, which is segmented with the current lexicon.
Features depend on the lexicon, so rebuild the pretrained model afterwards and increment the model format version.
"""

import argparse
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from cue_words import load_cue_words
from word_clusters import cluster_words

from webapp.text.lexicon import HASH_SHIFT, LEXICON_PATH, CueClass, LexiconFlags
from webapp.text.segmentation.pieces import hash_phrases

PLACE_HEADS = (
    "จังหวัด อำเภอ ตำบล เขต แขวง ประเทศ รัฐ แคว้น มณฑล เมือง นคร กรุง เกาะ หมู่เกาะ แม่น้ำ ทะเลสาบ ทะเล อ่าว ทวีป เทือกเขา ภูเขา ถนน "
    "เทศบาลตำบล เทศบาลเมือง เทศบาลนคร องค์การบริหารส่วนตำบล สถานีรถไฟ ท่าอากาศยาน ท่าอากาศยานนานาชาติ อุทยานแห่งชาติ ฟุตบอลทีมชาติ"
)
ORGANISATION_HEADS = "พรรค บริษัท ธนาคาร มหาวิทยาลัย สโมสรฟุตบอล สโมสร กระทรวง สายการบิน หนังสือพิมพ์ สำนักข่าว มูลนิธิ องค์การ"
THAI_WORD = re.compile(r"[ก-ฮเ-ไ][ก-๎.]+")
CORPUS_SIZE = 33_000_000  # words in the Thai National Corpus


def read_corpus_file(name: str) -> str:
    return (files("pythainlp") / "corpus" / name).read_text(encoding="utf-8-sig")


def read_entries(name: str) -> set[str]:
    return {line.strip() for line in read_corpus_file(name).splitlines() if line.strip() and not line.startswith("#")}


def extract_after_heads(heads: str, titles: set[str]) -> set[str]:
    """Return the remainder of each of `titles` that starts with one of the space-separated `heads`."""
    pattern = re.compile(f"(?:{'|'.join(sorted(heads.split(), key=len, reverse=True))})(.{{3,}})")
    return {match[1] for title in titles if (match := pattern.fullmatch(title))}


def iter_full_names(titles: set[str], given_names: set[str], words: set[str]) -> Iterator[str]:
    """Yield the `titles` that are one of `given_names` followed by a string that is not in `words`."""
    for title in titles - words:
        if any(title[:cut] in given_names and title[cut:] not in words for cut in range(4, len(title) - 3)):
            yield title


def load_word_lists() -> dict[LexiconFlags, set[str]]:
    titles, dictionary = read_entries("wikipedia_titles_th.txt"), read_entries("orst_words_th.txt")
    given_names = read_entries("person_names_female_th.txt") | read_entries("person_names_male_th.txt")
    provinces = {line.split(",")[0] for line in read_entries("thailand_provinces_th.csv")}
    return {
        LexiconFlags.GIVEN_NAME: given_names,
        LexiconFlags.FAMILY_NAME: read_entries("family_names_th.txt"),
        LexiconFlags.TERRITORY: read_entries("countries_th.txt") | provinces,
        LexiconFlags.PLACE: extract_after_heads(PLACE_HEADS, titles),
        LexiconFlags.ORGANISATION: extract_after_heads(ORGANISATION_HEADS, titles),
        LexiconFlags.PERSON: set(iter_full_names(titles, given_names - dictionary, dictionary)),
        LexiconFlags.TITLE: titles,
        LexiconFlags.DICTIONARY: dictionary,
        LexiconFlags.COMMON: read_entries("volubilis_words_th.txt"),
        LexiconFlags.STOP_WORD: read_entries("stopwords_th.txt"),
        LexiconFlags.SYLLABLE: read_entries("syllables_th.txt")
        | read_entries("words_th.txt") & {w for w in dictionary if len(w) < 4},
    }


def compute_word_costs(lists: dict[LexiconFlags, set[str]], counts: Counter[str]) -> dict[str, int]:
    """Return each word's surprisal in tenths of a nat. A pseudocount covers words missing from `counts`."""
    names = lists[LexiconFlags.GIVEN_NAME] | lists[LexiconFlags.FAMILY_NAME] | lists[LexiconFlags.PLACE]
    known = (
        read_entries("words_th.txt") | lists[LexiconFlags.TERRITORY] | {word for word in counts if counts[word] >= 20}
    )
    pseudocounts = {word: 0.1 for word in names if len(word) > 3} | dict.fromkeys(known, 1.0)
    words = {
        word: counts[word] + pseudocount for word, pseudocount in pseudocounts.items() if THAI_WORD.fullmatch(word)
    }
    return {word: round(-10 * math.log(count / CORPUS_SIZE)) for word, count in words.items()}


def assign_cue_classes(words: Iterable[str]) -> dict[str, int]:
    """Return the class of each cue word, and of each of `words` that is a compound headed by one."""
    cue_classes = load_cue_words()
    heads = [
        word
        for word, cue in cue_classes.items()
        if CueClass.ORGANISATION <= cue <= CueClass.JOB_TITLE and len(word) > 2
    ]
    compound = re.compile(f"({'|'.join(map(re.escape, sorted(heads, key=len, reverse=True)))})[ก-ฮเ-ไ]..")
    return {
        word: cue_classes[match[1]] + CueClass.COMPOUND for word in words if (match := compound.match(word))
    } | cue_classes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text_directory", type=Path)
    word_clusters = cluster_words(parser.parse_args().text_directory)
    counts = Counter(
        {word: int(count) for word, count in (line.rsplit("\t", 1) for line in read_entries("tnc_freq.txt"))}
    )
    lists = load_word_lists()
    tags = json.loads(read_corpus_file("tdtb-unigram_tagger.json")) | json.loads(
        read_corpus_file("pos_tud_unigram.json")
    )
    tag_ids = {tag: number for number, tag in enumerate(sorted(set(tags.values())), 1)}
    columns: list[tuple[str, dict[str, int]]] = [
        ("cost", costs := compute_word_costs(lists, counts)),
        ("cue", assign_cue_classes(costs)),
        ("cluster", {word: number for word, number in word_clusters.items() if THAI_WORD.fullmatch(word)}),
        ("band", {word: 1 + int(math.log(count, 4)) for word, count in counts.items() if count > 1}),
        ("part_of_speech", {word: tag_ids[tag] for word, tag in tags.items()}),
        *(("lists", dict.fromkeys(words, int(flag))) for flag, words in lists.items()),
    ]
    column_hashes = [hash_phrases(list(values)) >> HASH_SHIFT for _, values in columns]
    keys = np.unique(np.concatenate([np.zeros(1, np.uint64), *column_hashes]))
    table: dict[str, Any] = {
        name: np.zeros(len(keys), np.uint16 if name == "lists" else np.uint8) for name, _ in columns
    }
    for (name, values), hashes in zip(columns, column_hashes, strict=True):
        merge = np.bitwise_or if name == "lists" else np.maximum
        merge.at(table[name], keys.searchsorted(hashes), np.array(list(values.values()), table[name].dtype))
    for column in table.values():
        column[0] = 0
    # Delta encoding followed by a byte shuffle makes the sorted keys compress well.
    deltas = np.diff(keys, prepend=np.uint64(0)).astype(np.uint32).view(np.uint8).reshape(-1, 4).T.copy()
    np.savez_compressed(LEXICON_PATH, steps=deltas, **table)
    print(f"{len(keys):,} entries, {LEXICON_PATH.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
