import { contains, findPartitionPoint, getOffsetsFrom, includesOffset, overlaps } from "./ranges.js";

const WHITESPACE = /^[\s\u200b]$/u;

export const countCodePoints = (string) => Array.from(string).length;

/** Index a sentence's text by code point, as the server does. JavaScript strings are indexed by UTF-16 unit. */
export class SentenceText {
  constructor({ text, clusters }) {
    this.codePoints = Array.from(text);
    this.length = this.codePoints.length;
    this.graphemeBoundaries = clusters;
  }

  slice({ start, end }) {
    return this.codePoints.slice(start, end).join("");
  }

  isWhitespace(offset) {
    return WHITESPACE.test(this.codePoints[offset]);
  }

  /** Shrink the range to whole graphemes without leading or trailing whitespace. Return null if it becomes empty. */
  trimRange({ start, end }) {
    while (start < end && (this.isWhitespace(start) || !includesOffset(this.graphemeBoundaries, start))) start += 1;
    while (start < end && (this.isWhitespace(end - 1) || !includesOffset(this.graphemeBoundaries, end))) end -= 1;
    return start < end ? { start, end } : null;
  }

  /** Return the first non-whitespace word from `offset` in `direction` (1 or -1), or null. */
  findNextWord(wordBoundaries, offset, direction) {
    for (const boundary of getOffsetsFrom(wordBoundaries, offset, direction)) {
      const word = this.trimRange({ start: Math.min(offset, boundary), end: Math.max(offset, boundary) });
      if (word) return word;
    }
    return null;
  }

  /** Return the word that contains the code point at `offset`, or null for whitespace. */
  findWordAt(wordBoundaries, offset) {
    const endIndex = findPartitionPoint(wordBoundaries, (boundary) => boundary <= offset);
    return endIndex < wordBoundaries.length ? this.trimRange({ start: wordBoundaries[endIndex - 1], end: wordBoundaries[endIndex] }) : null;
  }

  /** Return the other whole-word occurrences of the text at `range`, except those that are part of a longer entity. */
  findOccurrences(range, wordBoundaries, entities) {
    const searchText = this.slice(range);
    const boundarySet = new Set(wordBoundaries);
    const occurrences = [];
    const isOccupied = (candidate) =>
      overlaps(candidate, occurrences.at(-1) ?? range) || entities.some((entity) => overlaps(entity, candidate) && !contains(candidate, entity));
    for (const start of wordBoundaries) {
      const candidate = { start, end: start + range.end - range.start };
      const isMatch = boundarySet.has(candidate.end) && !overlaps(candidate, range) && this.slice(candidate) === searchText;
      if (isMatch && !isOccupied(candidate)) occurrences.push(candidate);
    }
    return occurrences;
  }
}
