"""Write the synthetic files: python datasets/generate.py FOLDER [--tickets N]"""

import argparse
import random
from datetime import date, timedelta
from pathlib import Path

from mlx.datasets import load
from mlx.datasets.formats.arff.writer import write_arff
from mlx.runtime.files import write_csv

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


if __name__ == "__main__":
    main()
