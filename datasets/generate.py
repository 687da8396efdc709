"""Write the synthetic files: python datasets/generate.py FOLDER [--tickets N]"""

import argparse
import json
import random
from datetime import date, timedelta
from pathlib import Path

from mlx._runtime.files import write_csv
from mlx.datasets import load
from mlx.datasets.formats.arff.writer import write_arff

TOPICS = {
    "billing": "invoice charged refund payment receipt card price overdue",
    "login": "password locked account reset signin code expired username",
    "delivery": "parcel courier late tracking address missing arrived depot",
    "bug": "crash error freezes screen update broken blank restart",
    "cancel": "cancel subscription close leave terminate contract notice stop",
    "feature": "wish add option export idea support calendar improve",
}
FILLER = "please help the my is it again today thanks we our not since still hello team can you"
WRONG_SHARE = 0.1
# By annotator's number, the share of answers that are a guess.
GUESSING = {1: 0.2, 2: 0.05, 3: 0.6, 4: 0.1}


def tickets(count: int, first_id: int, first_day: date, labelled: bool) -> list[dict[str, object]]:
    """Support tickets whose words follow their topics. A tenth of the labelled ones are wrong."""
    rng, rows = random.Random(first_id), []

    def some_topics() -> list[str]:
        return sorted(set(rng.choices(list(TOPICS), (6, 5, 4, 4, 2, 1), k=rng.choice((1, 1, 2)))))

    for position in range(count):
        topics = some_topics()
        words = [word for topic in topics for word in rng.sample(TOPICS[topic].split(), 3)]
        words += rng.sample(FILLER.split(), 6)
        words += [rng.choice(" ".join(TOPICS.values()).split()), f"ref{rng.randrange(5000)}"]
        rng.shuffle(words)
        row: dict[str, object] = {
            "id": f"T{first_id + position}",
            "created": first_day + timedelta(days=300 * position // count),
            "customer": f"C{rng.randrange(max(10, count // 8))}",
            "channel": "phone" if "cancel" in topics else rng.choice(("mail", "web", "phone")),
            "body": " ".join(words),
        }
        if labelled:
            row["topics"] = ";".join(some_topics() if rng.random() < WRONG_SHARE else topics)
        rows.append(row)
    return rows


def annotations(count: int) -> str:
    """Tickets that two of four simulated annotators have tagged, in Label Studio's JSON."""
    rng, tasks = random.Random(0), []
    for number, ticket in enumerate(tickets(count, 9001, date(2024, 1, 1), True), 1):
        answers = []
        for annotator in rng.sample(list(GUESSING), 2):
            topics = str(ticket["topics"]).split(";")
            if rng.random() < GUESSING[annotator]:
                topics = [rng.choice(list(TOPICS))]
            result = {"from_name": "topics", "type": "choices", "value": {"choices": topics}}
            answers.append({"completed_by": annotator, "result": [result]})
        tasks.append({"id": number, "data": {"body": ticket["body"]}, "annotations": answers})
    return "[\n" + ",\n".join(map(json.dumps, tasks)) + "\n]\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tickets", type=int, default=400, help="labelled tickets to write")
    folder, count = vars(parser.parse_args()).values()
    for name in ("synthetic-gardens", "synthetic-tic-tac-toe"):
        write_arff(load(name), folder / f"{name}.arff")
    write_csv(folder / "synthetic-tickets.csv", tickets(count, 1, date(2024, 1, 1), True))
    new = tickets(count // 10, count + 1, date(2025, 1, 1), False)
    write_csv(folder / "synthetic-tickets-new.csv", new)
    (folder / "synthetic-annotations.json").write_text(annotations(150), encoding="utf-8")


if __name__ == "__main__":
    main()
