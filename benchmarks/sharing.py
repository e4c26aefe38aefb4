"""What a class costs on one machine: memory for each learner, and the wait as more ask at once.

HUB_INSTALL=/opt/lessonkit python benchmarks/sharing.py memory     (as root)
python benchmarks/sharing.py waiting --base-url localhost:11434 --model NAME
"""

import itertools
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import typer

sys.path.append(str(Path(__file__).resolve().parent.parent / "scripts"))

from local_hub import local_hub

from lessonkit import Model
from lessonkit.codemap.embeddings import model_folder

app = typer.Typer(help=__doc__, add_completion=False)


def megabytes(processes: list[psutil.Process]) -> str:
    """PSS divides shared pages among their users. USS is what one more learner would add."""
    sizes = [process.memory_full_info() for process in processes]
    shared, own = sum(size.pss for size in sizes), sum(size.uss for size in sizes)
    return f"{shared / 1e6:.0f} MB PSS, {own / 1e6:.0f} MB USS"


@app.command()
def memory(learners: int = 2, lessons: str = "04 03") -> None:
    """Each learner signs in, runs the lessons on scripted replies, and leaves them open."""
    with tempfile.TemporaryDirectory() as embeddings:
        shutil.copytree(model_folder(), embeddings, dirs_exist_ok=True)
        for path in [Path(embeddings), *Path(embeddings).rglob("*")]:
            path.chmod(0o755)
        with local_hub(LESSONKIT_MODEL="practice", LESSONKIT_EMBEDDINGS=embeddings) as hub:
            print("The hub and its proxy:", megabytes([hub.process, *hub.process.children(True)]))
            everybody = [hub.add_learner() for _ in range(learners)]
            for learner in everybody:
                learner.open_lab()
            print("Signed in:", *(megabytes(each.processes()) for each in everybody), sep="\n  ")
            for lesson in lessons.split():
                for learner in everybody:
                    learner.run(learner.new_kernel(), *learner.cells(lesson))
                sizes = (megabytes(each.processes()) for each in everybody)
                print(f"And lesson {lesson}:", *sizes, sep="\n  ", flush=True)


@app.command()
def waiting(base_url: str = "", model: str = "", crowds: str = "2 4 8 16 30") -> None:
    """Each crowd asks at the same moment. One learner alone asks just before it and just after."""
    server, numbers = Model(model or None, base_url=base_url or None), itertools.count(1000)

    def ask(number: int) -> tuple[float, int]:
        # It begins with the learner's number, so that the server can't reuse another's prompt.
        text = f"Learner {number} asks: explain at length how a for loop works in Python."
        start = time.perf_counter()
        reply = server.chat([{"role": "user", "content": text}], max_tokens=32)
        return time.perf_counter() - start, reply.completion_tokens

    ask(next(numbers))  # The server loads the model.
    print("At once | Alone (s) | Median wait | Longest wait | Tokens in a reply")
    for crowd in map(int, crowds.split()):
        before = [ask(next(numbers))[0] for _ in range(2)]
        with ThreadPoolExecutor(crowd) as pool:
            waits, tokens = zip(*pool.map(ask, itertools.islice(numbers, crowd)), strict=True)
        alone = statistics.median(before + [ask(next(numbers))[0] for _ in range(2)])
        ratios = f"x{statistics.median(waits) / alone:.1f} | x{max(waits) / alone:.1f}"
        print(f"{crowd} | {alone:.2f} | {ratios} | {statistics.mean(tokens):.0f}", flush=True)


if __name__ == "__main__":
    app()
