import numpy as np

from webapp.learning.crf.weight_table import WeightTable


def test_weight_table_matches_dense_matrix_through_writes_and_resizes():
    rng = np.random.default_rng(0)
    table, expected = WeightTable(21), np.zeros((500, 21), np.float32)
    for column_count in (21, 25, 41, 29, 21, 33):
        table.resize(column_count)
        expected = np.pad(expected, [(0, 0), (0, 41)])[:, :column_count]
        for _ in range(3):
            rows = rng.choice(500, 60, replace=False)
            values = rng.normal(size=(60, column_count)).astype(np.float32)
            values[::3] = 0
            table.set_rows(rows, values)
            expected[rows] = values
        feature_rows = rng.integers(500, size=(70, 300))
        assert np.array_equal(table.get_rows(np.arange(500)), expected)
        assert np.array_equal(table.sum_rows(feature_rows), np.add.reduce(expected.take(feature_rows, 0)))
