import csv
import io


def as_csv(rows):
    writer = csv.DictWriter(file := io.StringIO(newline=""), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue().encode()


def read_csv(content, **dialect):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))


def as_xlsx(book):
    book.save(file := io.BytesIO())
    return file.getvalue()
