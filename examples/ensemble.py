"""Turns the answers of several models into one best answer for each question.

The CSV file has a column for the question, one for the truth, and one for each model. Where the
truth is known it grades the models; where it is blank, their weighted answers decide.
`ensemble.csv` is made up: three of its five models are weak, and tend to err alike.

Start `gerede dev`, then run: python examples/ensemble.py [ANSWERS.csv] > best.csv
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from gerede import Client

path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_suffix(".csv")
with path.open(newline="", encoding="utf-8") as file:
    (_, _, *models), *table = csv.reader(file)

with Client(source="grader") as client:
    client.define(path.stem, {"answer": "fused"})
    slot = {"type": path.stem, "slot": "answer"}
    # A source's latest row is its stance and a slot is scored once, so a rerun changes no answer.
    client.write_many(
        "rows",
        (
            {**slot, "case": question, "source": model, "value": answer}
            for question, _, *answers in table
            for model, answer in zip(models, answers, strict=True)
            if answer
        ),
    )
    client.write_many(
        "resolutions",
        ({**slot, "case": question, "truth": truth} for question, truth, *_ in table if truth),
    )

    client.learn()

    for trust in client.ranking():
        if trust.agent in models:
            print(f"{trust.agent:12} weight {trust.weight:.2f}", file=sys.stderr)

    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(["question", "best", "probability", "majority"])
    for question, truth, *answers in table:
        if not truth and any(answers):
            best = client.case(path.stem, question)["answer"]
            [(majority, _)] = Counter(filter(None, answers)).most_common(1)
            output.writerow([question, best.value, f"{best.probability:.2f}", majority])
