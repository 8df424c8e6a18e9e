"""A user's table, with names and labels that another program might take for code."""

import csv
import io
import random
from datetime import datetime, timedelta

NAME = '</title><script>alert(1)</script>"""\r\nraise SystemExit # ../é {{ 7*7 }}'
LABELS = ["=1+1", '<img src=x onerror="alert(1)">', "'''); raise SystemExit #\\"]
SIZE, COLOUR, TARGET = '"""size', "@colour\\", "<b>kind</b>"


def rows(count=90, seed=0):
    rng = random.Random(seed)
    return [
        {
            SIZE: None if n % 11 == 5 else round(n % 3 + rng.gauss(0, 0.2), 3),
            COLOUR: None if n % 13 == 6 else rng.choice(["red", "-2+3", "grün", "Aa", "AA"]),
            "pressure": round(1e8 + rng.random(), 4),  # float32 would lose all of it
            "when": str(datetime(2024, 1, 1) + timedelta(minutes=rng.randrange(10**6))),
            TARGET: LABELS[n % 3],
        }
        for n in range(count)
    ]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def upload(server, content, name="<i>rows.csv"):
    response = server.http.post("/api/datasets", files={"file": (name, content)})
    assert response.status_code == 201, response.text
    return response.json()["id"]


def train_on_rows(server):
    data = {"id": upload(server, as_csv(rows())), "target": TARGET}
    return server.train({"name": NAME, "data": data})["id"]
