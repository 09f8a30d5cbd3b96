import io
import zipfile

import pytest
import xlwt
from savings import cells, workbook

from evoforest import InputError
from evoforest.tables.columns.roles import infer_schema

ROWS = [["patient", "ef", "share"], [101, 0.6, 0.5], ["", 0.07, 0.25], [102, 0.555, 0.125]]
AS_SHOWN = "patient,ef,share\n101,60%,0.5\n101,7%,0.25\n102,55.5%,0.125\n"


def xlsx():
    formats = {"C3": "0%", "C4": "0%", "C5": "0.0%", "D3": '0.0"%"'}
    return workbook([[], *(["", *row] for row in ROWS)], merged=["B3:B4"], formats=formats)


def xls():
    book = xlwt.Workbook()
    sheet, percent = book.add_sheet("data"), xlwt.easyxf(num_format_str="0.0%")
    for row, values in enumerate(ROWS):
        for at, value in enumerate(values):
            if value != "":
                sheet.write(row, at, value, *[percent] * (at == 1))
    sheet.merge(1, 2, 0, 0)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods():
    def cell(value, at):
        if value == "":
            return "<table:covered-table-cell/>"
        kind = "string" if isinstance(value, str) else "percentage" if at == 1 else "float"
        stored = "" if kind == "string" else f'office:value="{value}"'
        span = 'table:number-rows-spanned="2"' if value == 101 else ""
        start = f'<table:table-cell office:value-type="{kind}" {stored} {span}>'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = (f"<table:table-row>{''.join(map(cell, r, range(3)))}</table:table-row>" for r in ROWS)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="data">{"".join(rows)}'
            "</table:table></office:document-content>",
        )
    return file.getvalue()


@pytest.mark.parametrize("saving", [xlsx, xls, ods])
def test_merged_cells_and_percentages_read_as_they_are_shown(read, saving):
    assert cells(read(saving())) == cells(read(AS_SHOWN))


def test_formula_errors_are_counted_as_in_a_csv(read, caplog):
    frame = read(workbook([["bmi", "class"], [21.5, "a"], ["#DIV/0!", "b"], [30, "a"]]))
    assert cells(frame)["bmi"] == [21.5, None, 30]
    assert "1 spreadsheet error" in caplog.text


TABLE = [["age", "crp", "sex", "class"], *([row, row / 2, "F", "a"] for row in range(20))]


@pytest.mark.parametrize(
    "other",
    [
        [["About this study"], ["It ran in two wards."]],
        [[1, "Enter one patient in each row"], [2, "Leave unknown values empty"]],
        [["variable", "unit"], ["age", "years"], ["crp", "mg/L"], ["sex", ""], ["class", ""]],
    ],
    ids=["prose", "instructions", "code book"],
)
def test_the_sheet_with_the_table_is_taken(read, caplog, other):
    assert read(workbook(TABLE, about=other)).shape == (20, 4)
    assert "Sheet 'Sheet' holds the table" in caplog.text


def test_two_tables_need_a_choice(read):
    book = workbook(TABLE, typed=[["x", "y"], [1.5, "1.234,5"], [2, 0.125]])
    with pytest.raises(InputError, match=r"'typed', 'Sheet'.*--sheet"):
        read(book)
    with pytest.raises(InputError, match="no sheet 'third'"):
        read(book, sheet="third")
    assert cells(read(book, sheet="typed")) == {"x": [1.5, 2], "y": [1234.5, 0.125]}
    assert len(read(book, sheet=1)) == 20


@pytest.mark.parametrize(
    ("column", "beside", "meant"),
    [
        ([1.125, "1,5", "1.5", 2.25], "x", [1.125, 1.5, 1.5, 2.25]),
        ([1.125, "1,5", "2,125", 2.25], "0.5", [1.125, 1.5, 2.125, 2.25]),
        ([1.125, "<0,5", 3, 2.375], "x", [1.125, 0.25, 3, 2.375]),
        ([1.125, "950.5", "2,125", 2.25], "0,5", [1.125, 950.5, 2125, 2.25]),
        ([1.125, "1,125", 3, 2.25], "0,5", [1.125, 1.125, 3, 2.25]),
        ([1.125, 2.375, 3, -4.625], "0,5", [1.125, 2.375, 3, -4.625]),
        ([*[1.125] * 300, "0,5"], "x", [*[1.125] * 300, 0.5]),
    ],
)
def test_true_numbers_keep_their_values_beside_text_with_any_mark(read, column, beside, meant):
    rows = [["crp", "other"], *([cell, beside] for cell in column)]
    assert read(workbook(rows))["crp"].tolist() == meant


@pytest.mark.parametrize(("third", "beside"), [(3.5, "x y"), (3.5, "0,5 0.5"), ("3.5", "0,5 0,7")])
def test_typed_text_that_no_other_text_settles_is_refused(read, third, beside):
    column = [2.25, "1,125", third, 0.75]
    book = workbook([["crp", "other"], *zip(column, beside.split() * 2, strict=True)])
    with pytest.raises(InputError, match=r"'1,125'.*--decimal"):
        infer_schema(read(book))
    assert read(book, decimal=",")["crp"].tolist() == [2.25, 1.125, 3.5, 0.75]
    assert read(book, decimal=".")["crp"].tolist() == [2.25, 1125, 3.5, 0.75]
