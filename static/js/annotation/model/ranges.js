// Half-open ranges `{ start, end }` and sorted offset arrays. All offsets count code points.

export const isSameRange = (a, b) => a.start === b.start && a.end === b.end;
export const overlaps = (a, b) => a.start < b.end && b.start < a.end;
export const contains = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;

/** Return whether `a` and `b` overlap while neither contains the other. */
export const crosses = (a, b) => overlaps(a, b) && !contains(a, b) && !contains(b, a);

export const toRange = ({ start, end }) => ({ start, end });
export const pairsToRanges = (pairs) => pairs.map(([start, end]) => ({ start, end }));

/** Return the `[start, end]` pair between each two consecutive `boundaries`. */
export const boundariesToPairs = (boundaries) => boundaries.slice(1).map((end, index) => [boundaries[index], end]);

/** Sort `ranges` by start, with an outer range before the ranges that it contains. */
export const sortRanges = (ranges) => ranges.toSorted((a, b) => a.start - b.start || b.end - a.end);

export const sortUniqueOffsets = (offsets) => [...new Set(offsets)].sort((a, b) => a - b);

/** Return the first index at which `predicate` is false, by binary search. It must be true for a prefix of `values` only. */
export function findPartitionPoint(values, predicate) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(values[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const includesOffset = (sortedOffsets, offset) => sortedOffsets[findPartitionPoint(sortedOffsets, (other) => other < offset)] === offset;

/** Return the `sortedOffsets` after `origin` (`direction` 1) or before it (-1), nearest first. */
export function getOffsetsFrom(sortedOffsets, origin, direction) {
  return direction > 0 ? sortedOffsets.filter((offset) => offset > origin) : sortedOffsets.filter((offset) => offset < origin).reverse();
}
