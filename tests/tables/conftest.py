import pytest

from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", columns=Columns()):  # noqa: B008
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, columns)

    return read
