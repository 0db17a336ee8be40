"""Workbooks as openpyxl and Excel save them, read by the client."""

import json
import zipfile

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

ROWS = [("wake me at seven", "alarm"), ("café & <home>\nplease", "3"), ("set an alarm", "alarm")]


def rows_in(server, path):
    server.run("datasets", "add", "m", path)
    rows = server.requests("CreateDataset")[-1]["sources"][0]["rows"]["rows"]
    return [(row["text"], row.get("label", "")) for row in rows]


def test_a_sheet_with_a_title_gaps_notes_and_bold_words_gives_its_rows(server, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Label each request, then send this back."])
    sheet = book.create_sheet("May")
    bold = CellRichText("wake", " ", TextBlock(InlineFont(b=True), "me"), " at seven")
    for row in [["Tickets"], [], [None, "Text", "Label"], [None, bold, "alarm", None, "sure?"], []]:
        sheet.append(row)
    sheet.append([None, ROWS[1][0], 3.0])
    sheet.append([None, *ROWS[2]])
    sheet.append([None, "hello", "#N/A"])
    book.save(tmp_path / "book.xlsx")
    assert rows_in(server, tmp_path / "book.xlsx") == [*ROWS, ("hello", "")]
    refusal = server.run("update", "m", "--train", tmp_path / "book.xlsx", code=1).stderr
    assert 'line 8: "hello" has no label' in refusal


def test_two_sheets_of_rows_are_refused_until_one_is_hidden(server, tmp_path):
    book = openpyxl.Workbook()
    for name, rows in [("train", ROWS), ("test", ROWS[:1])]:
        sheet = book.create_sheet(name)
        for row in [("text", "label"), *rows]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    refusal = server.run("datasets", "add", "m", tmp_path / "book.xlsx", code=1).stderr
    assert 'which of the sheets "train" and "test"' in refusal
    book["train"].sheet_state = "hidden"
    book.save(tmp_path / "book.xlsx")
    assert rows_in(server, tmp_path / "book.xlsx") == ROWS[:1]


def test_a_guide_to_the_labels_is_not_taken_for_the_rows(server, tmp_path):
    book = openpyxl.Workbook()
    for row in [("Ticket", "Label"), *ROWS]:
        book.active.append(row)
    guide = book.create_sheet("Guide")
    for row in [("Label", "Comment"), ("alarm", "anything about waking up")]:
        guide.append(row)
    book.save(tmp_path / "book.xlsx")
    refusal = server.run("datasets", "add", "m", tmp_path / "book.xlsx", code=1).stderr
    assert "which of the sheets" in refusal


def test_a_merged_cell_stands_in_each_of_its_rows(server, tmp_path):
    book = openpyxl.Workbook()
    for row in [("label", "text"), ("alarm", "a"), (None, "b"), ("x", "c"), ("y",), ("y",)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("B4:B6")
    book.save(tmp_path / "book.xlsx")
    expected = [("a", "alarm"), ("b", "alarm"), ("c", "y"), ("c", "y")]
    assert rows_in(server, tmp_path / "book.xlsx") == expected


def test_a_label_header_that_is_merged_over_two_people_is_refused(server, tmp_path):
    book = openpyxl.Workbook()
    for row in [("text", "label"), (None, "first", "second"), ("wake me", "alarm", "timer")]:
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(tmp_path / "book.xlsx")
    refusal = server.run("datasets", "add", "m", tmp_path / "book.xlsx", code=1).stderr
    assert 'line 1: "label" is merged over several columns' in refusal


def test_a_formula_that_was_never_worked_out_is_refused(server, tmp_path):
    book = openpyxl.Workbook()
    for row in [("text", "label"), ("wake me", '=LOWER("ALARM")')]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    refusal = server.run("datasets", "add", "m", tmp_path / "book.xlsx", code=1).stderr
    assert 'the formula in "B2" has no saved value' in refusal


def test_shared_strings_formulas_and_truth_values_read_as_excel_shows_them(server, tmp_path):
    strings = ["<t>text</t>", "<t>label</t>", "<t>東京</t><rPh><t>トウキョウ</t></rPh>"]
    strings += ["<t>a_x000D_\nb</t>", "<t>c</t>"]
    labels = ['t="s"><v>1', 't="str"><f>VLOOKUP(A2,D:E,2)</f><v>city', 't="b"><v>1']
    labels += ["><v>1.1000000000000001"]
    rows = "".join(
        f'<row><c t="s"><v>{text}</v></c><c {label}</v></c></row>'
        for text, label in zip([0, 2, 3, 4], labels, strict=True)
    )
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            '<Relationships><Relationship Id="r1" Target="worksheets/sheet1.xml"/>'
            '<Relationship Id="r2" Type="x/sharedStrings" Target="strings.xml"/></Relationships>',
        )
        sheets = '<sheets><sheet name="A" sheetId="4" r:id="r1"/></sheets>'
        book.writestr("xl/workbook.xml", f"<workbook>{sheets}</workbook>")
        book.writestr("xl/strings.xml", f"<sst><si>{'</si><si>'.join(strings)}</si></sst>")
        book.writestr("xl/worksheets/sheet1.xml", f"<w><sheetData>{rows}</sheetData></w>")
    expected = [("東京", "city"), ("a\nb", "TRUE"), ("c", "1.1")]
    assert rows_in(server, tmp_path / "book.xlsx") == expected


def test_another_zip_archive_is_refused_with_the_way_out(server, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("all.jsonl", json.dumps({"text": "a", "label": "x"}))
    assert "unpack it" in server.run("datasets", "add", "m", tmp_path / "export.zip", code=1).stderr
