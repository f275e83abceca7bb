"""Corpus file formats.

`registry` lists them, `corpus_reader` and `corpus_writer` are the entry points, and `common` holds the parsers that
several formats share. `detection` and `tables` choose among formats, so they import some.
"""
