"""What the user says about the files."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    """Messages call each field by the flag beside it."""

    metadata: Path | None = None  # --metadata FILE
    label_column: str | None = None  # --label-column NAME
    batch: str | None = None  # --batch COLUMN
    ignore_columns: tuple[str, ...] = ()  # --ignore-column NAME, repeated
    category_columns: tuple[str, ...] = ()  # --category-column NAME, repeated
    id_column: str | None = None  # --id-column NAME|none
    transpose: bool | None = None  # --transpose/--no-transpose
    header: bool | None = None  # --header/--no-header
    decimal: str | None = None  # --decimal .|,
    encoding: str = "utf-8"  # --encoding NAME
    sheet: str | None = None  # --sheet NAME, of a workbook
    variables: tuple[str, ...] = ()  # --variable NAME, repeated: of a .mat, .npz or .h5mu
    layer: str | None = None  # --layer NAME
    obsm: str | None = None  # --obsm NAME
    backed: bool = False  # --backed
    source: str | None = None  # --source COLUMN
    target: str | None = None  # --target COLUMN
    weight: str | None = None  # --weight COLUMN|none
    raw_ids: bool = False  # --raw-ids
