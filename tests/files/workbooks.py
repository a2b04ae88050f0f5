import io

from openpyxl import Workbook


def workbook(**sheets):
    """The bytes of an .xlsx file with these rows in each sheet."""
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()
